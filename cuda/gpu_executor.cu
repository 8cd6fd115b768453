/* Runs a kernel on a CUDA device. */
#include <cuda_runtime.h>
#include <stdio.h>

#include "executor.h"

static const unsigned THREADS_PER_BLOCK = 256;
static const uint64_t MAX_BLOCKS = 1 << 16;

static __global__ void run(enum join_kernel kernel, struct join_work work, uint64_t count)
{
    uint64_t stride = (uint64_t)gridDim.x * blockDim.x;
    for (uint64_t i = (uint64_t)blockIdx.x * blockDim.x + threadIdx.x; i < count; i += stride)
        join_run_kernel(kernel, &work, i);
}

static bool check(struct join_executor *self, cudaError_t status)
{
    if (status != cudaSuccess)
        self->failure = cudaGetErrorString(status);
    return status == cudaSuccess;
}

static void *allocate(struct join_executor *self, size_t size)
{
    void *memory;
    return check(self, cudaMalloc(&memory, size)) ? memory : NULL;
}

static void release(void *memory)
{
    cudaFree(memory);
}

/* A fault inside the kernel shows at the copy that fetches its result. */
static bool launch(struct join_executor *self, enum join_kernel kernel,
                   const struct join_work *work, uint64_t count)
{
    uint64_t blocks = count / THREADS_PER_BLOCK + 1;
    run<<<(unsigned)(blocks < MAX_BLOCKS ? blocks : MAX_BLOCKS), THREADS_PER_BLOCK>>>(kernel, *work,
                                                                                      count);
    return check(self, cudaGetLastError());
}

static bool copy(struct join_executor *self, void *to, const void *from, size_t size)
{
    return check(self, cudaMemcpy(to, from, size, cudaMemcpyDefault));
}

bool join_gpu_open_1(struct join_executor *executor, unsigned turn)
{
    *executor = join_executor();
    int driver_version = 0, count = 0;
    if (!check(executor, cudaDriverGetVersion(&driver_version)) || driver_version == 0)
        return false;
    cudaError_t status = cudaGetDeviceCount(&count);
    if (status == cudaErrorNoDevice || !check(executor, status) || count == 0)
        return false;

    int device = (int)(turn % (unsigned)count);
    cudaDeviceProp properties;
    if (!check(executor, cudaSetDevice(device)) ||
        !check(executor, cudaGetDeviceProperties(&properties, device)))
        return false;
    snprintf(executor->name, sizeof executor->name, "GPU %d (%s)", device, properties.name);
    executor->allocate = allocate;
    executor->release = release;
    executor->launch = launch;
    executor->copy = copy;
    return true;
}

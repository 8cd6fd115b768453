/* Runs a kernel on a CUDA device. */
#include <cuda_runtime.h>
#include <stdio.h>

#include "executor.h"
#include "kernels.h"

static const unsigned THREADS_PER_BLOCK = 256;
static const uint64_t MAX_BLOCKS = 1 << 16;

/* A process has one turn, and so one device. */
static cudaStream_t streams[JOIN_STREAMS];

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

static void *allocate(struct join_executor *self, enum join_memory kind, size_t size)
{
    void *memory;
    return check(self,
                 kind == JOIN_PINNED ? cudaMallocHost(&memory, size) : cudaMalloc(&memory, size))
               ? memory
               : NULL;
}

static void release(enum join_memory kind, void *memory)
{
    cudaDeviceSynchronize(); /* after a failure, other streams may still be using it */
    if (kind == JOIN_PINNED)
        cudaFreeHost(memory);
    else
        cudaFree(memory);
}

/* A fault inside the kernel shows at the next wait. */
static bool launch(struct join_executor *self, unsigned stream, enum join_kernel kernel,
                   const struct join_work *work, uint64_t count)
{
    uint64_t blocks = count / THREADS_PER_BLOCK + 1;
    blocks = blocks < MAX_BLOCKS ? blocks : MAX_BLOCKS;
    run<<<(unsigned)blocks, THREADS_PER_BLOCK, 0, streams[stream]>>>(kernel, *work, count);
    return check(self, cudaGetLastError());
}

static bool wait_for(struct join_executor *self, unsigned stream)
{
    return check(self, cudaStreamSynchronize(streams[stream]));
}

static bool copy(struct join_executor *self, unsigned stream, void *to, const void *from,
                 size_t size)
{
    return check(self, cudaMemcpyAsync(to, from, size, cudaMemcpyDefault, streams[stream]));
}

bool join_gpu_open_3(struct join_executor *executor, unsigned turn, unsigned threads)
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
    for (cudaStream_t &stream : streams) {
        if (!stream && !check(executor, cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking)))
            return false;
    }
    cudaGetLastError(); /* so that a launch is not blamed for an earlier merge's failure */

    snprintf(executor->name, sizeof executor->name, "GPU %d (%s)", device, properties.name);
    executor->threads = threads;
    executor->allocate = allocate;
    executor->release = release;
    executor->launch = launch;
    executor->wait = wait_for;
    executor->copy = copy;
    return true;
}

#include "keys/join_device.h"

#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

#include "util/text.h"

/* A thread joins fewer rows in a few milliseconds, which is less than it takes to open a GPU. */
#define MIN_GPU_ROWS (UINT64_C(1) << 18)

/* Loaded at run time, so that one installation serves nodes with and without a driver. */
static join_gpu_opener *load_module(const char **failure)
{
    const char *path = getenv("H5CONCAT_GPU_MODULE");
    path = path ? path : GPU_MODULE;
    if (access(path, F_OK) != 0)
        return NULL;
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    void *symbol = module ? dlsym(module, JOIN_GPU_OPENER_NAME) : NULL;
    join_gpu_opener *opener;
    memcpy(&opener, &symbol, sizeof opener);
    *failure = symbol ? NULL : dlerror();
    return opener;
}

static void use_cpu(struct join_device *join_device)
{
    join_cpu_open(&join_device->executor, join_device->threads);
    join_device->is_on_gpu = false;
}

void join_device_open(struct join_device *join_device, enum device device, uint64_t rows,
                      unsigned turn, unsigned threads)
{
    *join_device = (struct join_device){.threads = threads};
    join_device->keys.join.executor = join_device->windows.join.executor =
        join_device->counter.executor = &join_device->executor;
    bool wants_gpu = device == DEVICE_GPU || (device == DEVICE_AUTO && rows >= MIN_GPU_ROWS);
    join_gpu_opener *open_gpu = wants_gpu ? load_module(&join_device->executor.failure) : NULL;
    join_device->is_on_gpu = open_gpu && open_gpu(&join_device->executor, turn, threads);
    if (join_device->is_on_gpu)
        return;
    join_device->gpu_is_broken = join_device->executor.failure != NULL;
    if (join_device->gpu_is_broken)
        join_device->notice =
            text_format("the GPU cannot be used (%s)", join_device->executor.failure);
    else if (device == DEVICE_GPU)
        join_device->notice =
            xstrdup(open_gpu ? "there is no GPU" : "this h5concat has no GPU module");
    use_cpu(join_device);
}

static void free_joins(struct join_device *join_device)
{
    join_free(&join_device->keys.join);
    join_free(&join_device->windows.join);
    join_free(&join_device->counter);
    join_device->keys.is_built = join_device->windows.is_built = false;
}

void join_device_close(struct join_device *join_device)
{
    free_joins(join_device);
    free(join_device->notice);
}

static void fall_back(struct join_device *join_device)
{
    if (!join_device->is_on_gpu)
        memory_exhausted(); /* the CPU fails in no other way */
    join_device->notice =
        text_format("%s failed (%s)", join_device->executor.name, join_device->executor.failure);
    join_device->gpu_is_broken = true;
    free_joins(join_device);
    use_cpu(join_device);
}

static bool build(struct join_device *join_device, struct join_device_table *table)
{
    if (!table->is_built)
        table->is_built =
            table == &join_device->windows
                ? join_build_windows(&table->join, table->data, table->rows)
                : join_build(&table->join, table->data, table->rows, table->width, &table->repeat);
    return table->is_built;
}

void join_device_build(struct join_device *join_device, struct join_device_table *table,
                       const void *data, uint64_t rows, uint64_t width)
{
    table->data = data;
    table->rows = rows;
    table->width = width;
    table->is_built = false;
    while (!build(join_device, table))
        fall_back(join_device);
}

void join_device_probe(struct join_device *join_device, struct join_device_table *table,
                       const uint64_t *keys, uint64_t rows, uint64_t *matches)
{
    while (!build(join_device, table) || !join_probe(&table->join, keys, rows, matches))
        fall_back(join_device);
}

uint64_t join_device_count(struct join_device *join_device, const uint64_t *values, uint64_t rows,
                           uint64_t *pairs)
{
    uint64_t pair_count;
    while (!join_count(&join_device->counter, values, rows, pairs, &pair_count))
        fall_back(join_device);
    return pair_count;
}

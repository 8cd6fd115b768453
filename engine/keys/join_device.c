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

static void use_cpu(struct joiner *joiner)
{
    join_cpu_open(&joiner->executor, joiner->threads);
    joiner->is_on_gpu = false;
}

void joiner_open(struct joiner *joiner, enum device device, uint64_t rows, unsigned turn,
                 unsigned threads)
{
    *joiner = (struct joiner){.threads = threads};
    joiner->keys.join.executor = joiner->windows.join.executor = joiner->counter.executor =
        &joiner->executor;
    bool wants_gpu = device == DEVICE_GPU || (device == DEVICE_AUTO && rows >= MIN_GPU_ROWS);
    join_gpu_opener *open_gpu = wants_gpu ? load_module(&joiner->executor.failure) : NULL;
    joiner->is_on_gpu = open_gpu && open_gpu(&joiner->executor, turn, threads);
    if (joiner->is_on_gpu)
        return;
    joiner->gpu_is_broken = joiner->executor.failure != NULL;
    if (joiner->gpu_is_broken)
        joiner->notice = text_format("the GPU cannot be used (%s)", joiner->executor.failure);
    else if (device == DEVICE_GPU)
        joiner->notice = xstrdup(open_gpu ? "there is no GPU" : "this h5concat has no GPU module");
    use_cpu(joiner);
}

static void free_joins(struct joiner *joiner)
{
    join_free(&joiner->keys.join);
    join_free(&joiner->windows.join);
    join_free(&joiner->counter);
    joiner->keys.is_built = joiner->windows.is_built = false;
}

void joiner_close(struct joiner *joiner)
{
    free_joins(joiner);
    free(joiner->notice);
}

static void fall_back(struct joiner *joiner)
{
    if (!joiner->is_on_gpu)
        memory_exhausted(); /* the CPU fails in no other way */
    joiner->notice = text_format("%s failed (%s)", joiner->executor.name, joiner->executor.failure);
    joiner->gpu_is_broken = true;
    free_joins(joiner);
    use_cpu(joiner);
}

static bool build(struct joiner *joiner, struct joiner_table *table)
{
    if (!table->is_built)
        table->is_built =
            table == &joiner->windows
                ? join_build_windows(&table->join, table->data, table->rows)
                : join_build(&table->join, table->data, table->rows, table->width, &table->repeat);
    return table->is_built;
}

void joiner_build(struct joiner *joiner, struct joiner_table *table, const void *data,
                  uint64_t rows, uint64_t width)
{
    table->data = data;
    table->rows = rows;
    table->width = width;
    table->is_built = false;
    while (!build(joiner, table))
        fall_back(joiner);
}

void joiner_probe(struct joiner *joiner, struct joiner_table *table, const uint64_t *keys,
                  uint64_t rows, uint64_t *matches)
{
    while (!build(joiner, table) || !join_probe(&table->join, keys, rows, matches))
        fall_back(joiner);
}

uint64_t joiner_count(struct joiner *joiner, const uint64_t *values, uint64_t rows, uint64_t *pairs)
{
    uint64_t pair_count;
    while (!join_count(&joiner->counter, values, rows, pairs, &pair_count))
        fall_back(joiner);
    return pair_count;
}

#include "keys/join_device.h"

#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

#include "comm/comm.h"
#include "util/log.h"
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

static void use_cpu(struct join_device *device)
{
    join_cpu_open(&device->executor, device->threads);
    device->is_on_gpu = false;
}

void join_device_open(struct join_device *device, enum device wanted, uint64_t rows,
                      unsigned rank_on_node, unsigned threads)
{
    *device = (struct join_device){.threads = threads};

    device->counter.executor = &device->executor;
    bool wants_gpu = wanted == DEVICE_GPU || (wanted == DEVICE_AUTO && rows >= MIN_GPU_ROWS);
    join_gpu_opener *open_gpu = wants_gpu ? load_module(&device->executor.failure) : NULL;
    device->is_on_gpu = open_gpu && open_gpu(&device->executor, rank_on_node, threads);
    if (device->is_on_gpu)
        return;
    device->gpu_is_broken = device->executor.failure != NULL;
    if (device->gpu_is_broken)
        device->notice = text_format("the GPU cannot be used (%s)", device->executor.failure);
    else if (wanted == DEVICE_GPU)
        device->notice = xstrdup(open_gpu ? "there is no GPU" : "this h5concat has no GPU module");
    use_cpu(device);
}

static void free_joins(struct join_device *device)
{
    vec_each (table, &device->tables) {
        join_free(&(*table)->join);
        (*table)->is_built = false;
    }
    join_free(&device->counter);
}

void join_device_close(struct join_device *device)
{
    free_joins(device);
    free(device->tables.at);
    free(device->notice);
}

static void fall_back(struct join_device *device)
{
    if (!device->is_on_gpu)
        memory_exhausted(); /* the CPU fails in no other way */
    device->notice = text_format("%s failed (%s)", device->executor.name, device->executor.failure);
    device->gpu_is_broken = true;
    free_joins(device);
    use_cpu(device);
}

static bool ensure_built(struct join_device_table *table)
{
    if (!table->is_built)
        table->is_built = table->build(&table->join, table->context);
    return table->is_built;
}

void join_device_build(struct join_device *device, struct join_device_table *table,
                       join_builder *build, void *context)
{
    if (!table->join.executor)
        vec_append(&device->tables, table);
    table->join.executor = &device->executor;
    table->build = build;
    table->context = context;
    table->is_built = false;
    while (!ensure_built(table))
        fall_back(device);
}

void join_device_probe(struct join_device *device, struct join_device_table *table,
                       const uint64_t *keys, uint64_t rows, uint64_t *matches)
{
    while (!ensure_built(table) || !join_probe(&table->join, keys, rows, matches))
        fall_back(device);
}

uint64_t join_device_count(struct join_device *device, const uint64_t *values, uint64_t rows,
                           uint64_t *pairs)
{
    uint64_t pair_count;
    while (!join_count(&device->counter, values, rows, pairs, &pair_count))
        fall_back(device);
    return pair_count;
}

uint64_t join_device_pairs(struct join_device *device, struct join_device_table *table,
                           const uint64_t *points, uint64_t count, uint64_t most,
                           struct buffer *pairs)
{
    for (uint64_t found;; fall_back(device)) {
        if (!ensure_built(table) || !join_count_pairs(&table->join, points, count, &found))
            continue;
        if (found > most ||
            join_list_pairs(&table->join, (uint64_t *)buffer_resize(pairs, found * sizeof found)))
            return found;
    }
}

uint64_t join_device_report(const struct join_device *device, const char *what)
{
    struct error trouble;
    if (device->notice)
        error_set(&trouble, "%s: %s", comm_topology()->node_names[comm_node()], device->notice);
    if (!comm_all_ok(!device->notice, &trouble))
        log_notice("%s, so %s were joined on the CPU", trouble.text, what);
    uint64_t gpu_ranks = device->is_on_gpu;
    comm_allreduce_sum(&gpu_ranks, 1);
    return gpu_ranks;
}

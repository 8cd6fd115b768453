/* Runs the joins on this rank's GPU if it has one that works, and otherwise on its threads. */
#pragma once

#include "cuda/join.h"
#include "options/options.h"
#include "util/buffer.h"

/* Calls join_build or one of its like. */
typedef bool join_builder(struct join *join, void *context);

/* Starts as zeros. It remembers how it was built, to be built again after the GPU fails. */
struct join_device_table {
    struct join join;
    join_builder *build;
    void *context;
    bool is_built;
};

struct join_device {
    struct join_executor executor;
    VEC(struct join_device_table *) tables;
    struct join counter;
    bool is_on_gpu;
    bool gpu_is_broken; /* rather than absent */
    unsigned threads;
    char *notice; /* why the CPU took over, or NULL */
};

/* It expects `rows` probes. The ranks of a node take its GPUs in turn. */
void join_device_open(struct join_device *device, enum device wanted, uint64_t rows,
                      unsigned rank_on_node, unsigned threads);
void join_device_close(struct join_device *device);

/* As in join.h, but they cannot fail. A table must last until the device is closed. */
void join_device_build(struct join_device *device, struct join_device_table *table,
                       join_builder *build, void *context);
void join_device_probe(struct join_device *device, struct join_device_table *table,
                       const uint64_t *keys, uint64_t rows, uint64_t *matches);
uint64_t join_device_count(struct join_device *device, const uint64_t *values, uint64_t rows,
                           uint64_t *pairs);

/* Returns the number of pairs, which replace `pairs` unless they are more than `most`. */
uint64_t join_device_pairs(struct join_device *device, struct join_device_table *table,
                           const uint64_t *points, uint64_t count, uint64_t most,
                           struct buffer *pairs);

/* Collective. Says so if the CPU took over the join of `what`. Returns the ranks that used a GPU.
 */
uint64_t join_device_report(const struct join_device *device, const char *what);

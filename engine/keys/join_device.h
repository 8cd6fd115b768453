/* The join, on this rank's GPU if it has one that works, and otherwise on its threads. */
#pragma once

#include "cuda/join.h"
#include "options/options.h"
#include "util/error.h"

/* It remembers what it was built from, to be built again after the GPU fails. */
struct join_device_table {
    struct join join;
    const void *data;
    uint64_t rows, width;
    uint64_t repeat; /* as from join_build */
    bool is_built;
};

struct join_device {
    struct join_executor executor;
    struct join_device_table keys, windows;
    struct join counter;
    bool is_on_gpu;
    bool gpu_is_broken; /* rather than absent */
    unsigned threads;
    char *notice; /* why the CPU took over, or NULL */
};

/* It expects `rows` probes. `turn` is the rank's place on its node; the node's GPUs go round. */
void join_device_open(struct join_device *join_device, enum device device, uint64_t rows,
                      unsigned turn, unsigned threads);
void join_device_close(struct join_device *join_device);

/* As in join.h, for one of the joiner's two tables. */
void join_device_build(struct join_device *join_device, struct join_device_table *table,
                       const void *data, uint64_t rows, uint64_t width);
void join_device_probe(struct join_device *join_device, struct join_device_table *table,
                       const uint64_t *keys, uint64_t rows, uint64_t *matches);
uint64_t join_device_count(struct join_device *join_device, const uint64_t *values, uint64_t rows,
                           uint64_t *pairs);

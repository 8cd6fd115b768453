/* The join, on this rank's GPU if it has one that works, and otherwise on its threads. */
#ifndef H5CONCAT_IO_JOINER_H
#define H5CONCAT_IO_JOINER_H

#include "cuda/join.h"
#include "options/options.h"
#include "util/error.h"

/* It remembers what it was built from, to be built again after the GPU fails. */
struct joiner_table {
    struct join join;
    const void *data;
    uint64_t rows, width;
    uint64_t repeat; /* as from join_build */
    bool is_built;
};

struct joiner {
    struct join_executor executor;
    struct joiner_table keys, windows;
    struct join counter;
    bool is_on_gpu;
    bool gpu_is_broken; /* rather than absent */
    unsigned threads;
    char *notice; /* why the CPU took over, or NULL */
};

/* It expects `rows` probes. `turn` is the rank's place on its node; the node's GPUs go round. */
void joiner_open(struct joiner *joiner, enum device device, uint64_t rows, unsigned turn,
                 unsigned threads);
void joiner_close(struct joiner *joiner);

/* As in join.h, for one of the joiner's two tables. */
void joiner_build(struct joiner *joiner, struct joiner_table *table, const void *data,
                  uint64_t rows, uint64_t width);
void joiner_probe(struct joiner *joiner, struct joiner_table *table, const uint64_t *keys,
                  uint64_t rows, uint64_t *matches);
uint64_t joiner_count(struct joiner *joiner, const uint64_t *values, uint64_t rows,
                      uint64_t *pairs);

#endif

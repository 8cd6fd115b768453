/* The hash join, on this rank's GPU if it has one that works, and otherwise on its threads. */
#ifndef H5CONCAT_IO_JOINER_H
#define H5CONCAT_IO_JOINER_H

#include "base/error.h"
#include "base/options.h"
#include "cuda/join.h"

struct joiner {
    struct join_executor executor;
    struct join join;
    bool is_on_gpu;
    unsigned threads;
    char *notice; /* why the CPU took over, or NULL */

    /* The table, to build again after the GPU fails. */
    const uint64_t *keys;
    uint64_t rows, width;
};

/* `turn` is the rank's place on its node; the node's GPUs go round. */
void joiner_open(struct joiner *joiner, enum device device, unsigned turn, unsigned threads);
void joiner_close(struct joiner *joiner);

/* As join_build and join_probe. */
void joiner_build(struct joiner *joiner, const uint64_t *keys, uint64_t rows, uint64_t width,
                  uint64_t *repeat);
void joiner_probe(struct joiner *joiner, const uint64_t *keys, uint64_t rows, uint64_t *matches);

#endif

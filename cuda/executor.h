/* A place where kernels run. The join's logic is written once, against this interface. */
#ifndef H5CONCAT_CUDA_EXECUTOR_H
#define H5CONCAT_CUDA_EXECUTOR_H

#include <stddef.h>

#include "work.h"

#ifdef __cplusplus
extern "C" {
#endif

/* One batch can go up, and another come down, while the host stages a third. */
enum {
    JOIN_STREAMS = 3
};

enum join_memory {
    JOIN_DEVICE, /* for kernels */
    JOIN_PINNED, /* the host's, and fit for copies that do not hold it up */
};

/*
 * Launches and copies happen in order within a stream, and are only known to be done after `wait`.
 * A call that returns false or NULL has put the cause in `failure`.
 */
struct join_executor {
    char name[288];
    const char *failure;
    unsigned threads; /* of the host */

    void *(*allocate)(struct join_executor *self, enum join_memory kind, size_t size);
    void (*release)(enum join_memory kind, void *memory);
    bool (*launch)(struct join_executor *self, unsigned stream, enum join_kernel kernel,
                   const struct join_work *work, uint64_t count);
    bool (*wait)(struct join_executor *self, unsigned stream);

    /* In either direction. NULL where kernels see the host's memory. */
    bool (*copy)(struct join_executor *self, unsigned stream, void *to, const void *from,
                 size_t size);
};

void join_cpu_open(struct join_executor *executor, unsigned threads);

/* On several threads, since one cannot fill pinned memory as fast as a GPU's link empties it. */
void join_cpu_copy(unsigned threads, uint64_t *to, const uint64_t *from, uint64_t words);

/*
 * Takes GPU number `turn`, modulo how many there are. When it returns false, `failure` is NULL if
 * the machine simply has none. This is the one symbol of the GPU module; its number changes with
 * the structures above, so that a stale module is never called.
 */
typedef bool join_gpu_opener(struct join_executor *executor, unsigned turn, unsigned threads);
join_gpu_opener join_gpu_open_3;
#define JOIN_GPU_OPENER_NAME "join_gpu_open_3"

#ifdef __cplusplus
}
#endif

#endif

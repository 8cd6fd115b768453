/* A place where kernels run. The join's logic is written once, against this interface. */
#ifndef H5CONCAT_CUDA_EXECUTOR_H
#define H5CONCAT_CUDA_EXECUTOR_H

#include <stddef.h>

#include "kernels.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A call that returns false or NULL has put the cause in `failure`. */
struct join_executor {
    char name[288];
    const char *failure;
    unsigned threads;

    void *(*allocate)(struct join_executor *self, size_t size);
    void (*release)(void *memory);
    bool (*launch)(struct join_executor *self, enum join_kernel kernel,
                   const struct join_work *work, uint64_t count);

    /* In either direction, after earlier launches. NULL where kernels see the host's memory. */
    bool (*copy)(struct join_executor *self, void *to, const void *from, size_t size);
};

void join_cpu_open(struct join_executor *executor, unsigned threads);

/*
 * Takes GPU number `turn`, modulo how many there are. When it returns false, `failure` is NULL if
 * the machine simply has none. This is the one symbol of the GPU module; its number changes with
 * the structures above, so that a stale module is never called.
 */
typedef bool join_gpu_opener(struct join_executor *executor, unsigned turn);
join_gpu_opener join_gpu_open_1;
#define JOIN_GPU_OPENER_NAME "join_gpu_open_1"

#ifdef __cplusplus
}
#endif

#endif

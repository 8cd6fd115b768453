/*
 * An executor that is as awkward as a GPU may be. The host cannot touch its memory, which starts as
 * rubbish; its kernels cannot be given the host's; and nothing happens until a stream is waited
 * for.
 */
#ifndef H5CONCAT_CUDA_TESTS_MOCK_EXECUTOR_H
#define H5CONCAT_CUDA_TESTS_MOCK_EXECUTOR_H

#include "../executor.h"

struct mock_usage {
    uint64_t calls;
    uint64_t bytes, most_bytes; /* allocated, of either kind */
    unsigned most_busy_streams;
};
extern struct mock_usage mock_usage;

/* Starts the counts again. Call number `failing_call` fails, counting from 1; 0 for none. */
void mock_open(struct join_executor *executor, unsigned threads, uint64_t failing_call);

#endif

#include "comm/resources.h"

#include "comm/comm.h"
#include "util/arith.h"

enum {
    DEFAULT_BUFFER_MIB = 128,
    BUFFER_MIB_PER_THREAD = 16, /* so that a round has work for all of many threads */
    LEAST_MIB_PER_THREAD = 8,   /* each has scratch space, which -b must cover */
    THREADS_BESIDE_BUFFER = 16,
    ROUNDS_PER_BUFFER = 4,
};

struct resources resources_of(const struct options *options)
{
    unsigned threads = options->threads ? (unsigned)options->threads : comm_cores();
    uint64_t mib = options->buffer_mib
                       ? (uint64_t)options->buffer_mib
                       : max_u64(DEFAULT_BUFFER_MIB, (uint64_t)threads * BUFFER_MIB_PER_THREAD);
    threads = (unsigned)min_u64(threads, THREADS_BESIDE_BUFFER + mib / LEAST_MIB_PER_THREAD);
    return (struct resources){.threads = threads, .round_bytes = mib * MIB / ROUNDS_PER_BUFFER};
}

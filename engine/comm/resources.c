#include "comm/resources.h"

#include <inttypes.h>

#include "comm/comm.h"
#include "util/arith.h"
#include "util/cgroup.h"
#include "util/log.h"
#include "util/text.h"

enum {
    DEFAULT_BUFFER_MIB = 128,
    BUFFER_MIB_PER_THREAD = 16, /* so that a round has work for all of many threads */
    LEAST_MIB_PER_THREAD = 8,   /* each has scratch space, which -b must cover */
    THREADS_BESIDE_BUFFER = 16,
    ROUNDS_PER_BUFFER = 4,
    MEMORY_PER_BUFFER = 3, /* HDF5's metadata, the layout and the page cache need the rest */
};

struct resources resources_of(const struct options *options)
{
    uint64_t threads = options->threads ? (uint64_t)options->threads : comm_cores();
    if (options->job_folder) /* its helper knows what the job has, but not what confines a rank */
        threads = min_u64(threads, comm_cores());
    uint64_t mib = options->buffer_mib
                       ? (uint64_t)options->buffer_mib
                       : max_u64(DEFAULT_BUFFER_MIB, threads * BUFFER_MIB_PER_THREAD);

    uint64_t most_mib = max_u64(1, comm_memory() / MIB / MEMORY_PER_BUFFER);
    if (mib > most_mib && options->buffer_mib && !options->job_folder)
        log_notice("-b is lowered to %" PRIu64 ", since the memory limit leaves each rank %s",
                   most_mib, label_bytes(comm_memory()).text);
    mib = min_u64(mib, most_mib);
    threads = min_u64(threads, max_u64(1, most_mib / LEAST_MIB_PER_THREAD));
    threads = min_u64(threads, THREADS_BESIDE_BUFFER + mib / LEAST_MIB_PER_THREAD);
    return (struct resources){.threads = (unsigned)threads,
                              .round_bytes = mib * MIB / ROUNDS_PER_BUFFER};
}

const char *resources_memory_advice(void)
{
    _Static_assert(MEMORY_PER_BUFFER == 3, "the advice spells it out");
    return cgroup_limits().memory_bytes == NO_LIMIT
               ? ""
               : ", with three times -b of memory for each rank";
}

/* The threads and the memory that one rank may use. */
#pragma once

#include "options/options.h"

struct resources {
    unsigned threads;
    uint64_t round_bytes; /* of values at a time; reading, sending and encoding each add as much */
};

/* From --threads and -b, or else from the rank's share of the cores; within its cgroup's memory. */
struct resources resources_of(const struct options *options);

/* What follows the advice to raise -b, which a memory limit would lower again. It may be empty. */
const char *resources_memory_advice(void);

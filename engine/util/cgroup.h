/* The limits that control groups, of version 1 or 2, put on this process. */
#pragma once

#include <stdint.h>

#define NO_LIMIT UINT64_MAX

/* Each is the tightest of the process's own group and those above it. */
struct cgroup_limits {
    uint64_t memory_bytes;
    uint64_t free_bytes; /* of those, counting the page cache as free, but not files in a tmpfs */
    uint64_t cores;      /* by a quota of CPU time */
};

struct cgroup_limits cgroup_limits(void);

/* How many processes of this one's group the kernel has ever killed for lack of memory. */
uint64_t cgroup_oom_kills(void);

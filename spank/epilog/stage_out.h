/* Empties the job's folder. A file goes only when its copy is on stable storage, or by policy. */
#pragma once

#include "spank/job/job.h"

enum disposal {
    DISPOSAL_MOVE,
    DISPOSAL_COPY, /* and keep, since the destination may be no safer than the buffer */
    DISPOSAL_LEAVE,
    DISPOSAL_PASS_OVER, /* leave them too, since they are an earlier run's */
    DISPOSAL_DELETE,    /* but move HDF5 files, which may be a set that was not recognised */
};

struct stage_out_report {
    uint64_t copied, copied_hdf5, deleted, left;
    uint64_t ran_out_of_memory; /* this node, during the merge */
    char first_reason[512];     /* why a file was left */
    uint64_t bytes_left;
};

/* Whether this node is the one to empty its folder, which others may share. */
bool stage_out_lock(const struct job *job);
void stage_out_unlock(const struct job *job);

/* Without the lock, it empties only the stand-ins that are no part of that folder. */
struct stage_out_report stage_out(const struct job *job, bool holds_lock, enum disposal disposal,
                                  const char *destination);

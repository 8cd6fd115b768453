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
    char trouble[512]; /* the first reason why a file was left */
};

/* Whether this node is the one to empty its folder, which others may share. */
bool stage_out_lock(const struct job *job);

/* The paths in the folder's $H5CONCAT_DIR. */
void job_list_files(const struct job *job, strings *names);

struct stage_out_report stage_out(const struct job *job, enum disposal disposal,
                                  const char *destination);

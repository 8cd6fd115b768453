/* Runs the engine across the job's nodes, and turns its result records into a status. */
#pragma once

#include "spank/job/status.h"

struct engine_run {
    strings launcher;    /* the command that goes before a rank's own; may be empty */
    strings environment; /* the launcher's */
    word_list mpi_types; /* for srun, as mpi_launch_srun_types gives them */
    bool has_job_failed;
    double deadline;
    bool was_out_of_memory; /* set by the run */
};

/*
 * Sets the result, and frees the run's lists. False if the engine never came to a result, so that
 * the merge could be tried again.
 */
bool run_engine(const struct job *job, struct engine_run *run, struct merge_status *status);

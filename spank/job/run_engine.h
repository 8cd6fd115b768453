/* Runs the engine across the job's nodes, and turns its result records into a status. */
#pragma once

#include "spank/job/engine_args.h"
#include "spank/job/status.h"

struct engine_run {
    strings launcher;    /* the command that goes before a rank's own; may be empty */
    strings environment; /* the launcher's */
    word_list mpi_types; /* for srun, as mpi_launch_srun_types gives them */
    struct engine_work work;
    double deadline;
    bool was_out_of_memory; /* set by the run */
};

/*
 * Sets the result, and frees the run's lists. False if the engine never came to a result, so that
 * the merge could be tried again.
 */
bool run_engine(const struct job *job, struct engine_run *run, struct merge_status *status);

/* While the job runs. If the epilog could do better, the result is pending, and it goes on. */
void run_engine_in_step(const struct job *job, double deadline, struct merge_status *status);

/* In one process on this node, for files that have left the buffer. */
bool run_engine_here(const struct job *job, struct engine_work work, double deadline,
                     struct merge_status *status);

/* The steps of those, for a caller that does not wait. A command is false after the last try. */
void engine_run_use_step(struct engine_run *run, const struct job *job);
bool engine_run_prepare(struct engine_run *run, const struct job *job, struct error *error);
bool engine_run_command(const struct engine_run *run, size_t attempt, strings *words);
void engine_run_free(struct engine_run *run);

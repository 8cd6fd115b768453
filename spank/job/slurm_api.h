/*
 * What Slurm says of a job. The plugin's helper asks its library, in slurm_library.c. h5concat run
 * must work with any release, so it asks its commands, in run/slurm_commands.c.
 */
#pragma once

#include <limits.h>

#include "util/memory.h"

struct job_state {
    uint32_t id;
    bool is_known, is_running, is_suspended, has_succeeded, has_other_steps, has_failed_step;
    int64_t end_time; /* by its limit */
    uint32_t tasks, restarts;
    bool is_array_task;
    char name[256], array_job[16], array_task[16], work_dir[PATH_MAX];
};

/* Some tasks of an array, that the controller still knows. */
struct array_record {
    char *tasks; /* "7", or for those that never started "8-20:4,31" */
    uint32_t restarts;
    bool is_over; /* with all its epilogs */
};
typedef VEC(struct array_record) array_record_list;

/* Call once, before the others. */
void slurm_api_start(void);

/* The seconds from SIGTERM to SIGKILL when a job is ended, or 0 if that is unknown. */
unsigned slurm_api_kill_wait(void);

/* Appends the names that "n[1-3],m7" stands for. */
void slurm_api_expand_nodes(const char *ranges, strings *nodes);

/* Not `is_known` if the controller gives no answer within `seconds`. */
struct job_state slurm_api_job_state(uint32_t id, unsigned seconds);

/* False likewise. */
bool slurm_api_array(uint32_t id, unsigned seconds, array_record_list *records);

/* Gives a task its $H5CONCAT_DIR. This runs as the user, in the task, just before it starts. */
#pragma once

#include <slurm/spank.h>
#include <sys/stat.h>

#include "spank/plugin/outside_view.h"
#include "util/error.h"

/* What slurmstepd found out as root. */
struct task_place {
    char *folder; /* the job's in the buffer; NULL if there is none that outlives the job */
    struct stat status;
    bool is_out_of_order; /* it could not be created */
    struct outside_view outside;
};

/* The task gets that folder only if it sees the very same. Otherwise it gets the stand-in. */
bool task_folder_give(spank_t spank, const struct task_place *place, struct error *error);

/* Into that folder. The epilog sees neither the job's variables nor the true name of its output. */
bool task_folder_save_environment(spank_t spank, bool replaces, struct error *error);

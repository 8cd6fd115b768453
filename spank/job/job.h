/*
 * All that the helper knows of its job: from its description, from the environment that its first
 * task saved, and from Slurm's controller.
 */
#pragma once

#include "spank/common/config.h"
#include "spank/common/job_description.h"
#include "spank/job/slurm_api.h"
#include "util/buffer.h"
#include "util/cgroup.h"
#include "util/text.h"

struct job {
    /* As in the description: */
    const char *id, *node, *work_dir, *cpus_per_node, *gpus;
    const char *tag; /* NULL unless h5concat run stands in for the plugin */
    strings nodes;
    struct request request;
    bool is_requested; /* by the user, rather than merged by the site's policy */
    bool has_script_succeeded;

    struct settings settings;
    double started, deadline; /* of this helper, by clock_seconds */
    bool is_in_epilog;
    bool merges_here;            /* in one process with threads, and with no launcher */
    bool is_cut_short;           /* Slurm is about to kill this helper */
    bool has_terminal;           /* so its lines go to standard error */
    struct cgroup_limits limits; /* of this helper, when it started */
    uint64_t earlier_oom_kills;

    int64_t run;  /* the latest on this node, counted from 0 */
    char *folder; /* of that run, or NULL */
    bool uses_stand_in;
    strings other_folders;   /* the run's stand-ins, but for `folder` */
    struct buffer saved_env; /* this node's, or a better one from another; may be empty */
    struct buffer outcome;   /* an encoded status, if the folder is not to be searched for one */
    struct job_state state;
};

/* Also sets the process's umask. The description's seconds count from `started`. */
void job_open(struct job *job, const struct job_description *description, struct settings settings,
              double started);
void job_close(struct job *job);

/* Whether `saved_env`, as job_open found it, is another node's, so that the folder is shared. */
bool job_folder_is_shared(const struct job *job);

/* Fills in `state`, unless the controller takes too long. */
void job_ask_controller(struct job *job);

/* From the saved environment; NULL if it is not there. */
const char *job_getenv(const struct job *job, const char *name);

const char *job_work_dir(const struct job *job);

/* $H5CONCAT_DIR as the job saw it, which this node need not have. To be freed; NULL if none. */
char *job_data_folder(const struct job *job);

/* Appends the files in this node's $H5CONCAT_DIR, relative to it. */
void job_list_files(const struct job *job, strings *names);

/* The request's pattern and output, as the engine takes them. The pattern may come back NULL. */
bool job_expand(const struct job *job, char **pattern, char **output, struct error *error);

/* The request's pattern for any task of its array: what tells them apart becomes a *. */
char *job_array_pattern(const struct job *job, struct error *error);

/* "ARRAY_TASK", to be freed; NULL if the job is no task of an array. */
char *job_array_task(const struct job *job);

/* Whether it is a task of an array that is to have one output for all. */
bool job_is_part_of_array_merge(const struct job *job);

/* The engine's options: the site's, then the user's. A merge by guess must be reversible. */
void job_options(const struct job *job, strings *words);

/* DIR/PATTERN, as it was filled in when the job began; or NULL. */
const char *job_checkpoint(const struct job *job);

/* How often it was requeued before this run. */
uint32_t job_restarts(const struct job *job);

/* Whether the other tasks of its array get the same pattern from the request. */
bool job_shares_pattern(const struct job *job);

/* The absolute folder that a path names before the first of its `variable_parts`. To be freed. */
char *job_fixed_folder(const struct job *job, const char *path, const char *variable_parts);

/* Whether the kernel has killed a process of the helper's cgroup for memory, since job_open. */
bool job_ran_out_of_memory(const struct job *job);

double job_seconds_left(const struct job *job);

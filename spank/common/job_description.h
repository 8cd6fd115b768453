/*
 * What the helper is told of a job, and all that it needs to start. The plugin fills it from
 * Slurm's variables, and passes it in the helper's environment. Every field is text, so that a
 * command line can fill it as well.
 */
#pragma once

#include "spank/common/request.h"
#include "util/memory.h"

struct job_description {
    /* The helper needs these four. Any other may be NULL. */
    const char *id;
    const char *node;      /* the one that the helper runs on */
    const char *node_list; /* "n[1-3],m7" */
    const char *seconds;   /* that the helper may take */

    const char *partition, *work_dir;
    const char *cpus_per_node; /* "4(x2),8" */
    const char *gpus;          /* the job's on this node: "0,1" */
    const char *cuda_devices;  /* the same as CUDA names them, which for MIG is by UUID */
    const char *folder;        /* the job's in this node's buffer; see job_files.h */
    const char *exit_code;     /* of the batch script, in the last step; empty while it runs */
    const char *tag;           /* tells one h5concat run of the job from another */

    const char *request_switch; /* NULL if the site merges the job unasked */
    struct request request;
    const char *umask; /* in octal */
};

/*
 * From the variables that Slurm gives a step or an epilog, where those of the request have this
 * prefix. A user can set them, so `id`, `seconds`, `folder` and `exit_code` are left to the caller.
 */
struct job_description job_description_from_slurm(char *const *environment,
                                                  const char *request_prefix);

void job_description_export(const struct job_description *description, strings *environment);

/* The reverse. False if a field that the helper needs is missing. */
bool job_description_import(struct job_description *description, char *const *environment);

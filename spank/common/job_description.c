#include "spank/common/job_description.h"

#include "spank/common/argv.h"
#include "util/text.h"

enum origin {
    FROM_SLURM,
    FROM_REQUEST,
    FROM_PLUGIN
};

struct job_variable {
    const char *name;
    size_t field;
    enum origin origin;
};

#define VARIABLE(text, member, from)                                                               \
    {                                                                                              \
        .name = (text), .field = offsetof(struct job_description, member), .origin = (from)        \
    }

static const struct job_variable variables[] = {
    VARIABLE("SLURM_JOB_ID", id, FROM_PLUGIN),
    VARIABLE("SLURMD_NODENAME", node, FROM_SLURM),
    VARIABLE("SLURM_JOB_NODELIST", node_list, FROM_SLURM),
    VARIABLE("H5CONCAT_SECONDS", seconds, FROM_PLUGIN),
    VARIABLE("SLURM_JOB_PARTITION", partition, FROM_SLURM),
    VARIABLE("SLURM_JOB_WORK_DIR", work_dir, FROM_SLURM),
    VARIABLE("SLURM_JOB_CPUS_PER_NODE", cpus_per_node, FROM_SLURM),
    VARIABLE("SLURM_JOB_GPUS", gpus, FROM_SLURM),
    VARIABLE("CUDA_VISIBLE_DEVICES", cuda_devices, FROM_SLURM),
    VARIABLE("H5CONCAT_FOLDER", folder, FROM_PLUGIN),
    VARIABLE("SLURM_JOB_EXIT_CODE", exit_code, FROM_PLUGIN),
    VARIABLE(REQUEST_SWITCH, request_switch, FROM_REQUEST),
    VARIABLE(REQUEST_PATTERN, request.pattern, FROM_REQUEST),
    VARIABLE(REQUEST_OUTPUT, request.output, FROM_REQUEST),
    VARIABLE(REQUEST_OPTIONS, request.options, FROM_REQUEST),
    VARIABLE(REQUEST_REQUIRED, request.required, FROM_REQUEST),
    VARIABLE(REQUEST_LIVE, request.live, FROM_REQUEST),
    VARIABLE(REQUEST_CHECKPOINT, request.checkpoint, FROM_REQUEST),
    VARIABLE(REQUEST_CHECKPOINT_KEEP, request.checkpoint_keep, FROM_REQUEST),
    VARIABLE(REQUEST_UMASK, umask, FROM_REQUEST),
};

static void read_variables(struct job_description *description, char *const *environment,
                           enum origin origin, const char *prefix)
{
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        AUTO_FREE char *name = text_format("%s%s", prefix, variables[i].name);
        const char **field = (const char **)((char *)description + variables[i].field);
        if (variables[i].origin == origin)
            *field = argv_getenv(environment, name);
    }
}

struct job_description job_description_from_slurm(char *const *environment,
                                                  const char *request_prefix)
{
    struct job_description description = {0};
    read_variables(&description, environment, FROM_SLURM, "");
    read_variables(&description, environment, FROM_REQUEST, request_prefix);
    if (!description.node_list)
        description.node_list = argv_getenv(environment, "SLURM_NODELIST");
    return description;
}

void job_description_export(const struct job_description *description, strings *environment)
{
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *const *field =
            (const char *const *)((const char *)description + variables[i].field);
        argv_addenv(environment, variables[i].name, *field);
    }
}

bool job_description_import(struct job_description *description, char *const *environment)
{
    *description = job_description_from_slurm(environment, "");
    read_variables(description, environment, FROM_PLUGIN, "");
    return description->id && description->node && description->node_list && description->seconds;
}

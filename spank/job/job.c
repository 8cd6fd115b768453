#include "spank/job/job.h"

#include <dirent.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "spank/common/job_files.h"
#include "util/arith.h"
#include "util/fs.h"
#include "util/log.h"
#include "util/paths.h"
#include "util/text.h"

enum {
    CONTROLLER_SECONDS = 10
};

static const char *either(const char *first, const char *second)
{
    return first ? first : second;
}

static int64_t latest_run(const char *folder)
{
    int64_t latest = 0, run = 0;
    DIR *listing = opendir(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        if (text_starts_with(entry->d_name, JOB_FILES_RESTART) &&
            text_to_integer(entry->d_name + strlen(JOB_FILES_RESTART), latest, UINT16_MAX, &run))
            latest = run;
    }
    if (listing)
        closedir(listing);
    return latest;
}

static void open_folder(struct job *job, const char *folder)
{
    job->run = latest_run(folder);
    job->folder = job_files_run_folder(folder, job->run);
    AUTO_FREE char *saved_env = path_join(job->folder, JOB_FILES_SAVED_ENV);
    if (!file_read(saved_env, &job->saved_env))
        job->saved_env.size = 0;
}

bool job_load(struct job *job, int count, char *const *arguments, struct error *error)
{
    const char *nodes = either(getenv("SLURM_JOB_NODELIST"), getenv("SLURM_NODELIST"));
    const char *folder = getenv(LAUNCH_FOLDER);
    const char *seconds = getenv(LAUNCH_SECONDS), *mask = getenv(REQUEST_UMASK);
    *job = (struct job){
        .id = getenv("SLURM_JOB_ID"),
        .node = getenv("SLURMD_NODENAME"),
        .request = {getenv(REQUEST_PATTERN), getenv(REQUEST_OUTPUT), getenv(REQUEST_OPTIONS)},
        .started = clock_seconds()};
    if (!job->id || !job->node || !nodes || !seconds)
        return fail(error, NOT_BY_HAND);
    job->deadline = job->started + strtod(seconds, NULL);
    umask(mask ? (mode_t)strtoul(mask, NULL, 8) & 0077 : 0077);
    if (!config_load(&job->config, count, arguments, error))
        return false;
    job->settings = config_settings(&job->config, getenv("SLURM_JOB_PARTITION"));

    slurm_api_start();
    slurm_api_expand_nodes(nodes, &job->nodes);
    if (folder)
        open_folder(job, folder);
    return true;
}

void job_free(struct job *job)
{
    free(job->folder);
    strings_free(&job->nodes);
    config_free(&job->config);
    buffer_free(&job->saved_env);
}

void job_ask_controller(struct job *job)
{
    uint64_t seconds = min_u64(CONTROLLER_SECONDS, 1 + (uint64_t)(job_seconds_left(job) / 4));
    job->state = slurm_api_job_state((uint32_t)strtoul(job->id, NULL, 10), (unsigned)seconds);
}

const char *argv_packed_getenv(struct bytes saved_env, const char *name)
{
    size_t length = strlen(name);
    if (!saved_env.size || saved_env.data[saved_env.size - 1] != '\0')
        return NULL;
    const char *entry = (const char *)saved_env.data, *end = entry + saved_env.size;
    for (; entry < end; entry += strlen(entry) + 1) {
        if (strncmp(entry, name, length) == 0 && entry[length] == '=')
            return entry + length + 1;
    }
    return NULL;
}

const char *job_getenv(const struct job *job, const char *name)
{
    return argv_packed_getenv(buffer_bytes(&job->saved_env), name);
}

const char *job_work_dir(const struct job *job)
{
    const char *given = getenv("SLURM_JOB_WORK_DIR");
    return given && given[0] == '/' ? given : either(job_getenv(job, SAVED_WORK_DIR), "/");
}

char *job_data_folder(const struct job *job)
{
    const char *folder = either(job_getenv(job, SAVED_FOLDER), job->folder);
    return folder ? path_join(folder, JOB_FILES_DATA) : NULL;
}

static const char *variable(const void *job, const char *name)
{
    return job_getenv(job, name);
}

static const char *field(const void *context, char letter)
{
    const struct job *job = context;
    const struct job_state *state = job->state.is_known ? &job->state : NULL;
    switch (letter) {
    case 'j':
        return job->id;
    case 'u':
        return getenv("USER");
    case 'x':
        return state ? state->name : job_getenv(job, "SLURM_JOB_NAME");
    case 'A':
        return either(job_getenv(job, "SLURM_ARRAY_JOB_ID"), state ? state->array_job : job->id);
    default:
        return either(job_getenv(job, "SLURM_ARRAY_TASK_ID"), state ? state->array_task : NULL);
    }
}

/* A user can set an option's variable without passing the check at submission. */
bool job_expand(const struct job *job, char **pattern, char **output, struct error *error)
{
    const struct request *request = &job->request;
    *pattern = *output = NULL;
    return request_check(request, error) &&
           (*output = request_expand(either(request->output, DEFAULT_JOB_OUTPUT),
                                     &(struct substitutions){variable, field, job}, error)) &&
           (!request->pattern ||
            (*pattern = request_expand(request->pattern,
                                       &(struct substitutions){variable, NULL, job}, error)));
}

char *job_fixed_folder(const struct job *job, const char *path, const char *variable_parts)
{
    AUTO_BUFFER struct buffer fixed = {0};
    size_t length = 0;
    for (; *path && !strchr(variable_parts, *path); path++) {
        path += path[0] == '\\' && path[1];
        buffer_append(&fixed, path, 1);
        length = *path == '/' ? fixed.size : length;
    }
    fixed.size = length;
    AUTO_FREE char *folder = buffer_take_text(&fixed);
    return path_join(job_work_dir(job), folder);
}

/* Slurm writes "4(x2),8". */
unsigned job_fewest_per_node(const struct job *job, const char *variable_name)
{
    AUTO_STRINGS strings runs = {0};
    text_split(either(either(getenv(variable_name), job_getenv(job, variable_name)), "1"), ',',
               &runs);
    uint64_t fewest = UINT_MAX;
    vec_each (run, &runs)
        fewest = min_u64(fewest, strtoul(*run, NULL, 10));
    return (unsigned)max_u64(1, fewest);
}

double job_seconds_left(const struct job *job)
{
    double left = job->deadline - clock_seconds();
    return left > 0 ? left : 0;
}

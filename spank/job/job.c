#include "spank/job/job.h"

#include <assert.h>
#include <dirent.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "options/options.h"
#include "spank/common/argv.h"
#include "spank/common/checkpoint.h"
#include "spank/common/job_files.h"
#include "spank/common/stand_in.h"
#include "util/fs.h"
#include "util/log.h"
#include "util/paths.h"
#include "util/text.h"

#define ANY_TASK "\1"

enum {
    CONTROLLER_SECONDS = 10
};

static const char *either(const char *first, const char *second)
{
    return first ? first : second;
}

static int64_t latest_run(const char *folder, int64_t last)
{
    int64_t latest = 0, run = 0;
    DIR *listing = opendir(folder);
    if (!listing)
        return 0;
    for (const struct dirent *entry = readdir(listing); entry; entry = readdir(listing)) {
        if (text_starts_with(entry->d_name, JOB_FILES_RESTART) &&
            text_to_integer(entry->d_name + strlen(JOB_FILES_RESTART), latest, last, &run))
            latest = run;
    }
    closedir(listing);
    return latest;
}

static void open_run(struct job *job, const char *folder, int64_t run)
{
    free(job->folder);
    job->saved_env.size = 0;
    job->run = run;
    job->folder = job_files_run_folder(folder, run);
    AUTO_FREE char *path = path_join(job->folder, JOB_FILES_SAVED_ENV);
    if (!file_read(path, &job->saved_env))
        job->saved_env.size = 0;
}

bool job_folder_is_shared(const struct job *job)
{
    const char *node = job_getenv(job, "SLURMD_NODENAME");
    return node && !text_equal(node, job->node);
}

static bool was_part_of_run(const struct job *job)
{
    const char *list = job_getenv(job, "SLURM_JOB_NODELIST");
    if (!list || !job_folder_is_shared(job))
        return true;
    AUTO_STRINGS strings nodes = {0};
    slurm_api_expand_nodes(list, &nodes);
    vec_each (node, &nodes) {
        if (text_equal(*node, job->node))
            return true;
    }
    return false;
}

/* A node that failed runs its epilog when it comes back, and a later run may be at work by then. */
static void open_folder(struct job *job, const char *folder)
{
    open_run(job, folder, latest_run(folder, UINT16_MAX));
    while (job->run > 0 && !was_part_of_run(job))
        open_run(job, folder, latest_run(folder, job->run - 1));
}

static bool has_had_task(const struct job *job)
{
    AUTO_FREE char *files = job->folder ? path_join(job->folder, JOB_FILES_DATA) : NULL;
    struct stat status;
    return job->saved_env.size || (files && lstat(files, &status) == 0);
}

static void open_stand_ins(struct job *job)
{
    AUTO_STRINGS strings links = {0};
    stand_in_list(job->id, &links);
    vec_each (link, &links) {
        int64_t run = latest_run(*link, UINT16_MAX);
        if (run > job->run || (run == job->run && !has_had_task(job))) {
            open_run(job, *link, run);
            job->uses_stand_in = true;
        }
    }
    vec_each (link, &links) {
        AUTO_FREE char *folder = job_files_run_folder(*link, job->run);
        if (!text_equal(folder, job->folder) && access(folder, F_OK) == 0)
            vec_append(&job->other_folders, xstrdup(folder));
    }
}

void job_open(struct job *job, const struct job_description *description, struct settings settings,
              double started)
{
    assert(description->id && description->node && description->node_list && description->seconds);
    *job = (struct job){
        .id = description->id,
        .node = description->node,
        .tag = description->tag,
        .work_dir = description->work_dir,
        .cpus_per_node = description->cpus_per_node,
        .gpus = description->gpus ? either(description->cuda_devices, description->gpus) : NULL,
        .is_in_epilog = !description->exit_code,
        .limits = cgroup_limits(),
        .earlier_oom_kills = cgroup_oom_kills(),
        .request = description->request,
        .is_requested = description->request_switch != NULL,
        .has_script_succeeded = text_equal(description->exit_code, "0"),
        .settings = settings,
        .started = started,
        .deadline = started + strtod(description->seconds, NULL)};
    umask((mode_t)strtoul(either(description->umask, "077"), NULL, 8) & 0077);
    slurm_api_start();
    slurm_api_expand_nodes(description->node_list, &job->nodes);
    if (description->folder)
        open_folder(job, description->folder);
    if (!job->tag)
        open_stand_ins(job);
}

void job_close(struct job *job)
{
    free(job->folder);
    strings_free(&job->other_folders);
    strings_free(&job->nodes);
    buffer_free(&job->saved_env);
    buffer_free(&job->outcome);
}

void job_ask_controller(struct job *job)
{
    double seconds = fmin(CONTROLLER_SECONDS, 1 + job_seconds_left(job) / 4);
    job->state = slurm_api_job_state((uint32_t)strtoul(job->id, NULL, 10), (unsigned)seconds);
}

const char *job_getenv(const struct job *job, const char *name)
{
    return argv_packed_getenv(buffer_bytes(&job->saved_env), name);
}

const char *job_work_dir(const struct job *job)
{
    if (job->work_dir && job->work_dir[0] == '/')
        return job->work_dir;
    return either(job_getenv(job, SAVED_WORK_DIR),
                  *job->state.work_dir ? job->state.work_dir : "/");
}

char *job_data_folder(const struct job *job)
{
    const char *folder = either(job_getenv(job, SAVED_FOLDER), job->folder);
    return folder ? path_join(folder, JOB_FILES_DATA) : NULL;
}

void job_list_files(const struct job *job, strings *names)
{
    if (!job->folder)
        return;
    AUTO_FREE char *files = path_join(job->folder, JOB_FILES_DATA);
    list_files(files, names);
}

static const char *variable_value(const void *job, const char *name)
{
    return job_getenv(job, name);
}

static const char *field_value(const void *context, char letter)
{
    const struct job *job = context;
    const struct job_state *state = job->state.is_known ? &job->state : NULL;
    switch (letter) {
    case 'j':
        return job->id;
    case 'u':
        return either(getenv("USER"), job_getenv(job, "SLURM_JOB_USER"));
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
    if (!request_check(request, error))
        return false;
    struct substitutions with = {.variable = variable_value, .field = field_value, .context = job};
    *output = request_expand(either(request->output, DEFAULT_JOB_OUTPUT), &with, error);
    if (!*output || !request->pattern)
        return *output != NULL;
    with.field = NULL;
    *pattern = request_expand(request->pattern, &with, error);
    return *pattern != NULL;
}

char *job_array_task(const struct job *job)
{
    if (!job_getenv(job, "SLURM_ARRAY_JOB_ID") && !job->state.is_array_task)
        return NULL;
    return text_format("%s_%s", field_value(job, 'A'), either(field_value(job, 'a'), job->id));
}

/* As another task would see it: one that holds the job's id, as a $TMPDIR may, is this task's. */
static const char *sibling_value(const void *context, const char *name)
{
    const struct job *job = context;
    const char *value = job_getenv(job, name);
    bool is_own = text_equal(name, "SLURM_ARRAY_TASK_ID") ||
                  (value && strstr(value, job->id) && !text_equal(name, "SLURM_ARRAY_JOB_ID"));
    return is_own ? ANY_TASK : value;
}

static bool is_same_for_siblings(const struct job *job, const char *text, bool has_fields)
{
    struct error unused;
    struct substitutions with = {
        .variable = variable_value, .field = has_fields ? field_value : NULL, .context = job};
    AUTO_FREE char *own = request_expand(text, &with, &unused);
    with.variable = sibling_value;
    AUTO_FREE char *siblings = request_expand(text, &with, &unused);
    return own && text_equal(own, siblings);
}

bool job_shares_pattern(const struct job *job)
{
    AUTO_FREE char *task = job_array_task(job);
    return task && job->request.pattern &&
           !text_equal(job_getenv(job, "SLURM_ARRAY_TASK_COUNT"), "1") &&
           is_same_for_siblings(job, job->request.pattern, false);
}

char *job_array_pattern(const struct job *job, struct error *error)
{
    const char *text = job->request.pattern;
    static const char *const folders[] = {"$H5CONCAT_DIR/", "${H5CONCAT_DIR}/"};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        text += text_starts_with(text, folders[i]) ? strlen(folders[i]) : 0;
    struct substitutions with = {.variable = sibling_value, .context = job};
    char *pattern = request_expand(text, &with, error);
    for (char *mark = pattern; mark && (mark = strchr(mark, *ANY_TASK));)
        *mark = '*';
    return pattern;
}

/* With -a, each task adds to the output by itself. */
bool job_is_part_of_array_merge(const struct job *job)
{
    if (!job_getenv(job, "SLURM_ARRAY_TASK_ID") || !job_getenv(job, "SLURM_ARRAY_JOB_ID") ||
        !request_names_whole_array(&job->request) ||
        !is_same_for_siblings(job, job->request.output, true))
        return false;
    AUTO_STRINGS strings words = {0};
    job_options(job, &words);
    AUTO(options_free) struct options options;
    struct error unused;
    options_parse(&options, words.count, words.at, &unused);
    return !options.append;
}

void job_options(const struct job *job, strings *words)
{
    argv_add_split(words, job->settings.options);
    if (job->request.options)
        argv_add_split(words, job->request.options);
    if (request_is_undescribed(&job->request))
        argv_add(words, "--reversible");
}

const char *job_checkpoint(const struct job *job)
{
    bool is_own = text_equal(job_getenv(job, CHECKPOINT_JOB_VARIABLE), job->id);
    return job->request.checkpoint && is_own ? job_getenv(job, CHECKPOINT_SPEC_VARIABLE) : NULL;
}

uint32_t job_restarts(const struct job *job)
{
    return (uint32_t)strtoul(either(job_getenv(job, "SLURM_RESTART_COUNT"), "0"), NULL, 10);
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

bool job_ran_out_of_memory(const struct job *job)
{
    return cgroup_oom_kills() > job->earlier_oom_kills;
}

double job_seconds_left(const struct job *job)
{
    double left = job->deadline - clock_seconds();
    return left > 0 ? left : 0;
}

#include "spank/job/job.h"

#include <dirent.h>
#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <slurm/slurm.h>
#include <slurm/slurm_version.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/log.h"
#include "base/number.h"
#include "base/parallel.h"
#include "base/text.h"
#include "spank/launch.h"

enum {
    CONTROLLER_SECONDS = 10,
    WATCH_SECONDS = 5
};

static const char *either(const char *first, const char *second)
{
    return first ? first : second;
}

static void list_nodes(const char *ranges, strings *nodes)
{
    __auto_type list = slurm_hostlist_create(ranges); /* its type differs between releases */
    for (char *node; list && (node = slurm_hostlist_shift(list));)
        vec_append(nodes, node);
    if (list)
        slurm_hostlist_destroy(list);
}

static char *latest_run(const char *folder)
{
    if (!folder)
        return NULL;
    char *latest = xstrdup(folder);
    DIR *listing = opendir(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        AUTO_FREE char *run = path_join(folder, entry->d_name);
        if (text_starts_with(entry->d_name, FOLDER_RESTART) &&
            text_compare_numeric(run, latest) > 0) {
            free(latest);
            latest = xstrdup(run);
        }
    }
    if (listing)
        closedir(listing);
    return latest;
}

bool job_load(struct job *job, int count, char *const *arguments, struct error *error)
{
    const char *nodes = either(getenv("SLURM_JOB_NODELIST"), getenv("SLURM_NODELIST"));
    const char *seconds = getenv(LAUNCH_SECONDS), *mask = getenv(REQUEST_UMASK);
    *job = (struct job){
        .id = getenv("SLURM_JOB_ID"),
        .node = getenv("SLURMD_NODENAME"),
        .request = {getenv(REQUEST_PATTERN), getenv(REQUEST_OUTPUT), getenv(REQUEST_OPTIONS)},
        .started = clock_seconds(),
        .folder = latest_run(getenv(LAUNCH_FOLDER))};
    if (!job->id || !job->node || !nodes || !seconds)
        return fail(error, "this program is for the Slurm plugin to run; see spank_h5concat(8)");
    job->deadline = job->started + strtod(seconds, NULL);
    umask(mask ? (mode_t)strtoul(mask, NULL, 8) & 0077 : 0077);
    if (!config_load(&job->config, count, arguments, error))
        return false;
    job->settings = config_settings(&job->config, getenv("SLURM_JOB_PARTITION"));

    slurm_init(NULL);
    list_nodes(nodes, &job->nodes);
    AUTO_FREE char *record = job->folder ? path_join(job->folder, FOLDER_RECORD) : NULL;
    if (record && !file_read(record, &job->record))
        job->record.size = 0;
    return true;
}

void job_free(struct job *job)
{
    free(job->folder);
    strings_free(&job->nodes);
    config_free(&job->config);
    buffer_free(&job->record);
}

#define WHOLE_JOB(id)                                                                              \
    ((slurm_step_id_t){.job_id = (id), .step_id = NO_VAL, .step_het_comp = NO_VAL})
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(25, 11, 0)
#define LOAD_STEPS(answer, id) slurm_get_job_steps(&WHOLE_JOB(id), answer, SHOW_ALL)
#else
#define LOAD_STEPS(answer, id) slurm_get_job_steps(0, id, NO_VAL, answer, SHOW_ALL)
#endif
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(26, 5, 0)
#define LOAD_JOB(answer, id) slurm_load_job(answer, WHOLE_JOB(id), SHOW_ALL)
#define JOB_ID(info) ((info)->step_id.job_id)
#else
#define LOAD_JOB(answer, id) slurm_load_job(answer, id, SHOW_ALL)
#define JOB_ID(info) ((info)->job_id)
#endif

static bool has_other_steps(uint32_t id)
{
    job_step_info_response_msg_t *steps = NULL;
    bool found = false;
    if (LOAD_STEPS(&steps, id) != SLURM_SUCCESS)
        return false;
    for (uint32_t i = 0; i < steps->job_step_count; i++) {
        const job_step_info_t *step = &steps->job_steps[i];
        found |= step->step_id.job_id == id && step->step_id.step_id < SLURM_MAX_NORMAL_STEP_ID;
    }
    slurm_free_job_step_info_response_msg(steps);
    return found;
}

/* Asking for an array's first job returns all of its tasks. */
static void *ask(void *context)
{
    struct standing *standing = context;
    uint32_t id = standing->id;
    job_info_msg_t *answer = NULL;
    if (LOAD_JOB(&answer, id) != SLURM_SUCCESS)
        return standing;
    for (uint32_t i = 0; i < answer->record_count; i++) {
        const slurm_job_info_t *info = &answer->job_array[i];
        if (JOB_ID(info) != id)
            continue;
        uint32_t state = info->job_state & JOB_STATE_BASE;
        *standing = (struct standing){
            .id = id,
            .is_known = true,
            .is_running = state == JOB_RUNNING && !(info->job_state & JOB_COMPLETING),
            .has_succeeded = state == JOB_COMPLETE && info->exit_code == 0,
            .end_time = info->end_time,
            .tasks = info->num_tasks < NO_VAL ? info->num_tasks : 0};
        standing->has_other_steps = standing->is_running && has_other_steps(id);
        snprintf(standing->name, sizeof standing->name, "%s", info->name ? info->name : "");
        snprintf(standing->array_job, sizeof standing->array_job, "%u",
                 info->array_job_id ? info->array_job_id : id);
        snprintf(standing->array_task, sizeof standing->array_task, "%u", info->array_task_id);
    }
    slurm_free_job_info_msg(answer);
    return standing;
}

/* With the controller down the call blocks. */
void job_ask_controller(struct job *job)
{
    struct standing *answer = xcalloc(1, sizeof *answer);
    answer->id = (uint32_t)strtoul(job->id, NULL, 10);
    job->standing = (struct standing){0};
    if (run_within((unsigned)min_u64(CONTROLLER_SECONDS, 1 + (uint64_t)(job_seconds_left(job) / 4)),
                   ask, answer)) {
        job->standing = *answer;
        free(answer);
    }
}

static void *watch(void *context)
{
    struct standing *standing = context;
    do {
        sleep(WATCH_SECONDS);
        ask(standing);
    } while (standing->is_running);
    kill(getpid(), SIGTERM);
    return NULL;
}

void job_watch(const struct job *job)
{
    static struct standing standing;
    pthread_t thread;
    standing = job->standing;
    if (pthread_create(&thread, NULL, watch, &standing) == 0)
        pthread_detach(thread);
}

double job_kill_wait(void)
{
    const slurm_conf_t *slurm = dlsym(RTLD_DEFAULT, "slurm_conf");
    return slurm ? slurm->kill_wait : 0;
}

const char *record_variable(struct bytes record, const char *name)
{
    size_t length = strlen(name);
    if (!record.size || record.data[record.size - 1] != '\0')
        return NULL;
    const char *entry = (const char *)record.data, *end = entry + record.size;
    for (; entry < end; entry += strlen(entry) + 1) {
        if (strncmp(entry, name, length) == 0 && entry[length] == '=')
            return entry + length + 1;
    }
    return NULL;
}

const char *job_variable(const struct job *job, const char *name)
{
    return record_variable(buffer_bytes(&job->record), name);
}

const char *job_work_dir(const struct job *job)
{
    const char *given = getenv("SLURM_JOB_WORK_DIR");
    return given && given[0] == '/' ? given : either(job_variable(job, RECORD_WORK_DIR), "/");
}

char *job_files_folder(const struct job *job)
{
    const char *folder = either(job_variable(job, RECORD_FOLDER), job->folder);
    return folder ? path_join(folder, FOLDER_FILES) : NULL;
}

static const char *variable(const void *job, const char *name)
{
    return job_variable(job, name);
}

static const char *field(const void *context, char letter)
{
    const struct job *job = context;
    const struct standing *standing = job->standing.is_known ? &job->standing : NULL;
    switch (letter) {
    case 'j':
        return job->id;
    case 'u':
        return getenv("USER");
    case 'x':
        return standing ? standing->name : job_variable(job, "SLURM_JOB_NAME");
    case 'A':
        return either(job_variable(job, "SLURM_ARRAY_JOB_ID"),
                      standing ? standing->array_job : job->id);
    default:
        return either(job_variable(job, "SLURM_ARRAY_TASK_ID"),
                      standing ? standing->array_task : NULL);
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
    text_split(either(either(getenv(variable_name), job_variable(job, variable_name)), "1"), ',',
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

#include "spank/job/slurm_library.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <slurm/slurm_version.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/text.h"
#include "util/threads.h"

enum {
    WATCH_SECONDS = 5
};

#define WHOLE_JOB(id)                                                                              \
    ((slurm_step_id_t){.job_id = (id), .step_id = NO_VAL, .step_het_comp = NO_VAL})
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(25, 11, 0)
#define LOAD_STEPS(answer, id) slurm_get_job_steps(&WHOLE_JOB(id), answer, SHOW_ALL)
#define COMPLETE_JOB(id, status) slurm_complete_job(&WHOLE_JOB(id), status)
#else
#define LOAD_STEPS(answer, id) slurm_get_job_steps(0, id, NO_VAL, answer, SHOW_ALL)
#define COMPLETE_JOB(id, status) slurm_complete_job(id, status)
#endif
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(26, 5, 0)
#define LOAD_JOB(answer, id) slurm_load_job(answer, WHOLE_JOB(id), SHOW_ALL)
#define JOB_ID(info) ((info)->step_id.job_id)
#else
#define LOAD_JOB(answer, id) slurm_load_job(answer, id, SHOW_ALL)
#define JOB_ID(info) ((info)->job_id)
#endif

void slurm_api_start(void)
{
    setenv("SLURM_BITSTR_LEN", "0", true); /* or a long list of tasks is cut short */
    slurm_init(NULL);
}

const slurm_conf_t *slurm_library_config(void)
{
    return dlsym(RTLD_DEFAULT, "slurm_conf");
}

unsigned slurm_api_kill_wait(void)
{
    return slurm_library_config() ? slurm_library_config()->kill_wait : 0;
}

void slurm_api_expand_nodes(const char *ranges, strings *nodes)
{
    __auto_type list = slurm_hostlist_create(ranges); /* its type differs between releases */
    if (!list)
        return;
    for (char *node = slurm_hostlist_shift(list); node; node = slurm_hostlist_shift(list))
        vec_append(nodes, node);
    slurm_hostlist_destroy(list);
}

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
static void *load_state(void *context)
{
    struct job_state *state = context;
    uint32_t id = state->id;
    job_info_msg_t *answer = NULL;
    if (LOAD_JOB(&answer, id) != SLURM_SUCCESS)
        return state;
    for (uint32_t i = 0; i < answer->record_count; i++) {
        const slurm_job_info_t *info = &answer->job_array[i];
        if (JOB_ID(info) != id)
            continue;
        uint32_t base_state = info->job_state & JOB_STATE_BASE;
        *state = (struct job_state){
            .id = id,
            .is_known = true,
            .is_running = base_state == JOB_RUNNING && !(info->job_state & JOB_COMPLETING),
            .is_suspended = base_state == JOB_SUSPENDED,
            .has_succeeded = base_state == JOB_COMPLETE && info->exit_code == 0,
            .has_failed_step = info->derived_ec != 0,
            .is_array_task = info->array_job_id != 0,
            .end_time = info->end_time,
            .restarts = info->restart_cnt,
            .tasks = info->num_tasks < NO_VAL ? info->num_tasks : 0};
        state->has_other_steps = state->is_running && has_other_steps(id);
        snprintf(state->name, sizeof state->name, "%s", info->name ? info->name : "");
        snprintf(state->work_dir, sizeof state->work_dir, "%s",
                 info->work_dir ? info->work_dir : "");
        snprintf(state->array_job, sizeof state->array_job, "%u",
                 info->array_job_id ? info->array_job_id : id);
        snprintf(state->array_task, sizeof state->array_task, "%u", info->array_task_id);
    }
    slurm_free_job_info_msg(answer);
    return state;
}

/* With the controller down the call blocks, and its thread keeps the answer's memory. */
struct job_state slurm_api_job_state(uint32_t id, unsigned seconds)
{
    struct job_state state = {0}, *answer = xcalloc(1, sizeof *answer);
    answer->id = id;
    if (run_within(seconds, load_state, answer)) {
        state = *answer;
        free(answer);
    }
    return state;
}

struct array_query {
    uint32_t id;
    bool is_answered;
    array_record_list records;
};

static void *load_array(void *context)
{
    struct array_query *query = context;
    job_info_msg_t *answer = NULL;
    if (LOAD_JOB(&answer, query->id) != SLURM_SUCCESS)
        return query;
    for (uint32_t i = 0; i < answer->record_count; i++) {
        const slurm_job_info_t *info = &answer->job_array[i];
        vec_append(&query->records,
                   (struct array_record){
                       .tasks = info->array_task_id < NO_VAL
                                    ? text_format("%u", info->array_task_id)
                                    : xstrdup(info->array_task_str ? info->array_task_str : ""),
                       .restarts = info->restart_cnt,
                       .is_over = (info->job_state & JOB_STATE_BASE) > JOB_SUSPENDED &&
                                  !(info->job_state & JOB_COMPLETING)});
    }
    slurm_free_job_info_msg(answer);
    query->is_answered = true;
    return query;
}

bool slurm_api_array(uint32_t id, unsigned seconds, array_record_list *records)
{
    struct array_query *query = xcalloc(1, sizeof *query);
    query->id = id;
    if (!run_within(seconds, load_array, query))
        return false;
    bool is_answered = query->is_answered;
    *records = query->records;
    free(query);
    return is_answered;
}

static void *complete_as_failed(void *id)
{
    COMPLETE_JOB(*(uint32_t *)id, W_EXITCODE(EXIT_FAILURE, 0));
    return NULL;
}

/* This is how salloc reports its command's status. A SPANK hook that fails is only logged. */
void slurm_library_fail_job(uint32_t id, unsigned seconds)
{
    static uint32_t asked;
    asked = id;
    run_within(seconds, complete_as_failed, &asked);
}

static void *watch(void *context)
{
    struct job_state *state = context;
    do {
        sleep(WATCH_SECONDS);
        load_state(state);
    } while (state->is_running);
    kill(getpid(), SIGTERM);
    return NULL;
}

void slurm_library_watch_job(const struct job_state *state)
{
    static struct job_state watched;
    pthread_t thread;
    watched = *state;
    if (pthread_create(&thread, NULL, watch, &watched) == 0)
        pthread_detach(thread);
}

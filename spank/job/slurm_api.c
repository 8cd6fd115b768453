#include "spank/job/slurm_api.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <slurm/slurm_version.h>
#include <stdio.h>
#include <unistd.h>

#include "util/threads.h"

enum {
    WATCH_SECONDS = 5
};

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

void controller_start(void)
{
    slurm_init(NULL);
}

const slurm_conf_t *controller_settings(void)
{
    return dlsym(RTLD_DEFAULT, "slurm_conf");
}

void controller_list_nodes(const char *ranges, strings *nodes)
{
    __auto_type list = slurm_hostlist_create(ranges); /* its type differs between releases */
    for (char *node; list && (node = slurm_hostlist_shift(list));)
        vec_append(nodes, node);
    if (list)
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

/* With the controller down the call blocks, and its thread keeps the answer's memory. */
struct standing controller_ask(uint32_t id, unsigned seconds)
{
    struct standing standing = {0}, *answer = xcalloc(1, sizeof *answer);
    answer->id = id;
    if (run_within(seconds, ask, answer)) {
        standing = *answer;
        free(answer);
    }
    return standing;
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

void controller_watch(const struct standing *standing)
{
    static struct standing watched;
    pthread_t thread;
    watched = *standing;
    if (pthread_create(&thread, NULL, watch, &watched) == 0)
        pthread_detach(thread);
}

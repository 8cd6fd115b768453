#include "spank/plugin/stepd.h"

#include <unistd.h>

#include "spank/common/job_files.h"
#include "spank/common/stand_in.h"
#include "spank/plugin/job_groups.h"
#include "spank/plugin/restart.h"
#include "spank/plugin/run_as_user.h"
#include "spank/plugin/step.h"
#include "spank/plugin/task_folder.h"
#include "util/text.h"

enum {
    QUICK_SECONDS = 10
};

/* One slurmstepd serves one step. */
static bool is_merged;
static struct task_place place;

static bool identify(spank_t spank, struct job_identity *job, struct error *error)
{
    if (spank_get_item(spank, S_JOB_ID, &job->id) != ESPANK_SUCCESS ||
        spank_get_item(spank, S_JOB_UID, &job->uid) != ESPANK_SUCCESS ||
        spank_get_item(spank, S_JOB_GID, &job->gid) != ESPANK_SUCCESS)
        return fail(error, "Slurm does not say whose job this is");
    return true;
}

static void save_groups(spank_t spank, const struct job_identity *job)
{
    gid_t *groups = NULL;
    int count = 0;
    if (spank_get_item(spank, S_JOB_SUPPLEMENTARY_GIDS, &groups, &count) == ESPANK_SUCCESS &&
        count > 0)
        job_groups_save(job, groups, (size_t)count);
}

static void offer_stand_ins(spank_t spank, const struct job_identity *job)
{
    AUTO_FREE char *id = text_format("%u", (unsigned)job->id);
    if (text_equal(step_getenv(spank, STAND_IN_VARIABLE),
                   id)) /* and not of the job that submitted */
        stand_in_offer(id, IN_WORK_DIR, step_getenv(spank, STAND_IN_WORK_DIR_VARIABLE));
    stand_in_offer(id, IN_SUBMIT_DIR, step_getenv(spank, "SLURM_SPANK_" REQUEST_SUBMIT_DIR));
    stand_in_offer(id, IN_HOME, step_getenv(spank, "HOME"));
}

/* A folder that is made here in one of the job's private ones would be deleted with the job. */
static bool create_folder(const char *buffer, const struct job_identity *job, struct error *error)
{
    bool exists = access(buffer, F_OK) == 0;
    if (exists && !outside_view_agrees(&place.outside, buffer))
        return true;
    place.folder = job_folder_create(buffer, job, error);
    place.is_out_of_order = !place.folder;
    return place.folder != NULL;
}

bool stepd_prepare(spank_t spank, int count, char *const *arguments, struct error *error)
{
    const char *request = step_getenv(spank, "SLURM_SPANK_" REQUEST_SWITCH);
    const char *partition = step_getenv(spank, "SLURM_JOB_PARTITION");
    AUTO_CONFIG struct config config = {0};
    struct job_identity job;
    bool is_requested = text_equal(request, "on"); /* only then is a failure logged */
    if (!identify(spank, &job, error))
        return !is_requested;
    if (!config_load(&config, count, arguments, error))
        return !is_requested;

    /* The prolog makes the folder, except under PrologFlags=RunInJob. */
    struct settings settings = config_settings(&config, partition);
    place.folder = job_folder_find(&config, &job);
    is_merged = place.folder || config_wants_job(&settings, request, partition,
                                                 step_getenv(spank, "SLURM_JOB_ACCOUNT"));
    if (!is_merged)
        return true;
    save_groups(spank, &job);
    offer_stand_ins(spank, &job);
    place.outside = outside_view_open();
    if (!place.folder && !create_folder(settings.buffer, &job, error))
        return false;
    if (place.folder)
        stat(place.folder, &place.status);
    return true;
}

/* The merge's own steps need no folder, and those of h5concat run have one. */
static bool is_served(spank_t spank)
{
    const char *id = step_getenv(spank, "SLURM_JOB_ID");
    return is_merged && !step_getenv(spank, WORDS_VARIABLE) &&
           !(id && text_equal(step_getenv(spank, OWN_FOLDER_VARIABLE), id));
}

/* The batch script, or else the first task of a step that no such task has started. */
static bool hosts_live_merge(spank_t spank)
{
    uint32_t task = 0;
    spank_get_item(spank, S_TASK_GLOBAL_ID, &task);
    return step_getenv(spank, "SLURM_SPANK_" REQUEST_LIVE) &&
           !text_equal(step_getenv(spank, LIVE_VARIABLE), step_getenv(spank, "SLURM_JOB_ID")) &&
           (task == 0 || step_is_batch_script(spank));
}

/* `exit_code` is as in the job's description. */
static bool run_helper(spank_t spank, struct helper_command helper, const char *exit_code,
                       struct error *error)
{
    AUTO_CONFIG struct config config = {0};
    if (!identify(spank, &helper.job, error))
        return false;
    if (!config_load(&config, helper.argument_count, helper.arguments, error))
        return false;
    struct settings settings = config_settings(&config, step_getenv(spank, "SLURM_JOB_PARTITION"));
    if (text_equal(helper.mode, "step") && settings.stage == STAGE_EPILOG &&
        !hosts_live_merge(spank))
        return true;
    helper.path = settings.helper;
    helper.seconds = helper.seconds ? helper.seconds : settings.max_seconds;
    helper.description = job_description_from_slurm(step_environment(spank), "SLURM_SPANK_");
    helper.description.folder = place.folder;
    helper.description.exit_code = exit_code;
    return run_as_user(&helper, error);
}

bool stepd_start_task(spank_t spank, int count, char *const *arguments, struct error *error)
{
    if (!is_served(spank))
        return true;
    bool ok = task_folder_give(spank, &place, error); /* a stand-in is given with a complaint */
    ok = task_folder_save_environment(spank, false, error) && ok;
    if (restart_prepare_task(spank, count, arguments))
        ok = task_folder_save_environment(spank, true, error) && ok;
    if (!hosts_live_merge(spank))
        return ok;
    AUTO_FREE char *id = xstrdup(step_getenv(spank, "SLURM_JOB_ID"));
    spank_setenv(spank, LIVE_VARIABLE, id, true);
    struct helper_command helper = {
        .mode = "live", .seconds = QUICK_SECONDS, .argument_count = count, .arguments = arguments};
    return run_helper(spank, helper, "", error) && ok;
}

/* Slurm's own record of a failed step outlasts a requeue, so it cannot tell of this run. */
static bool mark_failed_task(spank_t spank, int count, char *const *arguments, struct error *error)
{
    static bool is_marked;
    if (is_marked || !step_getenv(spank, "SLURM_SPANK_" REQUEST_CHECKPOINT))
        return true;
    is_marked = true;
    const struct helper_command helper = {.mode = "task-failed",
                                          .seconds = QUICK_SECONDS,
                                          .argument_count = count,
                                          .arguments = arguments};
    return run_helper(spank, helper, "", error);
}

bool stepd_end_task(spank_t spank, int count, char *const *arguments, struct error *error)
{
    bool is_script = step_is_batch_script(spank);
    int status = -1;
    spank_get_item(spank, S_TASK_EXIT_STATUS, &status);
    bool ok = !status || is_script || !is_served(spank) ||
              mark_failed_task(spank, count, arguments, error);
    if (!is_merged || !(is_script || (is_served(spank) && hosts_live_merge(spank))))
        return ok;
    AUTO_FREE char *code = text_format("%d", status);
    struct helper_command helper = {.mode = is_script ? "step" : "live-end",
                                    .ends_with_daemon = true,
                                    .argument_count = count,
                                    .arguments = arguments};
    return run_helper(spank, helper, code, error) && ok;
}

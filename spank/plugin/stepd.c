#include "spank/plugin/stepd.h"

#include <errno.h>
#include <limits.h>
#include <slurm/slurm.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "spank/common/argv.h"
#include "spank/common/job_files.h"
#include "spank/plugin/run_as_user.h"
#include "util/fs.h"
#include "util/paths.h"
#include "util/text.h"

/* One slurmstepd serves one step. NULL if the job does not use h5concat. */
static char *folder;
static bool lacks_folder; /* though it should have one */

static char **step_environment(spank_t spank)
{
    char **environment = NULL;
    spank_get_item(spank, S_JOB_ENV, &environment);
    return environment;
}

static const char *step_getenv(spank_t spank, const char *name)
{
    return argv_getenv(step_environment(spank), name);
}

static bool is_batch_script(spank_t spank)
{
    uint32_t step = 0;
    return spank_get_item(spank, S_JOB_STEPID, &step) == ESPANK_SUCCESS &&
           step == SLURM_BATCH_SCRIPT;
}

static bool identify(spank_t spank, struct job_identity *job, struct error *error)
{
    if (spank_get_item(spank, S_JOB_ID, &job->id) != ESPANK_SUCCESS ||
        spank_get_item(spank, S_JOB_UID, &job->uid) != ESPANK_SUCCESS ||
        spank_get_item(spank, S_JOB_GID, &job->gid) != ESPANK_SUCCESS)
        return fail(error, "Slurm does not say whose job this is");
    return true;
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
    folder = job_folder_find(&config, &job);
    if (folder ||
        !config_wants_job(&settings, request, partition, step_getenv(spank, "SLURM_JOB_ACCOUNT")))
        return true;
    folder = job_folder_create(settings.buffer, &job, error);
    lacks_folder = !folder;
    return folder != NULL;
}

/* The epilog sees neither the job's variables nor the true name of its output file. */
static bool save_environment(spank_t spank, const char *run, struct error *error)
{
    AUTO_FREE char *path = path_join(run, JOB_FILES_SAVED_ENV);
    int task = -1;
    spank_get_item(spank, S_TASK_ID, &task);
    if (task != 0 || access(path, F_OK) == 0)
        return true;

    AUTO_STRINGS strings own = {0};
    AUTO_FREE char *start = text_format("%lld", (long long)time(NULL));
    AUTO_FREE char *work_dir = getcwd(NULL, 0);
    char log[PATH_MAX] = "";
    argv_addenv(&own, SAVED_START, start);
    argv_addenv(&own, SAVED_FOLDER, run);
    argv_addenv(&own, SAVED_WORK_DIR, work_dir ? work_dir : "/");
    if (is_batch_script(spank) && readlink("/proc/self/fd/1", log, sizeof log - 1) > 0)
        argv_addenv(&own, SAVED_LOG, log);
    AUTO_BUFFER struct buffer saved_env = {0};
    argv_pack(argv_terminated(&own), &saved_env);
    argv_pack(step_environment(spank), &saved_env);
    return file_post(path, buffer_bytes(&saved_env)) ||
           fail(error, "%s: %s", path, strerror(errno));
}

/* Left unset, $H5CONCAT_DIR/x would be /x. */
static bool use_working_directory(spank_t spank, struct error *error)
{
    AUTO_FREE char *work_dir = getcwd(NULL, 0);
    AUTO_FREE char *files = text_format("%s/h5concat-%s.parts", work_dir ? work_dir : ".",
                                        step_getenv(spank, "SLURM_JOB_ID"));
    make_folders(files);
    spank_setenv(spank, "H5CONCAT_DIR", files, true);
    return fail(error,
                "this node's buffer is out of order, so $H5CONCAT_DIR is %s, and its files will "
                "not be merged; tell the site's administrators",
                files);
}

static int64_t restart_count(spank_t spank)
{
    int64_t count = 0;
    const char *text = step_getenv(spank, "SLURM_RESTART_COUNT");
    return text && text_to_integer(text, 1, UINT16_MAX, &count) ? count : 0;
}

/* No earlier hook knows the restart count on Slurm 22.05. */
bool stepd_start_task(spank_t spank, struct error *error)
{
    if (!folder)
        return !lacks_folder || use_working_directory(spank, error);
    AUTO_FREE char *real = realpath(folder, NULL); /* as the engine will know its inputs */
    AUTO_FREE char *run = job_files_run_folder(real ? real : folder, restart_count(spank));
    AUTO_FREE char *files = path_join(run, JOB_FILES_DATA);
    bool ok = mkdir(run, 0700) == 0 || errno == EEXIST;
    if (ok)
        ok = mkdir(files, 0700) == 0 || errno == EEXIST;
    if (!ok)
        return fail(error, "%s cannot be created: %s", files, strerror(errno));
    if (spank_setenv(spank, "H5CONCAT_DIR", files, true) != ESPANK_SUCCESS)
        return fail(error, "Slurm does not take H5CONCAT_DIR into the job");
    return save_environment(spank, run, error);
}

/* This runs for the merge's own step too, which is no batch script. */
bool stepd_end_task(spank_t spank, int count, char *const *arguments, struct error *error)
{
    if (!folder || !is_batch_script(spank))
        return true;
    AUTO_CONFIG struct config config = {0};
    struct helper_command helper = {
        .mode = "step", .argument_count = count, .arguments = arguments};
    if (!identify(spank, &helper.job, error))
        return false;
    if (!config_load(&config, count, arguments, error))
        return false;
    struct settings settings = config_settings(&config, step_getenv(spank, "SLURM_JOB_PARTITION"));
    if (settings.stage == STAGE_EPILOG)
        return true;

    int status = -1;
    spank_get_item(spank, S_TASK_EXIT_STATUS, &status);
    AUTO_FREE char *code = text_format("%d", status);
    helper.path = settings.helper;
    helper.seconds = settings.max_seconds;
    helper.description = job_description_from_slurm(step_environment(spank), "SLURM_SPANK_");
    helper.description.folder = folder;
    helper.description.exit_code = code;
    return run_as_user(&helper, error);
}

#include "spank/plugin/prolog_epilog.h"

#include <unistd.h>

#include "spank/common/stand_in.h"
#include "spank/plugin/epilog_timeout.h"
#include "spank/plugin/job_groups.h"
#include "spank/plugin/run_as_user.h"
#include "util/log.h"
#include "util/text.h"

enum {
    TIMEOUT_MARGIN_SECONDS = 2
};

static uint32_t number_in(const char *variable)
{
    int64_t number = 0;
    const char *text = getenv(variable);
    return text && text_to_integer(text, 0, UINT32_MAX, &number) ? (uint32_t)number : 0;
}

static bool identify(struct job_identity *job, struct error *error)
{
    *job = (struct job_identity){.id = number_in("SLURM_JOB_ID"),
                                 .uid = number_in("SLURM_JOB_UID"),
                                 .gid = number_in("SLURM_JOB_GID")};
    if (!job->id || !getenv("SLURM_JOB_UID") || !getenv("SLURM_JOB_GID"))
        return fail(error, "this is for Slurm to run, as a job's prolog or epilog");
    return true;
}

static bool is_wanted(const struct settings *settings)
{
    return config_wants_job(settings, getenv("SPANK_" REQUEST_SWITCH),
                            getenv("SLURM_JOB_PARTITION"), getenv("SLURM_JOB_ACCOUNT"));
}

/* Only here is the partition sure: a step of "srun -p a,b" sees the whole list. */
bool prolog_epilog_start_job(int count, char *const *arguments, struct error *error)
{
    AUTO_CONFIG struct config config = {0};
    struct job_identity job;
    if (!identify(&job, error))
        return false;
    if (!config_load(&config, count, arguments, error))
        return false;
    struct settings settings = config_settings(&config, getenv("SLURM_JOB_PARTITION"));
    if (!is_wanted(&settings))
        return true;
    stand_in_offer(getenv("SLURM_JOB_ID"), IN_WORK_DIR, getenv("SLURM_JOB_WORK_DIR"));
    AUTO_FREE char *folder = job_folder_create(settings.buffer, &job, error);
    return folder != NULL;
}

/* An epilog that overruns Slurm's timeout drains the node. */
static int64_t seconds_allowed(const struct settings *settings, double started)
{
    int64_t timeout = epilog_timeout();
    int64_t left = timeout - TIMEOUT_MARGIN_SECONDS - (int64_t)(clock_seconds() - started);
    return timeout == 0 || left > settings->max_seconds ? settings->max_seconds : left;
}

/* A node on which no step ran has no folder, but the others still wait for it. */
bool prolog_epilog_end_job(enum epilog_entry entry, int count, char *const *arguments,
                           struct error *error)
{
    AUTO_CONFIG struct config config = {0};
    double started = clock_seconds();
    struct helper_command helper = {
        .mode = "epilog", .argument_count = count, .arguments = arguments};
    if (!identify(&helper.job, error))
        return false;
    if (!config_load(&config, count, arguments, error))
        return false;
    struct settings settings = config_settings(&config, getenv("SLURM_JOB_PARTITION"));
    if (settings.epilog != entry)
        return true;
    AUTO_FREE char *folder = job_folder_find(&config, &helper.job);
    if (!folder && !is_wanted(&settings))
        return true;

    helper.path = settings.helper;
    helper.seconds = seconds_allowed(&settings, started);
    helper.description = job_description_from_slurm(environ, "SPANK_");
    helper.description.folder = folder;
    bool ok = run_as_user(&helper, error);
    job_groups_forget(&helper.job);
    stand_in_withdraw(getenv("SLURM_JOB_ID"));

    bool is_left = folder && !job_folder_remove(folder, &helper.job);
    if (is_left && !ok)
        error_set(error, "%s; the job's files are still in %s", error->text, folder);
    return ok;
}

#include "spank/plugin/task_folder.h"

#include <errno.h>
#include <limits.h>
#include <pwd.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "spank/common/job_files.h"
#include "spank/common/request.h"
#include "spank/plugin/step.h"
#include "util/fs.h"
#include "util/paths.h"
#include "util/text.h"

/* From a batch script to its steps. The prefix carries it through --export=NONE. */
#define STAND_IN_VARIABLE "SLURM_H5CONCAT_STAND_IN"

/* Left unset, $H5CONCAT_DIR/x would be /x. Below this, every write fails. */
#define NO_FOLDER "/dev/null/h5concat-has-no-folder"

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
    if (step_is_batch_script(spank) && readlink("/proc/self/fd/1", log, sizeof log - 1) > 0)
        argv_addenv(&own, SAVED_LOG, log);
    AUTO_BUFFER struct buffer saved_env = {0};
    argv_pack(argv_terminated(&own), &saved_env);
    argv_pack(step_environment(spank), &saved_env);
    return file_post(path, buffer_bytes(&saved_env)) ||
           fail(error, "%s: %s", path, strerror(errno));
}

static int64_t restart_count(spank_t spank)
{
    int64_t count = 0;
    const char *text = step_getenv(spank, "SLURM_RESTART_COUNT");
    return text && text_to_integer(text, 1, UINT16_MAX, &count) ? count : 0;
}

/* No earlier hook knows the restart count on Slurm 22.05. */
static bool give(spank_t spank, const char *folder, struct error *error)
{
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

static bool sees_folder(const struct task_place *place)
{
    struct stat status;
    return place->folder && stat(place->folder, &status) == 0 &&
           is_same_inode(&status, &place->status);
}

/* NULL if this parent will not do. */
static char *make_stand_in(const struct task_place *place, const char *parent, const char *job_id,
                           bool *is_new)
{
    if (!parent || parent[0] != '/' || !outside_view_agrees(&place->outside, parent))
        return NULL;
    AUTO_FREE char *path = job_files_stand_in(parent, job_id);
    struct stat status;
    *is_new = mkdir(path, 0700) == 0;
    if (lstat(path, &status) != 0 || !S_ISDIR(status.st_mode) || status.st_uid != getuid())
        return NULL;
    return xstrdup(path);
}

/* The parent of the batch script's stand-in, unless that is of a job that submitted this one. */
static char *inherited_parent(spank_t spank, const char *job_id)
{
    const char *inherited = step_getenv(spank, STAND_IN_VARIABLE);
    AUTO_FREE char *name = job_files_stand_in("", job_id);
    return inherited && text_ends_with(inherited, name) ? path_folder(inherited) : NULL;
}

static bool give_stand_in(spank_t spank, const struct task_place *place, const char *job_id,
                          struct error *error)
{
    AUTO_FREE char *inherited = inherited_parent(spank, job_id);
    AUTO_FREE char *work_dir = step_is_batch_script(spank) ? getcwd(NULL, 0) : NULL;
    const struct passwd *user = getpwuid(getuid());
    const char *const parents[] = {inherited, work_dir,
                                   step_getenv(spank, "SLURM_SPANK_" REQUEST_SUBMIT_DIR),
                                   user ? user->pw_dir : NULL};
    const char *trouble = place->is_out_of_order ? "out of order" : "hidden from the job";
    for (size_t i = 0; i < COUNT_OF(parents); i++) {
        bool is_new = false;
        AUTO_FREE char *stand_in = make_stand_in(place, parents[i], job_id, &is_new);
        if (!stand_in)
            continue;
        spank_setenv(spank, STAND_IN_VARIABLE, stand_in, true);
        if (!give(spank, stand_in, error))
            return false;
        return !is_new || fail(error,
                               "this node's buffer is %s, so %s stands in for it, which may be "
                               "slower; ask the site's administrators to run h5concat doctor",
                               trouble, stand_in);
    }
    return fail(
        error,
        "this node's buffer is %s, and no folder of yours can stand in for it, so nothing "
        "can be written to $H5CONCAT_DIR; submit from a shared folder that you can write to",
        trouble);
}

bool task_folder_give(spank_t spank, const struct task_place *place, struct error *error)
{
    if (step_getenv(spank, WORDS_VARIABLE))
        return true;
    uint32_t id = 0;
    spank_get_item(spank, S_JOB_ID, &id);
    AUTO_FREE char *job_id = text_format("%u", (unsigned)id);
    AUTO_FREE char *inherited = inherited_parent(spank, job_id);
    spank_setenv(spank, "H5CONCAT_DIR", NO_FOLDER, true);
    if (!inherited && sees_folder(place))
        return give(spank, place->folder, error);
    return give_stand_in(spank, place, job_id, error);
}

#include "spank/plugin/task_folder.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "spank/common/job_files.h"
#include "spank/common/stand_in.h"
#include "spank/plugin/step.h"
#include "util/folders.h"
#include "util/fs.h"
#include "util/paths.h"
#include "util/text.h"

/* Left unset, $H5CONCAT_DIR/x would be /x. Below this, every write fails. */
#define NO_FOLDER "/dev/null/h5concat-has-no-folder"

bool task_folder_save_environment(spank_t spank, bool replaces, struct error *error)
{
    const char *files = step_getenv(spank, "H5CONCAT_DIR");
    if (!files || text_equal(files, NO_FOLDER))
        return true;
    AUTO_FREE char *run = path_folder(files);
    AUTO_FREE char *path = path_join(run, JOB_FILES_SAVED_ENV);
    int task = -1;
    spank_get_item(spank, S_TASK_ID, &task);
    if (task != 0 || (!replaces && access(path, F_OK) == 0))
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
    AUTO_FREE char *run = job_files_run_folder(folder, restart_count(spank));
    AUTO_FREE char *files = path_join(run, JOB_FILES_DATA);
    bool ok = mkdir_among_nodes(run, 0700) == 0 || errno == EEXIST;
    if (ok)
        ok = mkdir_among_nodes(files, 0700) == 0 || errno == EEXIST;
    if (!ok)
        return fail(error, "%s cannot be created: %s", files, strerror(errno));
    return spank_setenv(spank, "H5CONCAT_DIR", files, true) == ESPANK_SUCCESS ||
           fail(error, "Slurm does not take H5CONCAT_DIR into the job");
}

static bool sees_folder(const struct task_place *place)
{
    struct stat status;
    return place->folder && stat(place->folder, &status) == 0 &&
           is_same_inode(&status, &place->status);
}

/* `is_new` tells the one task, of all nodes, that has made the folder which they share. */
static bool make_stand_in(const struct task_place *place, const char *own, const char *shared,
                          bool *is_new)
{
    AUTO_FREE char *parent = path_folder(shared);
    if (!outside_view_agrees(&place->outside, parent))
        return false;
    *is_new = mkdir_among_nodes(shared, 0700) == 0;
    if (!stand_in_is_own(shared))
        return false;
    return mkdir_among_nodes(own, 0700) == 0 || errno == EEXIST;
}

/* After "cd $H5CONCAT_DIR", srun would start all tasks in the folder of the script's node. */
static void leave_other_nodes_folder(const char *shared, const char *own)
{
    AUTO_FREE char *real = realpath(shared, NULL);
    AUTO_FREE char *work_dir = getcwd(NULL, 0);
    if (!work_dir || !path_is_inside(work_dir, real) || text_equal(work_dir, real))
        return;
    AUTO_FREE char *moved = text_format("%s%s", own, strchrnul(work_dir + strlen(real) + 1, '/'));
    if (!make_folders(moved) || chdir(moved) != 0)
        slurm_error("h5concat: this task stays in another node's folder: %s", strerror(errno));
}

static bool give_stand_in(spank_t spank, const struct task_place *place, const char *job_id,
                          struct error *error)
{
    const char *trouble = place->is_out_of_order ? "out of order" : "hidden from the job";
    for (enum stand_in_place tried = 0; tried < STAND_IN_PLACES; tried++) {
        AUTO_FREE char *link = stand_in_link(job_id, tried);
        AUTO_FREE char *own = stand_in_target(link);
        AUTO_FREE char *shared = own ? path_folder(own) : NULL;
        bool is_new = false;
        if (!own || !make_stand_in(place, own, shared, &is_new))
            continue;
        spank_setenv(spank, STAND_IN_VARIABLE, job_id, true);
        AUTO_FREE char *parent = path_folder(shared);
        if (tried == IN_WORK_DIR)
            spank_setenv(spank, STAND_IN_WORK_DIR_VARIABLE, parent, true);
        if (!give(spank, link, error))
            return false;
        leave_other_nodes_folder(shared, own);
        return !is_new || fail(error,
                               "this node's buffer is %s, so %s stands in for it, which may be "
                               "slower; ask the site's administrators to run h5concat doctor",
                               trouble, shared);
    }
    return fail(
        error,
        "this node's buffer is %s, and no folder of yours can stand in for it, so nothing "
        "can be written to $H5CONCAT_DIR; submit from a shared folder that you can write to",
        trouble);
}

bool task_folder_give(spank_t spank, const struct task_place *place, struct error *error)
{
    uint32_t id = 0;
    spank_get_item(spank, S_JOB_ID, &id);
    AUTO_FREE char *job_id = text_format("%u", (unsigned)id);
    spank_setenv(spank, "H5CONCAT_DIR", NO_FOLDER, true);
    if (text_equal(step_getenv(spank, STAND_IN_VARIABLE), job_id) || !sees_folder(place))
        return give_stand_in(spank, place, job_id, error);
    AUTO_FREE char *real = realpath(place->folder, NULL); /* as the epilogs will compare it */
    return give(spank, real ? real : place->folder, error);
}

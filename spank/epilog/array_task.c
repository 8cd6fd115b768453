#include "spank/epilog/array_task.h"

#include <errno.h>
#include <glob.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "options/file_pattern.h"
#include "spank/common/job_files.h"
#include "spank/epilog/stage_out_lead.h"
#include "spank/epilog/stage_out_plan.h"
#include "spank/job/array_folder.h"
#include "spank/job/engine_args.h"
#include "util/folders.h"
#include "util/fs.h"
#include "util/paths.h"

static int64_t number_in(const struct job *job, const char *variable)
{
    const char *text = job_getenv(job, variable);
    return text ? strtoll(text, NULL, 10) : 0;
}

static bool describe(const struct job *job, struct array_request *request, char **own_pattern,
                     struct error *error)
{
    char *output = NULL;
    *request = (struct array_request){.id = job_getenv(job, "SLURM_ARRAY_JOB_ID"),
                                      .work_dir = job_work_dir(job),
                                      .options = job->request.options ? job->request.options : "",
                                      .count = number_in(job, "SLURM_ARRAY_TASK_COUNT"),
                                      .least = number_in(job, "SLURM_ARRAY_TASK_MIN"),
                                      .most = number_in(job, "SLURM_ARRAY_TASK_MAX"),
                                      .step = number_in(job, "SLURM_ARRAY_TASK_STEP"),
                                      .ranks = (int64_t)engine_args_tasks(job)};
    bool ok = job_expand(job, own_pattern, &output, error);
    request->output = arena_adopt(&request->arena, output);
    if (!ok)
        return false;
    request->pattern =
        *own_pattern ? arena_adopt(&request->arena, job_array_pattern(job, error)) : "";
    bool is_outside =
        *own_pattern && **own_pattern == '/' && !strstr(job->request.pattern, "H5CONCAT_DIR");
    if (!request->pattern || is_outside)
        return fail(error,
                    "%s: an array that has one output takes its files from $H5CONCAT_DIR or the "
                    "working directory; give a pattern relative to one of them",
                    *own_pattern);
    return true;
}

/* A name of its own for each run of the task. */
static char *unused_failed_folder(const char *folder, const char *task)
{
    char *path = text_format("%s/" ARRAY_FAILED "/%s", folder, task);
    for (unsigned number = 2; access(path, F_OK) == 0; number++) {
        free(path);
        path = text_format("%s/" ARRAY_FAILED "/%s.%u", folder, task, number);
    }
    return path;
}

/* What the task wrote to the working directory stays there. The merge removes only the links. */
static size_t link_own_files(const struct job *job, const char *pattern, const char *to)
{
    AUTO_FREE char *work_dir = pattern_escape(job_work_dir(job));
    AUTO_FREE char *whole = path_join(work_dir, pattern);
    AUTO_FREE char *wildcards = pattern_to_glob(whole);
    size_t count = 0;
    glob_t found = {0};
    glob(wildcards, GLOB_NOSORT, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i];
        struct match match;
        struct stat status;
        if (!path_is_inside(path, job_work_dir(job)) || !pattern_match(whole, path, &match) ||
            stat(path, &status) != 0 || status.st_mtime < number_in(job, SAVED_START) - 1)
            continue;
        AUTO_FREE char *link = path_join(to, path + strlen(job_work_dir(job)) + 1);
        AUTO_FREE char *folder = path_folder(link);
        if (!path_is_inside(link, to) || strstr(link, "/../") || !make_folders(folder) ||
            symlink(path, link) != 0) {
            count = 0;
            break;
        }
        count++;
    }
    globfree(&found);
    return count;
}

/* A task that is requeued after its success does its work again. */
static bool commit(const struct job *job, const char *folder, const char *saved)
{
    const char *task = job_getenv(job, "SLURM_ARRAY_TASK_ID");
    AUTO_FREE char *step_failed = path_join(folder, ARRAY_STEP_FAILED);
    if (job->state.has_failed_step && !file_post(step_failed, (struct bytes){0}))
        return false;
    AUTO_FREE char *done = text_format("%s/" ARRAY_DONE "/%s", folder, task);
    AUTO_FREE char *parent = path_folder(done);
    AUTO_FREE char *aside = unused_failed_folder(folder, task);
    return make_folders(parent) && (rename(done, aside) == 0 || errno == ENOENT) &&
           rename(saved, done) == 0 && sync_folder_of(done);
}

static void save_files(struct election *election, const char *folder, const char *pattern,
                       struct merge_status *status)
{
    const struct job *job = election->job;
    const char *task = job_getenv(job, "SLURM_ARRAY_TASK_ID");
    status->copied_to = unused_failed_folder(folder, task);
    bool is_whole = stage_out_all(election, DISPOSAL_MOVE, status);
    uint64_t files = status->fields.hdf5_files_copied;
    if (!files && pattern && !job_shares_pattern(job) && job->state.has_succeeded)
        files = link_own_files(job, pattern, status->copied_to);

    status->fields.result = RESULT_PARTIAL;
    if (!job->state.has_succeeded || !is_whole) {
        status_add_line(
            status, "h5concat: notice: this task %s, so the array's output lacks it%s%s",
            job->state.has_succeeded ? "could not save all its files" : "did not succeed",
            status->fields.files_copied ? "; its files are in " : "",
            status->fields.files_copied ? status->copied_to : "");
    } else if (!files) {
        status_add_line(status, "h5concat: notice: this task left nothing to merge in "
                                "$H5CONCAT_DIR, so the array's output lacks it");
    } else if (!commit(job, folder, status->copied_to)) {
        status_fail(status, "%s cannot be moved to %s/" ARRAY_DONE "/%s: %s; move it by hand",
                    status->copied_to, folder, task, strerror(errno));
    } else {
        AUTO_FREE char *command = array_folder_command(folder, job);
        status->fields.result = RESULT_MERGED;
        status_add_line(
            status, "h5concat: saved %s for the array's last task to merge; if none does, run: %s",
            label_count(files, "file").text, command);
    }
}

static char *end_mark(const struct job *job, const char *folder)
{
    return text_format("%s/" ARRAY_ENDED "/%s.%" PRIu32, folder,
                       job_getenv(job, "SLURM_ARRAY_TASK_ID"), job_restarts(job));
}

static bool mark_end(const struct job *job, const char *folder)
{
    AUTO_FREE char *mark = end_mark(job, folder);
    AUTO_FREE char *marks = path_folder(mark);
    return make_folders(marks) && file_post(mark, (struct bytes){0});
}

static void merge_if_last(const struct job *job, const char *folder,
                          const struct array_request *request, struct merge_status *status)
{
    AUTO_STRINGS strings tasks = {0};
    AUTO_FREE char *command = array_folder_command(folder, job);
    AUTO_FREE char *token = path_join(folder, ARRAY_MERGING);
    AUTO_FREE char *sign = path_join(folder, ARRAY_REQUEST);
    enum array_state state =
        mark_end(job, folder) ? array_folder_state(folder, request, &tasks) : ARRAY_UNKNOWN;
    if (state == ARRAY_GOES_ON)
        return;
    if (state == ARRAY_UNKNOWN || job->settings.stage == STAGE_STEP) {
        status_add_line(status, "h5concat: notice: %s; once all have ended, run: %s",
                        state == ARRAY_UNKNOWN ? "it is not known whether other tasks are to come"
                                               : "this site does not merge after a task's end",
                        command);
    } else if (mkdir(token, 0700) == 0 && access(sign, F_OK) == 0) {
        array_folder_merge(folder, request, &tasks, job, status);
        rmdir(token);
    } else if (access(sign, F_OK) != 0) { /* another task has merged meanwhile */
        rmdir(token);
        rmdir(folder);
    }
}

/* One merge serves all tasks, and the shell of each may have filled in its own number. */
static bool check_same_request(const struct array_request *own, const char *folder,
                               struct error *error)
{
    AUTO(array_request_free) struct array_request first = {0};
    if (!array_request_read(&first, folder)) /* the array has been merged meanwhile */
        return true;
    const char *const pairs[][2] = {
        {own->pattern, first.pattern}, {own->output, first.output}, {own->options, first.options}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        if (!text_equal(pairs[i][0], pairs[i][1]))
            return fail(
                error,
                "this task has \"%s\" where another of its array has \"%s\", and one merge "
                "serves them all; give all the same, with ${SLURM_ARRAY_TASK_ID} in a pattern "
                "inside single quotes, or give each its own output with %%a",
                pairs[i][0], pairs[i][1]);
    }
    return true;
}

/* The array's folder, to be freed; NULL on failure. Outputs with placeholders share a stem. */
static char *join_array(const struct job *job, const struct array_request *request,
                        const char *mailbox_folder, struct error *error)
{
    uint64_t hash = bytes_hash(bytes_of(request->output, strlen(request->output)));
    AUTO_FREE char *id = text_format("%s.%08" PRIx32, request->id, (uint32_t)hash);
    AUTO_FREE char *stem = stage_out_stem(job, id, request->output, mailbox_folder);
    AUTO_FREE char *folder = text_format("%s" ARRAY_FOLDER_SUFFIX, stem);
    AUTO_FREE char *mark = end_mark(job, folder);
    if (!make_folders(folder) || !array_request_write(request, folder))
        error_set(error, "%s cannot be written: %s; %s", folder, strerror(errno),
                  errno_advice(errno));
    else if (access(mark, F_OK) == 0)
        error_set(error,
                  "this task has given its files to %s already; let one h5concat run have all "
                  "of its commands, or give each another output",
                  request->output);
    else if (check_same_request(request, folder, error))
        return xstrdup(folder);
    return NULL;
}

bool array_task_check(const struct job *job, struct error *error)
{
    AUTO(array_request_free) struct array_request request;
    AUTO_FREE char *pattern = NULL;
    AUTO_FREE char *folder =
        describe(job, &request, &pattern, error) ? join_array(job, &request, NULL, error) : NULL;
    return folder != NULL;
}

bool array_task_end(struct election *election, struct merge_status *status)
{
    const struct job *job = election->job;
    AUTO(array_request_free) struct array_request request;
    AUTO_FREE char *pattern = NULL;
    AUTO_FREE char *folder = NULL;
    struct error error;
    if (describe(job, &request, &pattern, &error))
        folder = join_array(job, &request, mailbox_folder(election->mailbox), &error);
    if (!folder) {
        status_fail(status, "%s", error.text);
        return false;
    }
    status->is_of_array_task = true;
    save_files(election, folder, pattern, status);
    merge_if_last(job, folder, &request, status);
    return true;
}

#include "checkpoint/restore.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "split/split.h"
#include "util/folders.h"
#include "util/log.h"
#include "util/paths.h"
#include "util/text.h"
#include "verify/manifest_json.h"

#define EVERY_FILE UINT64_MAX

/* Beside these, each task's is its number. */
#define ALL_MARK "all"
#define STEP_MARK "step" /* one of the right size has begun */
#define LOCK "lock"

static bool has_mark(const struct restore_request *request, const char *name)
{
    AUTO_FREE char *path = path_join(request->marks, name);
    return access(path, F_OK) == 0;
}

static int open_mark(const struct restore_request *request, const char *name)
{
    AUTO_FREE char *path = path_join(request->marks, name);
    return make_folders(request->marks) ? create_in_new_folder(path, O_WRONLY, 0600) : -1;
}

static bool set_mark(const struct restore_request *request, const char *name, struct error *error)
{
    AUTO_CLOSE int fd = open_mark(request, name);
    return fd >= 0 || fail(error, "%s cannot be written: %s; %s", request->marks, strerror(errno),
                           errno_advice(errno));
}

/* A file that is there is the program's own, or that of another node that shares the folder. */
static bool write_files(const struct restore_request *request, const struct manifest *manifest,
                        uint64_t only, struct error *error)
{
    AUTO_STRINGS strings names = {0};
    for (size_t i = 0; i < manifest->inputs.count; i++) {
        const char *name = checkpoint_spec_name(request->spec, manifest->inputs.at[i].path);
        if (!name)
            return fail(error, "%s has changed since the job began; submit it again",
                        request->checkpoint);
        AUTO_FREE char *path = path_join(request->files, name);
        bool is_wanted = (only == EVERY_FILE || only == i) && access(path, F_OK) != 0;
        vec_append(&names, is_wanted ? xstrdup(name) : NULL);
    }
    const struct split_request split = {.merged = request->checkpoint,
                                        .folder = request->files,
                                        .scratch = request->marks,
                                        .manifest = manifest,
                                        .resources = request->resources,
                                        .names = &names};
    AUTO(notices_free) struct notices notices = {0};
    uint64_t bytes;
    if (!split_files(&split, &bytes, &notices, error))
        return false;
    if (only == EVERY_FILE || only == 0)
        notices_log(&notices, false);
    return true;
}

/* Several tasks may ask at once. */
static bool write_all(const struct restore_request *request, const struct manifest *manifest,
                      struct error *error)
{
    AUTO_CLOSE int lock = open_mark(request, LOCK);
    flock(lock, LOCK_EX);
    return has_mark(request, ALL_MARK) || (write_files(request, manifest, EVERY_FILE, error) &&
                                           set_mark(request, ALL_MARK, error));
}

bool restore_all(const struct restore_request *request, struct error *error)
{
    AUTO(manifest_free) struct manifest manifest = {0};
    return manifest_load(request->checkpoint, &manifest, error) &&
           write_all(request, &manifest, error);
}

bool restore_own(const struct restore_request *request, uint64_t task, uint64_t tasks,
                 struct error *error)
{
    AUTO_FREE char *own_mark = text_format("%" PRIu64, task);
    bool is_later_step = has_mark(request, STEP_MARK);
    bool is_superseded = is_later_step && access(request->checkpoint, F_OK) != 0 && errno == ENOENT;
    if (has_mark(request, own_mark) || is_superseded)
        return true;
    AUTO(manifest_free) struct manifest manifest = {0};
    if (!manifest_load(request->checkpoint, &manifest, error))
        return false;
    if (tasks == ANY_TASKS)
        return write_all(request, &manifest, error);
    if (tasks != manifest.inputs.count)
        return is_later_step ||
               fail(error,
                    "the checkpoint %s was written by %s, and this step has %s; start %zu, or "
                    "set SLURM_H5CONCAT_RESTORE=no for a step that does not read it; under mpirun, "
                    "set that and put h5concat restore -- before the program",
                    request->checkpoint, label_count(manifest.inputs.count, "rank").text,
                    label_count(tasks, "task").text, manifest.inputs.count);
    if (!has_mark(request, ALL_MARK) && !write_files(request, &manifest, task, error))
        return false;
    return set_mark(request, own_mark, error) && set_mark(request, STEP_MARK, error);
}

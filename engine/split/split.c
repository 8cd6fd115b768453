#include "split/split.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "comm/comm.h"
#include "split/file_check.h"
#include "split/staging.h"
#include "util/arith.h"
#include "util/log.h"

/* How many files are written in step. HDF5 keeps up to 20 MB of metadata for each large one. */
enum {
    MAX_FILES_AT_ONCE = 64,
    MAX_LINES_AT_ONCE = 32768,
    DESCRIPTORS_PER_FILE = 8, /* of ulimit -n, which leaves most for MPI */
    NANOSECONDS = 1000000000,
};

struct split {
    const struct split_request *request;
    struct input merged;
    struct undo_file undo;
    struct rebuilder rebuilder;
    struct staging staging;
    VEC(const struct manifest_input *) inputs; /* by staged file */
    size_t first, end;                         /* this rank's */
    uint64_t bytes;
};

static void split_free(struct split *split)
{
    if (split->rebuilder.copy)
        array_copy_free(split->rebuilder.copy);
    undo_file_close(&split->undo);
    staging_close(&split->staging);
    free(split->inputs.at);
}

/* A file counts for more than its bytes. */
static double work_of(const struct manifest_input *input)
{
    return (double)input->id.size + 64 * KIB;
}

/* Neighbours share merged chunks, so each rank gets a run of them. */
static void share_out(struct split *split)
{
    double total = 0, before = 0;
    vec_each (input, &split->inputs)
        total += work_of(*input);
    vec_each (input, &split->inputs) {
        double middle = before + work_of(*input) / 2;
        uint64_t rank = min_u64((uint64_t)(middle / total * comm_size()), comm_size() - 1);
        split->first += rank < comm_rank();
        split->end += rank <= comm_rank();
        before += work_of(*input);
    }
}

static bool check_file(struct split *split, struct rebuilt_file *file, struct error *error)
{
    const struct split_request *request = split->request;
    if (file_check(file, request->merged, &split->undo, request->resources, error))
        return true;
    if (!file->has_run_foreign_filter || file->avoids_foreign_filters)
        return false;
    file->avoids_foreign_filters = true;
    return rebuild_files(&split->rebuilder, file, 1, error) && check_file(split, file, error);
}

/* The mode and the time are the original's, where the file system has such things. */
static bool finish_file(struct split *split, const struct rebuilt_file *file, struct error *error)
{
    uint64_t modified = file->input->id.modified_ns;
    const struct timespec times[] = {
        {.tv_nsec = UTIME_OMIT},
        {.tv_sec = (time_t)(modified / NANOSECONDS), .tv_nsec = (long)(modified % NANOSECONDS)}};
    struct stat status;
    AUTO_CLOSE int fd = open(file->path, O_WRONLY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0 || (split->request->is_durable && fsync(fd) != 0) || fstat(fd, &status) != 0)
        return split_cannot_write(file->label, errno, error);
    fchmod(fd, file->recipe.mode);
    futimens(fd, times);
    split->bytes += (uint64_t)status.st_size;
    return true;
}

static size_t most_files_at_once(void)
{
    struct rlimit descriptors = {0};
    getrlimit(RLIMIT_NOFILE, &descriptors);
    return max_u64(1, min_u64(MAX_FILES_AT_ONCE, descriptors.rlim_cur / DESCRIPTORS_PER_FILE));
}

/* Writes some files from `*next` on, and moves that past them. */
static bool write_some(struct split *split, size_t *next, struct error *error)
{
    size_t most = min_u64(most_files_at_once(), split->end - *next), count = 0;
    AUTO_FREE struct rebuilt_file *files = xcalloc(most, sizeof *files);
    bool ok = true;
    for (size_t lines = 0; ok && count < most && lines < MAX_LINES_AT_ONCE; ++*next) {
        const struct staged_file *staged = &split->staging.files.at[*next];
        struct rebuilt_file *file = &files[count++];
        *file = (struct rebuilt_file){
            .input = split->inputs.at[*next], .path = staged->temp_path, .label = staged->path};
        ok = undo_file_read_recipe(&split->undo, file->input, &file->recipe, error);
        lines += file->recipe.lines.count;
    }
    ok = ok && rebuild_files(&split->rebuilder, files, count, error);
    for (size_t i = 0; i < count; i++)
        ok = ok && check_file(split, &files[i], error);
    for (size_t i = 0; i < count; i++) {
        ok = ok && finish_file(split, &files[i], error);
        recipe_free(&files[i].recipe);
    }
    return ok;
}

static bool write_own(struct split *split, struct error *error)
{
    split->rebuilder.copy = array_copy_new(&split->merged, &split->undo, split->request->resources);
    for (size_t next = split->first; next < split->end;) {
        log_progress("splitting",
                     (double)(next - split->first) / (double)(split->end - split->first));
        if (!write_some(split, &next, error))
            return false;
    }
    return true;
}

static void gather_notices(struct notices *notices)
{
    AUTO_BUFFER struct buffer encoded = {0};
    if (!comm_is_root())
        notices_encode(notices, 0, &encoded);
    comm_gather(&encoded);
    if (comm_is_root())
        notices_absorb(notices, buffer_bytes(&encoded));
}

bool split_files(const struct split_request *request, uint64_t *bytes, struct notices *notices,
                 struct error *error)
{
    AUTO(split_free)
    struct split split = {
        .request = request,
        .rebuilder = {.undo = &split.undo, .notices = notices},
        .staging = {.folder = request->folder,
                    .scratch = request->scratch ? request->scratch : request->folder}};
    bool ok = undo_file_open(&split.undo, request->merged, request->manifest, error) &&
              input_from_path(&split.merged, request->merged, request->merged, error);
    if (!comm_all_ok(ok, error))
        return false;
    for (size_t i = 0; i < request->names->count; i++) {
        if (request->names->at[i]) {
            staging_add(&split.staging, request->names->at[i]);
            vec_append(&split.inputs, &request->manifest->inputs.at[i]);
        }
    }
    share_out(&split);
    if (!staging_open(&split.staging, split.inputs.count ? split.staging.files.at->name : "",
                      error))
        return false;
    if (!comm_all_ok(write_own(&split, error), error))
        return false;
    gather_notices(notices);
    *bytes = split.bytes;
    comm_allreduce_sum(bytes, 1);
    return staging_commit(&split.staging, split.first, split.end, request->is_durable, error);
}

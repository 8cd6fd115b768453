#include "checkpoint/store.h"

#include <errno.h>
#include <glob.h>
#include <string.h>
#include <unistd.h>

#include "options/file_pattern.h"
#include "util/arith.h"
#include "util/log.h"
#include "util/paths.h"
#include "util/text.h"
#include "verify/manifest_json.h"

#define PARTIAL_MARK ".partial"
#define LOCK_SUFFIX ".h5concat-lock"

static char *outputs_pattern(const struct checkpoint_spec *spec)
{
    AUTO_FREE char *names = pattern_of_outputs(spec->pattern);
    return text_format("%s%s", spec->folder, names);
}

static int stop_at_failure(const char *folder, int cause)
{
    (void)folder;
    errno = cause;
    return cause != ENOENT && cause != ENOTDIR;
}

/* Appends all that lies beside the checkpoints, and whose name has this start and end. */
static bool list_beside(const char *outputs, const char *start, const char *end, strings *paths)
{
    AUTO_FREE char *folder = path_folder(outputs);
    AUTO_FREE char *folders = pattern_to_glob(folder);
    AUTO_FREE char *wildcards = text_format("%s/%s*%s", folders, start, end);
    glob_t found = {0};
    int result = glob(wildcards, GLOB_NOSORT, stop_at_failure, &found), cause = errno;
    for (size_t i = 0; i < found.gl_pathc; i++)
        vec_append(paths, xstrdup(found.gl_pathv[i]));
    globfree(&found);
    errno = cause;
    return result == 0 || result == GLOB_NOMATCH;
}

static void read_manifest(const struct checkpoint_spec *spec, struct stored_checkpoint *checkpoint)
{
    AUTO_FREE char *path = manifest_path(checkpoint->path);
    AUTO(manifest_free) struct manifest manifest = {0};
    if (!manifest_read(path, &manifest))
        return;
    uint64_t written_ns = 0;
    vec_each (input, &manifest.inputs) {
        if (!checkpoint_spec_name(spec, input->path))
            return;
        checkpoint->is_partial |= input->damage != NULL;
        written_ns = max_u64(written_ns, input->id.modified_ns);
    }
    checkpoint->file_count = manifest.inputs.count;
    checkpoint->tasks = manifest.job.tasks;
    checkpoint->written_ns = written_ns;
    checkpoint->size = manifest.output.size;
    checkpoint->fingerprint = manifest.fingerprint;
}

/* False if the name is no checkpoint's. */
static bool parse_name(const char *outputs, const char *path, struct stored_checkpoint *checkpoint)
{
    AUTO_FREE char *plain = xstrdup(path);
    char *mark = strstr(path_name(plain), PARTIAL_MARK);
    bool is_partial = mark && !strstr(path_name(outputs), PARTIAL_MARK);
    if (is_partial)
        memmove(mark, mark + strlen(PARTIAL_MARK), strlen(mark + strlen(PARTIAL_MARK)) + 1);
    struct match match;
    if (text_ends_with(path, ".json") || text_ends_with(path, ".undo") ||
        !pattern_match(outputs, plain, &match))
        return false;
    *checkpoint = (struct stored_checkpoint){
        .path = xstrdup(path), .fields = match_set_fields(&match), .is_partial = is_partial};
    return true;
}

/* Such as 0.25 or 9.5e-01, but no word that strtod knows. */
static bool read_number(const char *fields, double *number)
{
    char *end;
    *number = strtod(fields, &end);
    return end > fields && (!*end || *end == '/') && fields + strspn(fields, DIGITS "+-.eE") == end;
}

static int compare_newest_first(const void *left, const void *right)
{
    const struct stored_checkpoint *a = left, *b = right;
    double own, other;
    if (read_number(a->fields, &own) && read_number(b->fields, &other) && own != other)
        return own > other ? -1 : 1;
    int order = text_compare_numeric(b->fields, a->fields);
    return order ? order : b->is_partial - a->is_partial;
}

bool checkpoint_store_list(const struct checkpoint_spec *spec, checkpoint_list *list,
                           struct error *error)
{
    AUTO_FREE char *outputs = outputs_pattern(spec);
    AUTO_STRINGS strings paths = {0};
    if (!list_beside(outputs, path_name(outputs)[0] == '.' ? "." : "", "", &paths))
        return fail(error, "the checkpoints in %s cannot be listed: %s; check that folder",
                    spec->folder, strerror(errno));
    vec_each (path, &paths) {
        struct stored_checkpoint checkpoint;
        if (parse_name(outputs, *path, &checkpoint)) {
            read_manifest(spec, &checkpoint);
            vec_append(list, checkpoint);
        }
    }
    vec_sort(list, compare_newest_first);
    return true;
}

void checkpoint_list_free(checkpoint_list *list)
{
    vec_each (checkpoint, list) {
        free(checkpoint->path);
        free(checkpoint->fields);
    }
    free(list->at);
}

void checkpoint_store_list_pending(const struct checkpoint_spec *spec, strings *paths)
{
    AUTO_FREE char *outputs = outputs_pattern(spec);
    AUTO_STRINGS strings locks = {0};
    list_beside(outputs, ".", LOCK_SUFFIX, &locks);
    vec_each (lock, &locks) {
        const char *name = path_name(*lock);
        AUTO_FREE char *path = text_format("%.*s%.*s", (int)(name - *lock), *lock,
                                           (int)(strlen(name + 1) - strlen(LOCK_SUFFIX)), name + 1);
        struct stored_checkpoint checkpoint;
        if (parse_name(outputs, path, &checkpoint)) {
            vec_append(paths, checkpoint.path);
            free(checkpoint.fields);
        }
    }
}

bool checkpoints_are_of_one_series(const struct stored_checkpoint *a,
                                   const struct stored_checkpoint *b)
{
    double number;
    if (read_number(a->fields, &number) && read_number(b->fields, &number))
        return true;
    for (const char *left = a->fields, *right = b->fields;; left++, right++) {
        left += strspn(left, DIGITS);
        right += strspn(right, DIGITS);
        if (*left != *right || !*left)
            return *left == *right;
    }
}

/* The manifest goes last, so that what a kill leaves is not taken for a damaged checkpoint. */
static void delete_checkpoint(const struct checkpoint_spec *spec, const char *path)
{
    AUTO_FREE char *undo = manifest_undo_path(path);
    AUTO_FREE char *manifest = manifest_path(path);
    if (!file_delete(path) || !file_delete(undo) || !file_delete(manifest)) {
        log_notice("the old checkpoint %s cannot be deleted: %s", path, strerror(errno));
        return;
    }
    log_result("h5concat: deleted the old checkpoint %s", path);
    AUTO_FREE char *folder = path_folder(path);
    if (strchr(spec->pattern, '/'))
        rmdir(folder);
}

uint64_t checkpoint_store_newest_count(const struct checkpoint_spec *spec)
{
    AUTO(checkpoint_list_free) checkpoint_list list = {0};
    checkpoint_store_list(spec, &list, &(struct error){0});
    vec_each (checkpoint, &list) {
        if (checkpoint->file_count && !checkpoint->is_partial)
            return checkpoint->file_count;
    }
    return 0;
}

/* As far as can be told without reading it all again. */
static bool looks_whole(const struct stored_checkpoint *checkpoint)
{
    AUTO_FREE char *undo = manifest_undo_path(checkpoint->path);
    struct file_id id;
    uint64_t fingerprint;
    return access(undo, F_OK) == 0 && file_id_read(checkpoint->path, &id) &&
           id.size == checkpoint->size &&
           fingerprint_of_path(checkpoint->path, id.size, &fingerprint) &&
           fingerprint == checkpoint->fingerprint;
}

void checkpoint_store_prune(const struct checkpoint_spec *spec, const char *sound, uint64_t keep)
{
    AUTO(checkpoint_list_free) checkpoint_list list = {0};
    struct error unused;
    checkpoint_store_list(spec, &list, &unused);
    const struct stored_checkpoint *newest = NULL;
    uint64_t kept = 1;
    vec_each (checkpoint, &list) {
        if (!newest) {
            newest = text_equal(checkpoint->path, sound) ? checkpoint : NULL;
            continue;
        }
        if (!checkpoint->file_count || checkpoint->written_ns > newest->written_ns ||
            !checkpoints_are_of_one_series(checkpoint, newest))
            continue;
        if (checkpoint->is_partial ||
            (kept >= keep && checkpoint->file_count == newest->file_count))
            delete_checkpoint(spec, checkpoint->path);
        else if (kept < keep)
            kept += looks_whole(checkpoint);
    }
}

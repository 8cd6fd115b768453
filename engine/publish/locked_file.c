#include "publish/locked_file.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "util/paths.h"
#include "util/text.h"
#include "verify/manifest_json.h"

struct locked_file locked_file_named(const char *output, uint64_t merge_id)
{
    AUTO_FREE char *suffix = text_format("%016" PRIx64 ".tmp", merge_id);
    AUTO_FREE char *undo_suffix = text_format("%016" PRIx64 ".tmp", merge_id + 1);
    return (struct locked_file){.output = xstrdup(output),
                                .temp_file = path_hidden(output, suffix),
                                .manifest = manifest_path(output),
                                .temp_manifest = manifest_temp_path(output),
                                .undo = manifest_undo_path(output),
                                .temp_undo = manifest_undo_temp_path(output),
                                .unfinished_undo = path_hidden(output, undo_suffix)};
}

void locked_file_free(struct locked_file *file)
{
    free(file->output);
    free(file->temp_file);
    free(file->manifest);
    free(file->temp_manifest);
    free(file->undo);
    free(file->temp_undo);
    free(file->unfinished_undo);
}

bool locked_file_cannot(const char *output, const char *verb, struct error *error)
{
    return fail(error, "%s cannot be %s: %s; %s, or choose another output", output, verb,
                strerror(errno), errno_advice(errno));
}

static bool check_output(struct locked_file *file, const struct options *options,
                         struct error *error)
{
    struct stat status;
    file->replaces = lstat(file->output, &status) == 0;
    if (!file->replaces && errno != ENOENT)
        return locked_file_cannot(file->output, "created", error);
    if (!file->replaces && file->is_update)
        return fail(error, "%s does not exist, so there is nothing to add to; leave out -a",
                    file->output);
    if (!file->replaces)
        return true;

    if (!S_ISREG(status.st_mode))
        return fail(error, "%s exists and is %s; choose another output", file->output,
                    S_ISDIR(status.st_mode) ? "a folder, whose name as an output must end in a /"
                    : S_ISLNK(status.st_mode)
                        ? "a link, which a merge would replace rather than follow"
                        : "no regular file");
    if (!options->force && !file->is_update)
        return fail(error, "%s exists; choose another output, %s", file->output,
                    options->rows.parts ? "or replace all parts with --force"
                                        : "replace it with --force, or add to it with -a");
    if (!file_stat_fresh(file->output, &file->replaced))
        return locked_file_cannot(file->output, "read", error);
    return true;
}

bool locked_file_delete_companions(const struct locked_file *file)
{
    return file_delete(file->temp_undo) && file_delete(file->temp_manifest);
}

bool locked_file_read_manifest(const char *path, struct manifest *manifest)
{
    AUTO_BUFFER struct buffer json = {0};
    if (!file_read_text(path, &json))
        return errno == ENOENT || errno == EILSEQ;
    struct error ignored;
    if (!manifest_decode(buffer_bytes(&json), path, manifest, &ignored))
        manifest_free(manifest);
    return true;
}

static bool is_manifest(const char *path)
{
    struct manifest manifest = {0};
    bool ok = manifest_read(path, &manifest);
    manifest_free(&manifest);
    return ok;
}

/* One that the manifest does not list may be all that can undo a merge that was moved away. */
static bool check_undo(struct locked_file *file, const struct options *options, struct error *error)
{
    struct stat status;
    if (lstat(file->undo, &status) != 0)
        return errno == ENOENT || !options->reversible ||
               locked_file_cannot(file->undo, "created", error);
    AUTO(manifest_free) struct manifest manifest = {0};
    file->replaces_undo = S_ISREG(status.st_mode) && manifest_read(file->manifest, &manifest) &&
                          manifest.undo.version;
    if (options->reversible && !file->replaces_undo && !(options->force && S_ISREG(status.st_mode)))
        return fail(error, "%s is where the undo file goes, and holds something else; move it away",
                    file->undo);
    return true;
}

bool locked_file_check(struct locked_file *file, const struct options *options, struct error *error)
{
    if (!check_output(file, options, error))
        return false;
    struct stat status;
    const char *catalogue = options->rows.boxes.file;
    if (file->replaces && catalogue && stat(catalogue, &status) == 0 &&
        file_id_same_file(file_id_of(&status), file_id_of(&file->replaced)))
        return fail(error,
                    "%s is the file of --boxes-from, and would be replaced; choose another output",
                    file->output);
    file->replaces_manifest = lstat(file->manifest, &status) == 0;
    if (!file->replaces_manifest && errno != ENOENT)
        return locked_file_cannot(file->output, "given a manifest", error);
    if (file->replaces_manifest &&
        (!S_ISREG(status.st_mode) || (!options->force && !is_manifest(file->manifest))))
        return fail(error, "%s is where the manifest goes, and holds something else; move it away",
                    file->manifest);
    return check_undo(file, options, error);
}

bool locked_file_check_unchanged(const struct locked_file *file, struct error *error)
{
    struct file_id now;
    if (!file->replaces)
        return true;
    if (!file_id_read(file->output, &now) || !file_id_same_file(now, file_id_of(&file->replaced)))
        return fail(error, "%s changed during the merge, and is left as it is; run the merge again",
                    file->output);
    return true;
}

#include "undo/undo_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "verify/manifest_json.h"

void undo_file_close(struct undo_file *file)
{
    if (!file->path)
        return;
    free(file->path);
    annex_reader_close(&file->reader);
    vec_each (model, &file->models)
        recipe_free(model);
    free(file->models.at);
}

bool undo_file_open(struct undo_file *file, const char *output, const struct manifest *manifest,
                    struct error *error)
{
    if (!manifest->undo.version)
        return fail(error,
                    "%s was merged without --reversible, so what the merge changed or left out is "
                    "not known; give that option to the merges that you may want to undo",
                    output);
    if (manifest->undo.version > UNDO_VERSION)
        return fail(error,
                    "%s has an undo file of format version %" PRIu64
                    ", and this h5concat reads %d; use a newer one",
                    output, manifest->undo.version, UNDO_VERSION);
    file->path = manifest_undo_path(output);
    file->reader.annex = manifest->undo;
    file->reader.fd = open_fresh(file->path, O_RDONLY | O_NONBLOCK);
    return file->reader.fd >= 0 ||
           fail(error, "%s: %s; keep it beside the merged file", file->path, strerror(errno));
}

bool undo_file_is_damaged(const struct undo_file *file, struct error *error)
{
    return fail(error, "%s is damaged, or is another merge's; restore it from a copy", file->path);
}

static bool cannot_read(const struct undo_file *file, struct error *error)
{
    if (errno == EBADMSG || errno == ENODATA)
        return undo_file_is_damaged(file, error);
    return fail(error, "%s cannot be read: %s; check its storage", file->path, strerror(errno));
}

bool undo_file_read_recipe(struct undo_file *file, const struct manifest_input *input,
                           struct recipe *recipe, struct error *error)
{
    return recipe_read(&file->reader, input->undo.recipe, &file->models, recipe) ||
           cannot_read(file, error);
}

bool undo_file_item(const struct undo_file *file, const struct recipe *recipe, size_t line,
                    struct item *item, struct error *error)
{
    return item_decode(&recipe->lines.at[line], item) || undo_file_is_damaged(file, error);
}

bool undo_file_read_kept(struct undo_file *file, const struct recipe *recipe, uint64_t index,
                         struct buffer *kept, struct error *error)
{
    if (index >= recipe->kept.count)
        return undo_file_is_damaged(file, error);
    uint64_t position = recipe->kept.at[index];
    return annex_read_frame(&file->reader, &position, kept) || cannot_read(file, error);
}

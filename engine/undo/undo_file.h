/* OUTPUT.undo, open for reading its recipes. */
#pragma once

#include "undo/item.h"
#include "verify/manifest.h"

/* Starts as zeros. */
struct undo_file {
    char *path;
    struct annex_reader reader;
    recipe_list models; /* one for each merge that has added inputs */
};
void undo_file_close(struct undo_file *file);

/* Fails, and says what it lacks, unless the manifest is of a reversible merge. */
bool undo_file_open(struct undo_file *file, const char *output, const struct manifest *manifest,
                    struct error *error);

/* It lasts no longer than the file. */
bool undo_file_read_recipe(struct undo_file *file, const struct manifest_input *input,
                           struct recipe *recipe, struct error *error);

bool undo_file_item(const struct undo_file *file, const struct recipe *recipe, size_t line,
                    struct item *item, struct error *error);
bool undo_file_read_kept(struct undo_file *file, const struct recipe *recipe, uint64_t index,
                         struct buffer *kept, struct error *error);

/* Returns false. */
bool undo_file_is_damaged(const struct undo_file *file, struct error *error);

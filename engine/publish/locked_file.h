/* One file that a merge writes: its names, and what stood under them when the lock was taken. */
#pragma once

#include "options/options.h"
#include "util/fs.h"
#include "verify/manifest.h"

struct locked_file {
    char *output, *temp_file;
    char *manifest, *temp_manifest;
    char *undo, *temp_undo; /* of --reversible; the second is its name once it is complete */
    char *unfinished_undo;
    bool is_update; /* the new file holds all the rows of the one that it replaces */

    /* On the root rank alone, from locked_file_check. */
    bool replaces, replaces_manifest;
    bool replaces_undo; /* which the manifest that is replaced lists */
    struct stat replaced;
    uint64_t size; /* likewise, from publish_prepare */
};
typedef VEC(struct locked_file) locked_file_list;

/* The temp file's name holds `merge_id`, so no two merges ever write to one file. */
struct locked_file locked_file_named(const char *output, uint64_t merge_id);
void locked_file_free(struct locked_file *file);

/* Notes what stands under the names, and fails if the options do not let the merge replace it. */
bool locked_file_check(struct locked_file *file, const struct options *options,
                       struct error *error);

/* Fails if the file to be replaced is no longer the one that was checked. */
bool locked_file_check_unchanged(const struct locked_file *file, struct error *error);

/* Deletes the complete undo file and the manifest that wait under hidden names, in that order. */
bool locked_file_delete_companions(const struct locked_file *file);

/* Leaves `manifest` empty if the file is absent or is no manifest. Fails, with errno, if unsure. */
bool locked_file_read_manifest(const char *path, struct manifest *manifest);

/* Fails with "OUTPUT cannot be `verb`", and the cause in errno. */
bool locked_file_cannot(const char *output, const char *verb, struct error *error);

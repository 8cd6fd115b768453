/* The files that stand under the names of a set of parts. */
#pragma once

#include "verify/manifest.h"

/* A part, or a manifest of one. */
struct part_file {
    uint32_t part;
    struct file_id id;
};
typedef VEC(struct part_file) part_file_list;

/* Lists those of the first `count` parts, and of any that follow without a gap. */
void part_set_list(const char *names, uint32_t count, part_file_list *list);

/* The one that is this file, under whatever name, or NULL. */
const struct part_file *part_set_find(const part_file_list *list, struct file_id id);

/* Whether the manifest there says that a merge wrote it as a part. */
bool part_set_has_part(const char *names, uint32_t part);

/* Gives a notice of files whose names continue those of `count` parts. */
void part_set_notice_surplus(const char *names, uint32_t count);

/*
 * Collective. If the file is a part, fails if one of the others is from another merge. Missing ones
 * get a notice. A set that is in `checked` is passed over, and any other is added.
 */
bool part_set_check(const char *path, const struct manifest_part *part, struct id_table *checked,
                    struct error *error);

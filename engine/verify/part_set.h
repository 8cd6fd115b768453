/* The files that stand under the names of a set of parts. Nothing here is collective. */
#ifndef H5CONCAT_IO_SIBLINGS_H
#define H5CONCAT_IO_SIBLINGS_H

#include "scan/file_search.h"
#include "verify/manifest.h"

/* A part, or a manifest of one. */
struct sibling {
    uint32_t part;
    uint64_t inode, size, modified_ns;
};
typedef VEC(struct sibling) sibling_list;

/* Lists those of the first `count` parts, and of any that follow without a gap. */
void siblings_list(const char *names, uint32_t count, sibling_list *list);

/* The one that is the file sighted, under whatever name, or NULL. */
const struct sibling *siblings_find(const sibling_list *list, const struct sighting *sighting);

/* Whether the manifest there says that a merge wrote it as a part. */
bool sibling_is_part(const char *names, uint32_t part);

/* Gives a notice of files whose names continue those of `count` parts. */
void siblings_notice_surplus(const char *names, uint32_t count);

/*
 * Fails if one of a part's siblings is from another merge. Missing ones get a notice. A set
 * that is in `checked` is passed over, and any other is added.
 */
bool siblings_check(const char *path, const struct manifest_part *part, struct intern *checked,
                    struct error *error);

#endif

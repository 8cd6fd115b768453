/* Under --stats, each part's manifest has the moments of its whole split, and so waits for those.
 */
#pragma once

#include "publish/output_lock.h"
#include "verify/manifest.h"

typedef VEC(struct manifest) manifest_list;
void manifest_list_free(manifest_list *list);

/*
 * Collective, in place of publish_prepare. It moves the manifest to `waiting` unless the part is
 * the last of its split, and then prepares them all.
 */
bool split_statistics_prepare(const struct output_lock *lock, const struct division *division,
                              uint32_t part, struct manifest *manifest, manifest_list *waiting,
                              struct error *error);

/*
 * The only stage that replaces an output or deletes an input. Whatever fails, either the complete
 * output stands under its name or every input still does; docs/safety.md gives the order of the
 * steps.
 */
#ifndef H5CONCAT_STAGE_PUBLISH_H
#define H5CONCAT_STAGE_PUBLISH_H

#include "merge_state.h"
#include "publish/output_lock.h"

/* Collective. Completes the manifest of a part that is written, and makes a draft of it. */
bool publish_prepare(const struct claim *claim, uint32_t part, const struct options *options,
                     struct manifest *manifest, struct error *error);

/* Collective. Gives all drafts their names, or none. */
bool publish_output(struct claim *claim, const struct options *options, struct error *error);

/* Collective. Deletes the inputs that the manifest marks, unless they have changed. */
bool publish_finish(struct claim *claim, const struct manifest *manifest, struct error *error);

#endif

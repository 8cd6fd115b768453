/*
 * The only stage that replaces an output or deletes an input. Whatever fails, either the complete
 * output stands under its name or every input still does; docs/safety.md gives the order of the
 * steps.
 */
#pragma once

#include "publish/output_lock.h"
#include "verify/manifest.h"

/* Collective. Completes the manifest of a part that is written, and makes a draft of it. */
bool publish_prepare(const struct output_lock *lock, uint32_t part, const struct options *options,
                     struct manifest *manifest, struct error *error);

/* Collective. Gives all drafts their names, or none. */
bool publish_output(struct output_lock *lock, const struct options *options, struct error *error);

/* Collective. Deletes the inputs that the manifest marks, unless they have changed. */
bool publish_finish(struct output_lock *lock, const struct manifest *manifest, struct error *error);

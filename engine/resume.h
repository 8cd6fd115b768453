/* The rerun of a command that published its output, but was killed before it had finished. */
#pragma once

#include "publish/output_lock.h"
#include "verify/manifest.h"

/*
 * Collective. Verifies what was published, and that the set brings no other inputs, so that
 * publish_finish may go on. Leaves in `manifest` that of the last part.
 */
bool resume_check(const struct options *options, const struct input_set *set,
                  const struct output_lock *lock, struct manifest *manifest, struct error *error);

/* --skip-damaged: a merge that meets a damaged input starts again without it. */
#pragma once

#include "comm/input_set.h"
#include "options/options.h"

/*
 * Collective, after a failure. Sets aside the input that `error` names, and those that the scan has
 * put in `damage`. False, with the error to report, if starting again cannot help.
 */
bool damaged_set_aside(struct input_set *set, const struct options *options, struct buffer *damage,
                       struct error *error);

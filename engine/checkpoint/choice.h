/* Which checkpoint a job goes on from. One process chooses for all, so that all tasks agree. */
#pragma once

#include "options/checkpoint_spec.h"
#include "options/options.h"

/*
 * Sets `*chosen` to the newest that is whole and passes verification, for the caller to free, or to
 * NULL if the job is to start afresh. It gives a notice for each that it passes over.
 *
 * It fails rather than let a job start afresh, and write over them, when all are damaged.
 */
bool checkpoint_choose(const struct options *options, const struct checkpoint_spec *spec,
                       char **chosen, struct error *error);

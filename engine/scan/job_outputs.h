/*
 * A job may merge several times: while it runs, when it ends, and again after a requeue. This tells
 * what those earlier merges have left under a set's name.
 */
#pragma once

#include "verify/manifest.h"

/* Collective. Finds the set published by this run, or gives it a name beside an earlier run's. */
void job_outputs_choose(const struct options *options, struct input_set *set);

/* How many of its files are listed. A restored one has its old name and time, but not its size. */
size_t job_outputs_count_listed(const struct input_set *set, const struct manifest *manifest);

/*
 * Checks that the set's files are still as the manifest of its output lists them. They then take
 * the place of its inputs, as the ones that are left to remove.
 */
bool job_outputs_check_inputs(const struct input_set *set, struct manifest *manifest,
                              struct error *error);

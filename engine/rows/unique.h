/*
 * The rule unique. A run that restarts from a checkpoint writes some records a second time, and
 * goes on from those. So each input keeps only the records that are earlier than all of the later
 * inputs'. That plugs into the layout as inputs that have fewer rows.
 */
#pragma once

#include "options/options.h"
#include "plan/plan.h"

/* Collective. Shortens the entries of each such time, and of all that runs along it. */
bool unique_shorten(const struct plan *plan, const struct options *options,
                    input_entry_list *input_entries, struct error *error);

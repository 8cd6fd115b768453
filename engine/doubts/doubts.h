/*
 * Appending rows is only a guess at what the data means. Each file here looks for one way in which
 * the inputs themselves speak against it, and offers the rule that would settle it. The merge goes
 * on as planned, unless --strict makes each doubt a fault. docs/rules.md lists them.
 *
 * A notice that cries wolf is soon ignored, so each asks for evidence in every input. And looking
 * must cost little, so the catalog rules out most datasets, and a few values most of the rest.
 */
#pragma once

#include "layout/layout.h"

/* Collective, after layout_merge_values. The doubts end up among the root rank's notices. */
bool doubts_find(const struct layout *layout, const input_entry_list *input_entries,
                 const struct options *options, struct error *error);

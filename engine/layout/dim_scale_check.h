/* Catches an axis that the merge would make longer or shorter than its dimension scale. */
#pragma once

#include "layout/layout.h"

/* After placement. `input_entries` are those of whole inputs, one input after another. */
void dim_scale_check(const struct layout *layout, const input_entry_list *input_entries);

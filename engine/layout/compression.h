/* Chooses between copying the inputs' chunks and encoding them again, and the filters for that. */
#pragma once

#include "layout/layout.h"

/* Whether the output should take these chunks and filters, given that they line up. */
bool compression_keeps_chunks(const struct layout *layout, const struct object_layout *object,
                              const struct object_info *info, bool is_earlier_output);

/* Sets the filters and the pipeline of an object that has its chunks. */
void compression_choose(struct layout *layout, struct object_layout *object);

/* Once that is done for all. */
void compression_warn_of_changes(struct layout *layout);

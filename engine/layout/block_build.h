/* Makes the blocks of one input. A few rules need a look at its values for that. */
#pragma once

#include "layout/layout.h"
#include "read/dataset_reader.h"

/* Appends the block that the input of `view` gives to `object`, if it gives one. */
bool block_build(const struct layout *layout, const struct object_layout *object,
                 const struct input_view *view, uint32_t input, struct reader *reader,
                 struct buffer *message, struct error *error);

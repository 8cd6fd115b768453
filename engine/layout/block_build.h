/* Makes the blocks of one input. A few rules need a look at its values for that. */
#ifndef H5CONCAT_IO_SURVEY_H
#define H5CONCAT_IO_SURVEY_H

#include "layout/block.h"
#include "read/dataset_reader.h"

/* Appends the block that the input of `view` gives to `target`, if it gives one. */
bool survey_block(const struct plan *plan, const struct target *target, const struct view *view,
                  uint32_t input, struct reader *reader, struct buffer *message,
                  struct error *error);

#endif

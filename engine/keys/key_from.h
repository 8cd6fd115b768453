/* --key-from: a column of the event table that repeats the one value of another dataset. */
#pragma once

#include "layout/task.h"
#include "read/dataset_reader.h"

bool key_from_fill(const struct plan *plan, struct reader *reader,
                   const struct object_layout *object, struct piece_data *data,
                   struct error *error);

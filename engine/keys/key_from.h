/* --key-from: a column of the event table that repeats the one value of another dataset. */
#pragma once

#include "layout/parcel.h"
#include "read/dataset_reader.h"

bool key_from_fill(const struct plan *plan, struct reader *reader, struct piece_data *data,
                   struct error *error);

/* --key-from: a column of the event table that repeats the one value of another dataset. */
#ifndef H5CONCAT_IO_LENDER_H
#define H5CONCAT_IO_LENDER_H

#include "layout/parcel.h"
#include "read/dataset_reader.h"

bool lender_fill(const struct plan *plan, struct reader *reader, struct parcel *parcel,
                 struct error *error);

#endif

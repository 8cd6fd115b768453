/* Reads a dataset of numbers as one series, in bounded memory, and tells how it runs. */
#pragma once

#include "read/dataset_reader.h"

struct series {
    long double first, last;
    uint64_t below;   /* how many values are below the mark */
    bool has_mark;    /* one equals it */
    bool ascends;     /* no value is below the one before; if not, the rest is unknown */
    bool has_repeats; /* some value equals the one before */
};

/* Whether it has one plain number in each row. */
bool info_is_series(const struct object_info *info);

/* Of the dataset that the reader has open, which must have rows. It stops where the series falls.
 */
bool series_read(struct reader *reader, const struct description *dataset, long double mark,
                 struct series *series, struct error *error);

/* Checks that a .seq dataset ascends, which readers that divide a group by events rely on. */
#pragma once

#include "read/dataset_reader.h"
#include "verify/manifest.h"

/* Starts as zeros. */
struct seq_order {
    uint64_t first_fall; /* the first row with a lower value than the one before it, or 0 */
    uint64_t skips;      /* whether it is anything but 0, 1, 2, ..., as an event table's is */
};

/* The size of each of `count` events. Every row of the .seq adds `row_bytes` to its event. */
struct event_bytes {
    uint64_t *bytes;
    uint64_t count, row_bytes;
};

/* Whether a dataset's name, type and row make it a .seq. */
bool seq_order_applies(const char *path, const char *type_name, int rank, const hsize_t *dims);

/* Reads it from the reader's first input. `event_bytes` may be NULL. */
bool seq_order_read(struct reader *reader, const char *path, struct seq_order *order,
                    const struct event_bytes *event_bytes, struct error *error);

/* Gives a notice if it is out of order, and returns whether it is in order. */
bool seq_order_report(const char *file, const char *path, const struct seq_order *order);

/* Collective. Reads and reports each .seq of a merged file. Disorder is no failure. */
bool seq_order_check(const char *path, const struct manifest *manifest, unsigned threads,
                     bool quiet, struct error *error);

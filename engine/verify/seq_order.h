/* Looks at a .seq in a finished file. Readers that divide a group by events need it in order. */
#ifndef H5CONCAT_IO_SEQUENCE_H
#define H5CONCAT_IO_SEQUENCE_H

#include "read/dataset_reader.h"

/* Starts as zeros. */
struct sequence {
    uint64_t first_fall; /* the first row with a lower value than the one before it, or 0 */
    uint64_t skips;      /* whether it is anything but 0, 1, 2, ..., as an event table's is */
};

/* Adds `row_bytes` to an event's weight for each of its rows. */
struct event_weights {
    uint64_t *bytes;
    uint64_t count, row_bytes;
};

/* Whether a dataset's name, type and row make it a .seq. */
bool is_sequence(const char *path, const char *type_name, int rank, const hsize_t *dims);

/* Reads it from the reader's first input. `weights` may be NULL. */
bool sequence_read(struct reader *reader, const char *path, struct sequence *sequence,
                   const struct event_weights *weights, struct error *error);

/* Gives a notice if it is out of order, and returns whether it is in order. */
bool sequence_report(const char *file, const char *path, const struct sequence *sequence);

#endif

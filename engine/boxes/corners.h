/* The corners of the boxes, which every rank has whole. */
#pragma once

#include "rows/column_scan.h"

/* Starts as zeros. */
struct corners {
    uint64_t count, axes;
    struct corner_array {
        struct buffer type, values; /* as the output has them */
        int rank;
    } arrays[2];
};
void corners_free(struct corners *corners);

/* Both are collective. The second leaves out the boxes that a filter drops. */
bool corners_read_file(struct corners *corners, const struct box_spec *spec, unsigned threads,
                       struct error *error);
bool corners_read_inputs(struct corners *corners, const struct row_inputs *row_inputs,
                         struct error *error);

/* Their numbers, box after box. To be freed. */
long double *corners_numbers(const struct corners *corners, int corner);

/* Fails, with the end of a sentence about it, unless each row has 1 to 3 numbers. */
bool corners_check_shape(struct bytes type, int rank, const hsize_t *dims, uint64_t *axes,
                         struct error *error);

/*
 * An input's array is kept, written again and checked a band at a time: a box of whole chunks. A
 * band's values are an array in the input's type, or packed if that has pointers.
 *
 * Its checksum is that of hdf5/checksum.h. An element that is taken counts at its position in the
 * output, so that the move's own sums will do, and one that is kept at its position in the input.
 */
#pragma once

#include "read/dataset_reader.h"
#include "undo/item.h"
#include "util/varint.h"

struct band_cursor {
    struct box box;

    struct box_cursor next;
    bool is_sparse;
    struct decoder gaps;
};

/*
 * The written chunks of a sparse array, or the bands that it was kept in, or else about `bytes`
 * each. `file_size` is the input's.
 */
struct band_cursor bands_of(const struct item *item, uint64_t bytes, uint64_t file_size);
bool band_next(struct band_cursor *cursor);

#define for_each_band(cursor, item, bytes, file_size)                                              \
    for (struct band_cursor cursor = bands_of(item, bytes, file_size); band_next(&(cursor));)

/* Appends the `gaps` of an array that has these chunks. */
void bands_put_gaps(const struct item *item, const chunk_starts *written, struct buffer *gaps);

/* Its fill value, spelt out if it is the default. It may point into `scratch`. */
struct bytes item_fill(const struct item *item, struct buffer *scratch);

/* The part of a band that is taken. False if none is. */
bool band_taken(const struct item *item, const struct box *band, struct box *part);
bool band_has_kept(const struct item *item, const struct box *band);

/* Where the output has a box that is taken. */
struct box band_in_output(const struct item *item, const struct box *part);

/* Replaces `values` by a box of the reader's dataset, at once. */
bool band_read(struct reader *reader, const struct box *box, struct bytes type,
               struct buffer *values, struct error *error);

/* Turns values of the output into those of the input. False if they do not fit its type. */
bool band_revert(const struct item *item, const struct box *part, struct buffer *values);

/* `part` of a band of a fixed size, or all of any. It may point into `scratch`. */
struct bytes band_part(const struct item *item, const struct box *band, struct bytes values,
                       const struct box *part, struct buffer *scratch);

/* Appends what is not taken. The second puts that back, and is false if its size is wrong. */
void band_cut_kept(const struct item *item, const struct box *band, struct bytes values,
                   struct buffer *kept);
bool band_paste_kept(const struct item *item, const struct box *band, struct bytes kept,
                     struct buffer *values);

uint64_t band_sum_taken(const struct item *item, const struct box *band, struct bytes values);
uint64_t band_sum_kept(const struct item *item, const struct box *band, struct bytes values);

/* What an array with this sum adds to its input's checksum. */
uint64_t item_weigh(const struct item *item, uint64_t sum);

/* Reads a whole array for its sum. */
struct item_summing {
    struct reader *reader; /* of one file */
    bool is_output;        /* rather than the input; then all must be taken, unchanged */
    bool is_of_chunks;
    uint64_t band_bytes, file_size;
};
bool item_sum(const struct item *item, const struct item_summing *how, uint64_t *sum,
              struct error *error);

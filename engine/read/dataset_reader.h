/*
 * Reads boxes of the inputs' datasets. Where it can, it only has the format locate the stored
 * bytes, and leaves reading and decoding them to reader_finish, which uses all threads.
 */
#pragma once

#include "codec/filters.h"
#include "hdf5/vfd.h"
#include "read/conversion.h"
#include "read/input_file.h"
#include "read/read_queue.h"

struct reader;

/* `rules` is NULL unless per-rank moves objects. `conversions` may be NULL too. */
struct reader *reader_new(const struct input_set *set, const struct rule_set *rules,
                          const struct conversions *conversions, unsigned threads);

/* A reader whose only input, number 0, is `file`. */
struct reader *reader_for_file(const struct input *file, unsigned threads);
void reader_free(struct reader *reader);

/* For one that reads bands of rows of this size; see chunk_shelf.h. `folder` may be NULL. */
void reader_shelve(struct reader *reader, const char *folder, uint64_t band_bytes);

/* Makes this the dataset that the calls below work on. Returns NULL on failure. */
const struct description *reader_open(struct reader *reader, uint32_t input, const char *path,
                                      struct error *error);

/*
 * The same for an input that is not yet scanned. A dataset that cannot be opened is no failure, and
 * `*found` is NULL. One that has a `problem` must not be read.
 */
bool reader_probe(struct reader *reader, uint32_t input, const char *path, bool allow_unclosed,
                  const struct description **found, struct error *error);

/* How much of its file the dataset's values take. */
uint64_t reader_stored_bytes(struct reader *reader);

/* Fills `values` with a box, in a type of fixed size, by the time that reader_finish returns. */
bool reader_read(struct reader *reader, const struct box *box, struct bytes type, void *values,
                 struct error *error);

/* The same at once: it finishes all pending reads. */
bool reader_read_now(struct reader *reader, const struct box *box, struct bytes type, void *values,
                     struct error *error);

/* Appends the packed values of a box, in any type: by the time that reader_finish returns, or at
 * once. */
bool reader_read_packed_later(struct reader *reader, const struct box *box, struct bytes type,
                              struct buffer *packed, struct error *error);
bool reader_read_packed(struct reader *reader, const struct box *box, struct bytes type,
                        struct buffer *packed, struct error *error);

/* The same, but by the fast route where it can. Packed, padding cannot make equal values differ. */
bool reader_read_values(struct reader *reader, const struct box *box, struct bytes type,
                        struct buffer *packed, struct error *error);

/* Finds the chunk that starts there. False if it has to be read like any box. */
bool reader_locate(struct reader *reader, const hsize_t *start, struct stored_chunk *chunk);

/* Fills `stored` with the bytes of that chunk, by the time that reader_finish returns. */
void reader_read_stored(struct reader *reader, const struct stored_chunk *chunk, void *stored);

/* The same, and shows it to the witness. All the dataset's filters must be built in. */
void reader_read_witnessed(struct reader *reader, const hsize_t *start,
                           const struct stored_chunk *chunk, void *stored,
                           struct chunk_witness *witness);

/*
 * Lists the chunks that were written, and gives the element that all others read as. False, which
 * is no failure, if all were written or that cannot be told.
 */
bool reader_list_sparse(struct reader *reader, struct bytes type, chunk_starts *starts,
                        void *unwritten);

/* After a failure, call it too: pending reads are then forgotten. */
bool reader_finish(struct reader *reader, bool ok, struct error *error);

/* The state of reader_for_each_box. */
struct box_cursor {
    struct box box;
    uint64_t index; /* of `box`, from 0 */

    struct box all;
    hsize_t shape[MAX_RANK];
};
struct box_cursor reader_first_box(const struct reader *reader, const struct box *all,
                                   uint64_t bytes);
bool box_cursor_find(struct box_cursor *cursor);

/* The shape of its boxes, for a dataset whose dims include the rows. */
void reader_choose_shape(const struct object_info *info, uint64_t file_size, uint64_t bytes,
                         hsize_t *shape);

/*
 * Goes through the box `all` of the open dataset in row-major order. Each cursor.box is about
 * `bytes` of whole chunks, and at least one, so that no chunk is decoded twice.
 */
#define reader_for_each_box(cursor, reader, all, bytes)                                            \
    for (struct box_cursor cursor = reader_first_box(reader, all, bytes);                          \
         box_cursor_find(&(cursor)); (cursor).index++)

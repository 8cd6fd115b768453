/*
 * Reads that are put off, so that many can be done at once on all threads. They go to the file's
 * descriptor and through our own codec, since HDF5 works on one thread.
 */
#pragma once

#include "read/input_format.h"

struct read_queue;

struct read_queue *read_queue_new(unsigned threads);
void read_queue_free(struct read_queue *queue);

/* Lets it use a chunk_shelf. The folder must outlast the queue. */
void read_queue_shelve(struct read_queue *queue, const char *folder, uint64_t band_bytes);

enum read_queue_result {
    READ_QUEUED,
    READ_DECLINED, /* some of the values are where only the format can read them */
    READ_FAILED,   /* the queue was full, and one of its reads failed */
};

/* Asks for a box in the dataset's own type. The file must stay open until the queue is finished. */
enum read_queue_result read_queue_add_box(struct read_queue *queue, struct input_dataset *dataset,
                                          const struct box *box, void *values, struct error *error);

/* The same for a type with pointers. The packed values are appended. */
enum read_queue_result read_queue_add_packed(struct read_queue *queue,
                                             struct input_dataset *dataset, const struct box *box,
                                             struct buffer *packed, struct error *error);

/* Asks for a chunk as it is stored. */
void read_queue_add_stored(struct read_queue *queue, const struct input_dataset *dataset,
                           const struct stored_chunk *chunk, void *stored);

/* Is shown a chunk, on any thread, as it is stored and as it decodes. */
struct chunk_witness {
    void (*see)(struct chunk_witness *self, struct bytes stored, const unsigned char *values);
};

/* The same for the chunk at `start`, whose filters are all built in, and decodes it as well. */
void read_queue_add_witnessed(struct read_queue *queue, const struct input_dataset *dataset,
                              const hsize_t *start, const struct stored_chunk *chunk, void *stored,
                              struct chunk_witness *witness);

/* Does all the reads if `ok`, and forgets them in any case. */
bool read_queue_finish(struct read_queue *queue, bool ok, struct error *error);

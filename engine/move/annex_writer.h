/*
 * Writes an annex (verify/annex.h) from all ranks. Each gathers frames, and at a flush all learn
 * how much the others have, and so where their own go.
 *
 * A rank flushes whenever it must, and one that has finished keeps flushing until all have. So
 * between annex_writer_attach and annex_writer_finish, no other collective call may be made.
 */
#pragma once

#include "util/memory.h"
#include "verify/annex.h"

/* Starts as zeros. */
struct annex_writer {
    struct annex annex; /* complete after annex_writer_finish */
    int fd;
    uint64_t most_pending; /* in bytes; 0 until it is attached */
    int failure;           /* the errno of this rank's first */

    struct codec codec;
    struct buffer pending;
    VEC(uint64_t) positions; /* by frame; from `first_pending` on, within `pending` */
    size_t first_pending;
    uint64_t own_checksum;
};
void annex_writer_free(struct annex_writer *writer);

/* Returns the frame's number on this rank. The last two are as for annex_encode_frame. */
size_t annex_writer_add(struct annex_writer *writer, struct bytes contents, size_t element_size);

/* Collective. The bytes that all ranks have added, and not yet flushed. */
uint64_t annex_writer_pending(const struct annex_writer *writer);

/* New frames follow those of `annex`, which are in the file already. */
void annex_writer_attach(struct annex_writer *writer, int fd, struct annex annex,
                         uint64_t most_pending);

/* Where a frame lies. It flushes, if that is not yet known. */
uint64_t annex_writer_position(struct annex_writer *writer, size_t frame);

/* Collective. More frames may follow, and then another call. A failure leaves errno. */
bool annex_writer_finish(struct annex_writer *writer);

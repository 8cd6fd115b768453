/*
 * Writes object headers of version 1 and the superblock of version 0, which HDF5 writes unless it
 * is asked for a later format. See the specification, II.A and IV.A.
 */
#pragma once

#include "format/earliest_btree.h"
#include "format/messages.h"

enum {
    EARLIEST_SUPERBLOCK_BYTES = 96
};

/* Starts as zeros, and can be used again. */
struct earliest_header {
    struct buffer messages;
    uint32_t count;
    struct buffer body; /* of the message at hand */
};
void earliest_header_free(struct earliest_header *header);

/* An empty body adds nothing. */
void earliest_add_message(struct earliest_header *header, enum message_type type,
                          struct bytes body);

/* The rank of a null dataspace is -1. */
void earliest_add_dataspace(struct earliest_header *header, int rank, const hsize_t *dims,
                            const hsize_t *max_dims);

void earliest_add_contiguous(struct earliest_header *header, haddr_t address, uint64_t size);
void earliest_add_chunked(struct earliest_header *header, const struct chunk_grid *grid,
                          haddr_t index);
void earliest_add_symbol_table(struct earliest_header *header, const struct symbol *group);

/* `type` is the body of a datatype message. The shapes are as for a dataspace. */
void earliest_add_attribute(struct earliest_header *header, const char *name, struct bytes type,
                            int rank, const hsize_t *dims, const hsize_t *max_dims,
                            struct bytes values);

/* Appends the header, and makes it ready for another. */
void earliest_header_finish(struct earliest_header *header, struct buffer *to);

/* `base` is the size of the user block, and `end` that of the whole file. */
void put_earliest_superblock(struct buffer *to, uint64_t base, uint64_t end,
                             const struct symbol *root);

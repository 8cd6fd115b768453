/* Writes object headers of version 2, message by message. See the specification, IV.A. */
#pragma once

#include "format/chunk_index.h"
#include "format/messages.h"

enum {
    MAX_MESSAGE_BYTES = UINT16_MAX,
    SUPERBLOCK_BYTES = 48,
    USUAL_LEAST_IN_HEAP = 6, /* HDF5 moves fewer links or attributes back into the header */
};

/* Starts as zeros, and can be used again. */
struct header_writer {
    struct buffer messages;
    uint32_t attribute_order; /* H5P_CRT_ORDER_*; set it before the first message */
    uint32_t attributes;
    size_t body; /* where that of the last message starts */
};

unsigned message_flags_for(enum message_type type);

/* Returns the buffer to which its body is appended, until the next call. */
struct buffer *header_start_message(struct header_writer *writer, enum message_type type);

/* `unlimited` has a bit for each such axis. The rank of a null dataspace is -1. */
void put_dataspace(struct buffer *to, int rank, const hsize_t *dims, uint32_t unlimited);

/* The bodies of layout messages. `place` has the address of the index, or the only chunk. */
void put_contiguous_layout(struct buffer *to, haddr_t address, uint64_t size);
void put_chunked_layout(struct buffer *to, const struct chunk_index *index, const hsize_t *chunk,
                        size_t element_size, const struct stored_chunk *place);

/* `type` and `space` are the bodies of such messages. */
void header_add_attribute(struct header_writer *writer, const char *name, bool is_utf8,
                          struct bytes type, struct bytes space, struct bytes values);

/* Appends the header, and makes the writer ready for another. */
void header_finish(struct header_writer *writer, struct buffer *to);

/* `base` is the size of the user block, and `end` that of the whole file. */
void put_superblock(struct buffer *to, uint64_t base, uint64_t end, haddr_t root);

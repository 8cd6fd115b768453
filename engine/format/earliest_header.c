#include "format/earliest_header.h"

#include <assert.h>

#include "format/fields.h"
#include "format/header_writer.h"
#include "util/h5_magic.h"

enum {
    LAYOUT_VERSION = 3
};

void earliest_header_free(struct earliest_header *header)
{
    buffer_free(&header->messages);
    buffer_free(&header->body);
}

void earliest_add_message(struct earliest_header *header, enum message_type type, struct bytes body)
{
    uint64_t size = round_up(body.size, EARLIEST_ALIGNMENT);
    assert(size <= MAX_MESSAGE_BYTES);
    if (!size)
        return;
    put_field(&header->messages, 2, type);
    put_field(&header->messages, 2, size);
    put_field(&header->messages, 4, message_flags_for(type));
    put_aligned(&header->messages, body);
    header->count++;
}

static void add_body(struct earliest_header *header, enum message_type type)
{
    earliest_add_message(header, type, buffer_bytes(&header->body));
    header->body.size = 0;
}

static void put_earliest_dataspace(struct buffer *to, int rank, const hsize_t *dims,
                                   const hsize_t *max_dims)
{
    if (rank < 0) { /* which only version 2 can say */
        put_dataspace(to, rank, NULL, 0);
        return;
    }
    put_field(to, 1, 1); /* the version */
    put_field(to, 1, (uint64_t)rank);
    put_field(to, 1, rank ? SPACE_HAS_MAX_DIMS : 0);
    put_zeros(to, 5);
    for (int axis = 0; axis < rank; axis++)
        put_field(to, ADDRESS_BYTES, dims[axis]);
    for (int axis = 0; axis < rank; axis++)
        put_field(to, ADDRESS_BYTES, max_dims[axis]);
}

void earliest_add_dataspace(struct earliest_header *header, int rank, const hsize_t *dims,
                            const hsize_t *max_dims)
{
    put_earliest_dataspace(&header->body, rank, dims, max_dims);
    add_body(header, MESSAGE_DATASPACE);
}

void earliest_add_contiguous(struct earliest_header *header, haddr_t address, uint64_t size)
{
    put_field(&header->body, 1, LAYOUT_VERSION);
    put_field(&header->body, 1, H5D_CONTIGUOUS);
    put_field(&header->body, ADDRESS_BYTES, address);
    put_field(&header->body, ADDRESS_BYTES, size);
    add_body(header, MESSAGE_LAYOUT);
}

void earliest_add_chunked(struct earliest_header *header, const struct chunk_grid *grid,
                          haddr_t index)
{
    put_field(&header->body, 1, LAYOUT_VERSION);
    put_field(&header->body, 1, H5D_CHUNKED);
    put_field(&header->body, 1, (uint64_t)grid->rank + 1);
    put_field(&header->body, ADDRESS_BYTES, index);
    for (int axis = 0; axis < grid->rank; axis++)
        put_field(&header->body, 4, grid->chunk[axis]);
    put_field(&header->body, 4, grid->element_size);
    add_body(header, MESSAGE_LAYOUT);
}

void earliest_add_symbol_table(struct earliest_header *header, const struct symbol *group)
{
    put_field(&header->body, ADDRESS_BYTES, group->tree);
    put_field(&header->body, ADDRESS_BYTES, group->heap);
    add_body(header, MESSAGE_SYMBOL_TABLE);
}

void earliest_add_attribute(struct earliest_header *header, const char *name, struct bytes type,
                            int rank, const hsize_t *dims, const hsize_t *max_dims,
                            struct bytes values)
{
    AUTO_BUFFER struct buffer space = {0};
    put_earliest_dataspace(&space, rank, dims, max_dims);
    const struct bytes parts[] = {bytes_of(name, strlen(name) + 1), type, buffer_bytes(&space)};
    put_field(&header->body, 2, 1); /* the version */
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        put_field(&header->body, 2, parts[i].size);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        put_aligned(&header->body, parts[i]);
    buffer_append(&header->body, values.data, values.size);
    add_body(header, MESSAGE_ATTRIBUTE);
}

void earliest_header_finish(struct earliest_header *header, struct buffer *to)
{
    assert(header->count <= UINT16_MAX);
    put_field(to, 2, 1); /* the version */
    put_field(to, 2, header->count);
    put_field(to, 4, 1); /* how many links lead to it */
    put_field(to, 4, header->messages.size);
    put_zeros(to, 4);
    buffer_append(to, header->messages.data, header->messages.size);
    header->messages.size = header->count = 0;
}

void put_earliest_superblock(struct buffer *to, uint64_t base, uint64_t end,
                             const struct symbol *root)
{
    buffer_append(to, HDF5_MAGIC, strlen(HDF5_MAGIC));
    put_zeros(to, 5); /* the versions of this and of other parts */
    put_field(to, 1, ADDRESS_BYTES);
    put_field(to, 1, ADDRESS_BYTES); /* of a length */
    put_zeros(to, 1);
    put_field(to, 2, MOST_SYMBOLS / 2);
    put_field(to, 2, MOST_GROUP_CHILDREN / 2);
    put_field(to, 4, 0); /* nobody has it open */
    put_field(to, ADDRESS_BYTES, base);
    put_field(to, ADDRESS_BYTES, HADDR_UNDEF); /* no list of free space */
    put_field(to, ADDRESS_BYTES, end);
    put_field(to, ADDRESS_BYTES, HADDR_UNDEF); /* nothing for a driver */
    put_symbol(to, 0, root);
}

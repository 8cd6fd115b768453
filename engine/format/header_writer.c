#include "format/header_writer.h"

#include <assert.h>

#include "format/fields.h"
#include "util/h5_magic.h"

enum {
    USUAL_LISTED_ATTRIBUTES = 8, /* HDF5 moves more to a heap, unless the header says otherwise */
};

static size_t message_head_bytes(const struct header_writer *writer)
{
    return writer->attribute_order & H5P_CRT_ORDER_TRACKED ? 6 : 4;
}

static void end_message(struct header_writer *writer)
{
    if (!writer->body)
        return;
    size_t size = writer->messages.size - writer->body;
    assert(size <= MAX_MESSAGE_BYTES);
    store_field(writer->messages.data + writer->body - message_head_bytes(writer) + 1, 2, size);
}

unsigned message_flags_for(enum message_type type)
{
    bool is_constant = type == MESSAGE_DATATYPE || type == MESSAGE_FILL_VALUE ||
                       type == MESSAGE_FILTERS || type == MESSAGE_GROUP_INFO;
    return is_constant ? MESSAGE_IS_CONSTANT : 0;
}

struct buffer *header_start_message(struct header_writer *writer, enum message_type type)
{
    struct buffer *to = &writer->messages;
    end_message(writer);
    put_field(to, 1, type);
    put_field(to, 2, 0);
    put_field(to, 1, message_flags_for(type));
    put_field(to, message_head_bytes(writer) - 4,
              type == MESSAGE_ATTRIBUTE ? writer->attributes : 0);
    writer->body = to->size;
    return to;
}

void put_dataspace(struct buffer *to, int rank, const hsize_t *dims, uint32_t unlimited)
{
    put_field(to, 1, 2);
    put_field(to, 1, rank > 0 ? (uint64_t)rank : 0);
    put_field(to, 1, rank > 0 ? SPACE_HAS_MAX_DIMS : 0);
    put_field(to, 1, rank > 0 ? SPACE_SIMPLE : rank ? SPACE_NULL : SPACE_SCALAR);
    for (int axis = 0; axis < rank; axis++)
        put_field(to, ADDRESS_BYTES, dims[axis]);
    for (int axis = 0; axis < rank; axis++)
        put_field(to, ADDRESS_BYTES, unlimited >> axis & 1 ? H5S_UNLIMITED : dims[axis]);
}

void put_contiguous_layout(struct buffer *to, haddr_t address, uint64_t size)
{
    put_field(to, 1, 4);
    put_field(to, 1, H5D_CONTIGUOUS);
    put_field(to, ADDRESS_BYTES, address);
    put_field(to, ADDRESS_BYTES, size);
}

void put_chunked_layout(struct buffer *to, const struct chunk_index *index, const hsize_t *chunk,
                        size_t element_size, const struct stored_chunk *place)
{
    const struct index_class *class = chunk_index_class(index);
    bool has_size = !class && index->size_width;
    size_t width = field_size_for(element_size);
    for (int axis = 0; axis < index->rank; axis++)
        width = max_u64(width, field_size_for(chunk[axis]));
    put_field(to, 1, 4);
    put_field(to, 1, H5D_CHUNKED);
    put_field(to, 1, has_size ? ONLY_CHUNK_IS_FILTERED : 0);
    put_field(to, 1, (uint64_t)index->rank + 1);
    put_field(to, 1, width);
    for (int axis = 0; axis < index->rank; axis++)
        put_field(to, width, chunk[axis]);
    put_field(to, width, element_size);
    put_field(to, 1, index->kind);
    if (class)
        buffer_append(to, class->parameters.data, class->parameters.size);
    if (has_size) {
        put_field(to, ADDRESS_BYTES, place->size);
        put_field(to, 4, place->filter_mask);
    }
    put_field(to, ADDRESS_BYTES, place->address);
}

void header_add_attribute(struct header_writer *writer, const char *name, bool is_utf8,
                          struct bytes type, struct bytes space, struct bytes values)
{
    struct buffer *to = header_start_message(writer, MESSAGE_ATTRIBUTE);
    const struct bytes parts[] = {bytes_of(name, strlen(name) + 1), type, space, values};
    put_field(to, 2, 3); /* the version, and no flags */
    for (size_t i = 0; i < 3; i++)
        put_field(to, 2, parts[i].size);
    put_field(to, 1, is_utf8 ? H5T_CSET_UTF8 : H5T_CSET_ASCII);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        buffer_append(to, parts[i].data, parts[i].size);
    writer->attributes++;
}

/* Without it, HDF5 sees no attributes. */
static void add_attribute_info(struct header_writer *writer)
{
    uint32_t order = writer->attribute_order;
    struct buffer *to = header_start_message(writer, MESSAGE_ATTRIBUTE_INFO);
    put_field(to, 1, 0);
    put_field(to, 1, order);
    put_field(to, order & H5P_CRT_ORDER_TRACKED ? 2 : 0, writer->attributes);
    for (int left = order & H5P_CRT_ORDER_INDEXED ? 3 : 2; left; left--) /* no heap, and no trees */
        put_field(to, ADDRESS_BYTES, HADDR_UNDEF);
}

void header_finish(struct header_writer *writer, struct buffer *to)
{
    if (writer->attributes)
        add_attribute_info(writer);
    end_message(writer);
    size_t start = to->size, size = writer->messages.size;
    unsigned width_bits = size > UINT16_MAX ? 2 : size > UINT8_MAX;
    bool has_limits = writer->attributes > USUAL_LISTED_ATTRIBUTES;
    buffer_append(to, "OHDR\2", 5);
    put_field(to, 1,
              width_bits | writer->attribute_order << HEADER_ORDER_SHIFT |
                  (has_limits ? HEADER_HAS_LIMITS : 0));
    if (has_limits) {
        put_field(to, 2, writer->attributes);
        put_field(to, 2, USUAL_LEAST_IN_HEAP);
    }
    put_field(to, (size_t)1 << width_bits, size);
    buffer_append(to, writer->messages.data, size);
    put_checksum(to, start);
    *writer = (struct header_writer){.messages = writer->messages};
    writer->messages.size = 0;
}

void put_superblock(struct buffer *to, uint64_t base, uint64_t end, haddr_t root)
{
    size_t start = to->size;
    buffer_append(to, HDF5_MAGIC, strlen(HDF5_MAGIC));
    put_field(to, 1, 3);
    put_field(to, 1, ADDRESS_BYTES);
    put_field(to, 1, ADDRESS_BYTES);
    put_field(to, 1, 0); /* nobody has it open */
    put_field(to, ADDRESS_BYTES, base);
    put_field(to, ADDRESS_BYTES, HADDR_UNDEF); /* no extension */
    put_field(to, ADDRESS_BYTES, end);
    put_field(to, ADDRESS_BYTES, root);
    put_checksum(to, start);
}

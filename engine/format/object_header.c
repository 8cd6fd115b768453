#include "format/object_header.h"

#include "format/fields.h"

enum {
    TYPE_SIZE_AT = 4
};

static bool read_dataspace(struct object_header *header, struct bytes body)
{
    struct decoder decoder = {.rest = body};
    uint64_t version = take_field(&decoder, 1), rank = take_field(&decoder, 1);
    uint64_t flags = take_field(&decoder, 1), type = take_field(&decoder, 1);
    if (version == 1) {
        type = rank ? SPACE_SIMPLE : SPACE_SCALAR;
        take_bytes(&decoder, 4);
    }
    if (version < 1 || version > 2 || rank > MAX_RANK || flags > SPACE_HAS_MAX_DIMS ||
        type > SPACE_NULL || (type == SPACE_SIMPLE) != (rank > 0))
        return false;
    header->rank = type == SPACE_NULL ? -1 : (int)rank;
    for (size_t axis = 0; axis < rank; axis++)
        header->max_dims[axis] = header->dims[axis] = take_field(&decoder, ADDRESS_BYTES);
    for (size_t axis = 0; flags && axis < rank; axis++)
        header->max_dims[axis] = take_field(&decoder, ADDRESS_BYTES);
    return !decoder.is_broken;
}

static uint64_t size_of_type(struct bytes datatype)
{
    struct decoder decoder = {.rest = datatype};
    take_bytes(&decoder, TYPE_SIZE_AT);
    return take_field(&decoder, 4);
}

static bool read_attribute(struct object_header *header, const struct message *message)
{
    struct decoder decoder = {.rest = message_body(&header->messages, message)};
    uint64_t version = take_field(&decoder, 1), is_shared = take_field(&decoder, 1);
    uint64_t name_size = take_field(&decoder, 2), type_size = take_field(&decoder, 2);
    uint64_t space_size = take_field(&decoder, 2), alignment = version == 1 ? 8 : 1;
    uint64_t charset = version == 3 ? take_field(&decoder, 1) : H5T_CSET_ASCII;
    struct bytes name = take_bytes(&decoder, round_up(name_size, alignment));
    struct bytes key =
        take_bytes(&decoder, round_up(type_size, alignment) + round_up(space_size, alignment));
    if (decoder.is_broken || version < 1 || version > 3 || name_size < 2 ||
        strnlen((const char *)name.data, name_size) != name_size - 1)
        return false;
    bool is_tracked = header->messages.attribute_order & H5P_CRT_ORDER_TRACKED;
    vec_append(&header->attributes,
               (struct stored_attribute){.name = (const char *)name.data,
                                         .order = is_tracked ? message->order
                                                             : (uint32_t)header->attributes.count,
                                         .name_is_utf8 = charset == H5T_CSET_UTF8,
                                         .key = is_shared ? (struct bytes){0} : key,
                                         .element_size = size_of_type(key),
                                         .values = decoder.rest});
    return true;
}

/* Link info and attribute info differ in the width of a counter. */
static bool read_info(struct bytes body, size_t counter_size, uint32_t *order, bool *is_listed)
{
    struct decoder decoder = {.rest = body};
    uint64_t version = take_field(&decoder, 1), flags = take_field(&decoder, 1);
    take_bytes(&decoder, flags & H5P_CRT_ORDER_TRACKED ? counter_size : 0);
    *is_listed = take_field(&decoder, ADDRESS_BYTES) == HADDR_UNDEF;
    *order = (uint32_t)flags;
    return !decoder.is_broken && version == 0 && flags <= ANY_ORDER;
}

static void add_to_key(struct object_header *header, enum message_type type, struct bytes bytes)
{
    put_field(&header->key, 4, bytes.size << 8 | type);
    buffer_append(&header->key, bytes.data, bytes.size);
}

/* False for a message that HDF5 must look at. */
static bool read_message(struct object_header *header, const struct message *message)
{
    struct bytes body = message_body(&header->messages, message);
    size_t place_start = header->storage.place_start;
    size_t place_end = place_start + header->storage.place_size;
    switch (message->type) {
    case MESSAGE_DATASPACE:
        return read_dataspace(header, body);
    case MESSAGE_DATATYPE:
        header->element_size = size_of_type(body);
        add_to_key(header, message->type, body);
        return true;
    case MESSAGE_OLD_FILL_VALUE:
    case MESSAGE_FILL_VALUE:
    case MESSAGE_FILTERS:
        add_to_key(header, message->type, body);
        return true;
    case MESSAGE_LAYOUT:
        add_to_key(header, message->type, bytes_of(body.data, place_start));
        add_to_key(header, message->type, bytes_of(body.data + place_end, body.size - place_end));
        return header->storage.layout != H5D_LAYOUT_ERROR;
    case MESSAGE_ATTRIBUTE:
        return read_attribute(header, message);
    case MESSAGE_ATTRIBUTE_INFO:
        return read_info(body, 2, &(uint32_t){0}, &header->lists_attributes);
    case MESSAGE_LINK_INFO:
        return read_info(body, 8, &header->link_order, &header->lists_links);
    case MESSAGE_LINK:
    case MESSAGE_GROUP_INFO:
    case MESSAGE_SYMBOL_TABLE:
    case MESSAGE_MODIFICATION_TIME:
    case MESSAGE_REFERENCE_COUNT:
        return true;
    default:
        return false;
    }
}

#define BIT(type) (UINT32_C(1) << MESSAGE_##type)

static enum header_kind read_messages(struct object_header *header)
{
    const uint32_t repeats = BIT(ATTRIBUTE) | BIT(LINK);
    const uint32_t of_datasets = BIT(DATASPACE) | BIT(DATATYPE) | BIT(LAYOUT);
    const uint32_t of_groups = BIT(SYMBOL_TABLE) | BIT(LINK_INFO) | BIT(GROUP_INFO);
    uint32_t seen = 0;
    vec_each (message, &header->messages.all) {
        uint32_t bit = message->type < 32 ? UINT32_C(1) << message->type : 0;
        if (!message->is_plain || seen & bit & ~repeats || !read_message(header, message))
            return HEADER_UNKNOWN;
        seen |= bit;
    }
    seen &= of_datasets | of_groups;
    if (seen == BIT(SYMBOL_TABLE) || seen == (BIT(LINK_INFO) | BIT(GROUP_INFO)))
        return HEADER_GROUP;
    return seen == of_datasets ? HEADER_DATASET : HEADER_UNKNOWN;
}

void object_header_read(struct object_header *header, struct vfd_file *file, haddr_t address)
{
    struct messages *messages = &header->messages;
    messages_read(messages, file, address);
    const struct message *layout = messages_find(messages, MESSAGE_LAYOUT);
    header->storage = storage_parse(layout && layout->is_plain ? message_body(messages, layout)
                                                               : (struct bytes){0});
    header->key.size = header->attributes.count = header->link_order = 0;
    header->lists_attributes = true;
    header->lists_links = false;
    header->kind = read_messages(header);
    header->lists_attributes &= header->kind != HEADER_UNKNOWN;
    if (header->kind != HEADER_DATASET) {
        header->key.size = 0;
        return;
    }
    put_field(&header->key, 1, (uint8_t)header->rank);
    put_field(&header->key, 1, messages->attribute_order);
}

void object_header_free(struct object_header *header)
{
    messages_free(&header->messages);
    buffer_free(&header->key);
    free(header->attributes.at);
}

struct bytes object_header_values(const struct object_header *header)
{
    if (header->storage.layout != H5D_COMPACT)
        return (struct bytes){0};
    const struct message *layout = messages_find(&header->messages, MESSAGE_LAYOUT);
    return bytes_of(message_body(&header->messages, layout).data + 4, header->storage.size);
}

#include "format/group_writer.h"

#include "format/btree2.h"
#include "format/fields.h"
#include "format/fractal_heap.h"

enum {
    /* HDF5's limits are 8 and 6. But a heap and its tree take more than a kilobyte. */
    MAX_LISTED_LINKS = 32,
    USUAL_LISTED_LINKS = 8,

    NODE_BYTES = 512,
    BY_NAME = 5, /* the types of the trees */
    BY_ORDER = 6,
};

struct hashed_name {
    uint32_t hash;
    const struct new_link *link;
};

static void put_link(struct buffer *to, const struct new_link *link, uint32_t order, size_t number)
{
    size_t length = strlen(link->name), is_long = length > UINT8_MAX;
    bool has_order = order & H5P_CRT_ORDER_TRACKED;
    put_field(to, 1, 1);
    put_field(to, 1,
              is_long | (has_order ? LINK_HAS_ORDER : 0) | (link->target ? LINK_HAS_TYPE : 0) |
                  (link->is_utf8 ? LINK_HAS_CHARSET : 0));
    put_field(to, link->target ? 1 : 0, H5L_TYPE_SOFT);
    put_field(to, has_order ? 8 : 0, number);
    put_field(to, link->is_utf8 ? 1 : 0, H5T_CSET_UTF8);
    put_field(to, 1 + is_long, length);
    buffer_append(to, link->name, length);
    if (link->target) {
        put_field(to, 2, strlen(link->target));
        buffer_append_text(to, link->target);
    } else {
        put_field(to, ADDRESS_BYTES, link->address);
    }
}

static void put_heap(const struct new_link *links, size_t count, uint32_t order, haddr_t address,
                     struct buffer *to, struct buffer *ids)
{
    AUTO_BUFFER struct buffer messages = {0};
    AUTO_FREE struct bytes *objects = xcalloc(count, sizeof *objects);
    for (size_t i = 0; i < count; i++) {
        size_t start = messages.size;
        put_link(&messages, &links[i], order, i);
        objects[i].size = messages.size - start;
    }
    for (size_t i = 0, start = 0; i < count; start += objects[i++].size)
        objects[i].data = messages.data + start;
    fractal_heap_put(objects, count, address, to, ids);
}

static int compare_hashed(const void *left, const void *right)
{
    const struct hashed_name *a = left, *b = right;
    return a->hash == b->hash ? strcmp(a->link->name, b->link->name)
                              : compare_u64(a->hash, b->hash);
}

static void put_tree(unsigned type, const struct new_link *links, size_t count, struct bytes ids,
                     haddr_t address, struct buffer *to)
{
    AUTO_FREE struct hashed_name *names = xcalloc(count, sizeof *names);
    for (size_t i = 0; i < count; i++)
        names[i] = (struct hashed_name){
            .hash = metadata_checksum(bytes_of(links[i].name, strlen(links[i].name))),
            .link = &links[i]};
    if (type == BY_NAME)
        qsort(names, count, sizeof *names, compare_hashed);
    AUTO_BUFFER struct buffer records = {0};
    size_t key_bytes = type == BY_NAME ? 4 : 8;
    for (size_t i = 0; i < count; i++) {
        size_t number = (size_t)(names[i].link - links);
        put_field(&records, key_bytes, type == BY_NAME ? names[i].hash : number);
        buffer_append(&records, ids.data + number * FRACTAL_ID_BYTES, FRACTAL_ID_BYTES);
    }
    btree2_put(&(struct btree2){.type = type,
                                .node_bytes = NODE_BYTES,
                                .record_bytes = key_bytes + FRACTAL_ID_BYTES,
                                .count = count},
               records.data, address, to);
}

void group_writer_add(struct header_writer *header, uint32_t order, const struct new_link *links,
                      size_t count, haddr_t address, struct buffer *to)
{
    bool is_listed = count <= MAX_LISTED_LINKS;
    struct buffer *info = header_start_message(header, MESSAGE_LINK_INFO);
    put_field(info, 1, 0);
    put_field(info, 1, order);
    put_field(info, order & H5P_CRT_ORDER_TRACKED ? 8 : 0, count);
    AUTO_BUFFER struct buffer ids = {0};
    put_field(info, ADDRESS_BYTES, is_listed ? HADDR_UNDEF : address + to->size);
    if (!is_listed)
        put_heap(links, count, order, address + to->size, to, &ids);
    for (unsigned type = BY_NAME; type <= (order & H5P_CRT_ORDER_INDEXED ? BY_ORDER : BY_NAME);
         type++) {
        put_field(info, ADDRESS_BYTES, is_listed ? HADDR_UNDEF : address + to->size);
        if (!is_listed)
            put_tree(type, links, count, buffer_bytes(&ids), address + to->size, to);
    }

    bool has_limits = is_listed && count > USUAL_LISTED_LINKS;
    info = header_start_message(header, MESSAGE_GROUP_INFO);
    put_field(info, 1, 0);
    put_field(info, 1, has_limits);
    if (has_limits) {
        put_field(info, 2, MAX_LISTED_LINKS);
        put_field(info, 2, USUAL_LEAST_IN_HEAP);
    }
    for (size_t i = 0; is_listed && i < count; i++)
        put_link(header_start_message(header, MESSAGE_LINK), &links[i], order, i);
}

#include "format/global_heap.h"

#include <assert.h>
#include <errno.h>

#include "format/fields.h"
#include "hdf5/packed_values.h"
#include "util/fs.h"

/* HDF5 reads a whole collection for any value in it, and grows its own no further. */
#define COLLECTION_BYTES (64 * KIB)
#define LEAST_COLLECTION_BYTES (4 * KIB)

enum {
    HEAD_BYTES = 16, /* of a collection, and of each object in it */
    SIZE_AT = 8,     /* in either */
    ALIGNMENT = 8,
    ID_ADDRESS_AT = 4,
    ID_INDEX_AT = 12,
};

static const char signature[SIZE_AT] = "GCOL\1";

static bool damaged(void)
{
    errno = 0;
    return false;
}

void heap_reader_use(struct heap_reader *reader, struct vfd_extent file)
{
    for (size_t i = 0; file.serial != reader->file.serial && i < CACHED_COLLECTIONS; i++)
        reader->cache[i].address = 0;
    reader->file = file;
}

static void collection_free(struct collection *collection)
{
    buffer_free(&collection->bytes);
    free(collection->objects.at);
    *collection = (struct collection){0};
}

void heap_reader_free(struct heap_reader *reader)
{
    for (size_t i = 0; i < CACHED_COLLECTIONS; i++)
        collection_free(&reader->cache[i]);
}

/* Object 0 is free space, and its size includes its head. */
static bool list_objects(struct collection *collection)
{
    const unsigned char *at = collection->bytes.data + HEAD_BYTES;
    collection->objects.count = 0;
    for (uint64_t left = collection->bytes.size - HEAD_BYTES, step; left >= HEAD_BYTES;
         at += step, left -= step) {
        uint64_t index = little_endian(at, 2), size = little_endian(at + SIZE_AT, 8);
        step = index ? HEAD_BYTES + round_up(size, ALIGNMENT) : size;
        if (size > left || step == 0 || step > left)
            return damaged();
        while (collection->objects.count <= index)
            vec_append(&collection->objects, (struct bytes){0});
        if (index)
            collection->objects.at[index] = bytes_of(at + HEAD_BYTES, size);
    }
    return true;
}

static bool read_collection(const struct vfd_extent *file, haddr_t address,
                            struct collection *collection)
{
    uint64_t offset = saturating_add(file->base, address), least = LEAST_COLLECTION_BYTES;
    if (saturating_add(offset, least) > file->end)
        return damaged();
    unsigned char *start = buffer_resize(&collection->bytes, least);
    if (!read_at(file->fd, start, least, offset))
        return false;
    uint64_t size = little_endian(start + SIZE_AT, 8);
    if (memcmp(start, signature, 5) != 0 || size < least || size > file->end - offset)
        return damaged();
    start = buffer_resize(&collection->bytes, size);
    return read_at(file->fd, start + least, size - least, offset + least) &&
           list_objects(collection);
}

static bool find_collection(struct heap_reader *reader, haddr_t address)
{
    struct collection *found = reader->cache;
    for (size_t i = 0; i < CACHED_COLLECTIONS && found->address != address; i++) {
        struct collection *other = &reader->cache[i];
        if (other->address != address && other->bytes.capacity > 2 * COLLECTION_BYTES)
            collection_free(other); /* it was made for one long value */
        if (other->address == address || other->last_use < found->last_use)
            found = other;
    }
    reader->current = found;
    found->last_use = ++reader->uses;
    if (found->address == address)
        return true;
    found->address = 0;
    if (!read_collection(&reader->file, address, found))
        return false;
    found->address = address;
    return true;
}

/* The object lasts until the next call. */
static bool find_object(struct heap_reader *reader, const unsigned char *id, uint64_t size,
                        struct bytes *object)
{
    haddr_t address = little_endian(id + ID_ADDRESS_AT, ADDRESS_BYTES);
    uint64_t index = little_endian(id + ID_INDEX_AT, 4);
    if ((!reader->current || reader->current->address != address) &&
        !find_collection(reader, address))
        return false;
    if (index >= reader->current->objects.count)
        return damaged();
    *object = reader->current->objects.at[index];
    return (object->data && object->size == size) || damaged();
}

static bool read_slot(struct heap_reader *reader, const struct slot *slot, const unsigned char *id,
                      struct buffer *packed)
{
    if (little_endian(id + ID_ADDRESS_AT, ADDRESS_BYTES) == 0) {
        put_field(packed, 8, slot->items ? 0 : NULL_STRING);
        return true;
    }
    uint64_t length = little_endian(id, 4);
    struct bytes object;
    if (!find_object(reader, id, length * (slot->items ? slot->items->stored_size : 1), &object))
        return false;
    if (!slot->items)
        object.size = length = strnlen((const char *)object.data, length);
    if (!slot->items || slot->items->is_plain) {
        unsigned char *to = buffer_extend(packed, 8 + object.size);
        store_field(to, 8, length);
        memcpy(to + 8, object.data, object.size);
        return true;
    }
    AUTO_BUFFER struct buffer items = {0};
    buffer_append(&items, object.data, object.size);
    put_field(packed, 8, length);
    return heap_read(reader, slot->items, length, items.data, packed);
}

bool heap_read(struct heap_reader *reader, const struct element_layout *layout, uint64_t count,
               const unsigned char *stored, struct buffer *packed)
{
    assert(!layout->has_references);
    for (; count--; stored += layout->stored_size) {
        unsigned char *own = memset(buffer_extend(packed, layout->size), 0, layout->size);
        vec_each (span, &layout->spans)
            memcpy(own + span->offset, stored + span->stored_offset, span->size);
        vec_each (slot, &layout->slots) {
            if (!read_slot(reader, slot, stored + slot->stored_offset, packed))
                return false;
        }
    }
    return true;
}

uint64_t heap_writer_finish(struct heap_writer *writer)
{
    if (!writer->objects)
        return writer->size;
    uint64_t used = writer->size - writer->collection_start;
    uint64_t size = max_u64(used, LEAST_COLLECTION_BYTES);
    if (writer->bytes) {
        unsigned char *start = writer->bytes + writer->collection_start;
        memcpy(start, signature, sizeof signature);
        store_field(start + SIZE_AT, 8, size);
        memset(start + used, 0, size - used);
        if (size - used >= HEAD_BYTES)
            store_field(start + used + SIZE_AT, 8, size - used);
    }
    writer->objects = 0;
    return writer->size = writer->collection_start + size;
}

/* Returns room for the object. While measuring that is NULL, and so is `id`. */
static unsigned char *add_object(struct heap_writer *writer, uint64_t length, uint64_t size,
                                 unsigned char *id)
{
    uint64_t room = HEAD_BYTES + round_up(size, ALIGNMENT);
    uint64_t used = writer->size - writer->collection_start;
    if (used + room > COLLECTION_BYTES && used >= LEAST_COLLECTION_BYTES)
        heap_writer_finish(writer);
    if (!writer->objects++) {
        writer->collection_start = writer->size;
        writer->size += HEAD_BYTES;
    }
    writer->size += room;
    if (!id)
        return NULL;
    store_field(id, 4, length);
    store_field(id + ID_ADDRESS_AT, ADDRESS_BYTES, writer->address + writer->collection_start);
    store_field(id + ID_INDEX_AT, 4, writer->objects);
    unsigned char *head = writer->bytes + writer->size - room;
    store_field(head + room - ALIGNMENT, ALIGNMENT, 0);
    store_field(head, SIZE_AT, writer->objects);
    store_field(head + SIZE_AT, 8, size);
    return head + HEAD_BYTES;
}

static void write_slot(struct heap_writer *writer, const struct slot *slot, struct decoder *packed,
                       unsigned char *id)
{
    uint64_t length = take_field(packed, 8);
    if (length == (slot->items ? 0 : NULL_STRING))
        return;
    uint64_t size = length * (slot->items ? slot->items->stored_size : 1);
    unsigned char *object = add_object(writer, length, size, id);
    if (slot->items && slot->items->slots.count) {
        heap_write(writer, slot->items, length, &packed->rest, object);
        return;
    }
    struct bytes values = take_bytes(packed, size);
    if (object && values.size)
        memcpy(object, values.data, size);
}

void heap_write(struct heap_writer *writer, const struct element_layout *layout, uint64_t count,
                struct bytes *packed, unsigned char *stored)
{
    struct decoder decoder = {.rest = *packed};
    if (stored)
        memset(stored, 0, count * layout->stored_size);
    for (uint64_t i = 0; i < count; i++) {
        unsigned char *element = stored ? stored + i * layout->stored_size : NULL;
        const unsigned char *own = take_bytes(&decoder, layout->size).data;
        assert(own);
        for (size_t k = 0; element && k < layout->spans.count; k++) {
            const struct element_span *span = &layout->spans.at[k];
            memcpy(element + span->stored_offset, own + span->offset, span->size);
        }
        vec_each (slot, &layout->slots)
            write_slot(writer, slot, &decoder, element ? element + slot->stored_offset : NULL);
    }
    assert(!decoder.is_broken && !layout->has_references);
    *packed = decoder.rest;
}

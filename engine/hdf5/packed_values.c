#include "hdf5/packed_values.h"

#include <assert.h>
#include <endian.h>
#include <string.h>

#include "util/id_table.h"

bool packed_is_plain(hid_t type)
{
    AUTO_LAYOUT struct element_layout *layout = element_layout_of(type);
    return layout->is_plain;
}

static H5R_type_t reference_kind(const struct slot *slot)
{
    return slot->kind == SLOT_REGION ? H5R_DATASET_REGION : H5R_OBJECT;
}

/* A pointer in a packed compound may be unaligned, hence the copies. */
static hvl_t pointer_at(const struct slot *slot, const unsigned char *element)
{
    hvl_t pointer = {0};
    if (slot->kind == SLOT_SEQUENCE)
        memcpy(&pointer, element + slot->offset, sizeof pointer);
    else if (slot->kind == SLOT_STRING)
        memcpy(&pointer.p, element + slot->offset, sizeof pointer.p);
    return pointer;
}

struct packing {
    const struct references *references;
    struct buffer *packed; /* while packing */
    struct bytes rest;     /* with the next, while unpacking */
    struct arena *arena;
    struct error *error;
};

static void pack_length(struct packing *packing, uint64_t length)
{
    length = htole64(length);
    buffer_append(packing->packed, &length, sizeof length);
}

static bool pack(struct packing *packing, const struct element_layout *layout, uint64_t count,
                 const unsigned char *values);

static bool pack_slot(struct packing *packing, const struct slot *slot,
                      const unsigned char *element)
{
    hvl_t pointer = pointer_at(slot, element);
    if (slot->kind == SLOT_SEQUENCE) {
        pack_length(packing, pointer.len);
        return pack(packing, slot->items, pointer.len, pointer.p);
    }
    if (slot->kind == SLOT_STRING) {
        pack_length(packing, pointer.p ? strlen(pointer.p) : NULL_STRING);
        buffer_append_text(packing->packed, pointer.p ? pointer.p : "");
        return true;
    }
    AUTO_BUFFER struct buffer name = {0};
    if (!packing->references)
        return fail(packing->error, "references cannot be converted");
    if (!packing->references->name(packing->references->file, reference_kind(slot),
                                   element + slot->offset, &name, packing->error))
        return false;
    pack_length(packing, name.size);
    buffer_append(packing->packed, name.data, name.size);
    return true;
}

static bool pack(struct packing *packing, const struct element_layout *layout, uint64_t count,
                 const unsigned char *values)
{
    if (layout->is_plain) {
        buffer_append(packing->packed, values, count * layout->size);
        return true;
    }
    for (; count--; values += layout->size) {
        unsigned char *own = buffer_extend(packing->packed, layout->size);
        for (size_t i = 0; i < layout->size; i++)
            own[i] = values[i] & layout->mask[i];
        vec_each (slot, &layout->slots) {
            if (!pack_slot(packing, slot, values))
                return false;
        }
    }
    return true;
}

bool packed_encode(hid_t type, uint64_t count, const void *values,
                   const struct references *references, struct buffer *packed, struct error *error)
{
    AUTO_LAYOUT struct element_layout *layout = element_layout_of(type);
    struct packing packing = {.references = references, .packed = packed, .error = error};
    return pack(&packing, layout, count, values);
}

static const unsigned char *read_bytes(struct bytes *rest, size_t size)
{
    assert(size <= rest->size);
    const unsigned char *front = rest->data;
    *rest = (struct bytes){.data = size ? front + size : front, .size = rest->size - size};
    return front;
}

static uint64_t read_length(struct bytes *rest)
{
    uint64_t length;
    memcpy(&length, read_bytes(rest, sizeof length), sizeof length);
    return le64toh(length);
}

static bool unpack(struct packing *packing, const struct element_layout *layout, uint64_t count,
                   unsigned char *values);

static bool unpack_slot(struct packing *packing, const struct slot *slot, unsigned char *element)
{
    uint64_t length = read_length(&packing->rest);
    if (slot->kind == SLOT_SEQUENCE) {
        hvl_t sequence = {.len = length,
                          .p = arena_adopt(packing->arena, xcalloc(length, slot->items->size))};
        memcpy(element + slot->offset, &sequence, sizeof sequence);
        return unpack(packing, slot->items, length, sequence.p);
    }
    if (length == NULL_STRING)
        return true;
    const unsigned char *data = read_bytes(&packing->rest, length);
    if (slot->kind == SLOT_STRING) {
        void *text = arena_adopt(packing->arena, xstrndup((const char *)data, length));
        memcpy(element + slot->offset, &text, sizeof text);
        return true;
    }
    if (!packing->references)
        return fail(packing->error, "references cannot be converted");
    return packing->references->resolve(packing->references->file, reference_kind(slot),
                                        (struct bytes){.data = data, .size = length},
                                        element + slot->offset, packing->error);
}

static bool unpack(struct packing *packing, const struct element_layout *layout, uint64_t count,
                   unsigned char *values)
{
    if (count && !layout->slots.count) {
        memcpy(values, read_bytes(&packing->rest, count * layout->size), count * layout->size);
        return true;
    }
    for (; count--; values += layout->size) {
        memcpy(values, read_bytes(&packing->rest, layout->size), layout->size);
        vec_each (slot, &layout->slots) {
            if (!unpack_slot(packing, slot, values))
                return false;
        }
    }
    return true;
}

bool packed_decode(hid_t type, uint64_t count, struct bytes packed,
                   const struct references *references, void *values, struct arena *arena,
                   struct error *error)
{
    AUTO_LAYOUT struct element_layout *layout = element_layout_of(type);
    struct packing packing = {
        .references = references, .rest = packed, .arena = arena, .error = error};
    return unpack(&packing, layout, count, values);
}

static void reclaim(const struct element_layout *layout, uint64_t count, unsigned char *values,
                    const struct id_table *spared)
{
    for (; layout->slots.count && count--; values += layout->size) {
        vec_each (slot, &layout->slots) {
            hvl_t pointer = pointer_at(slot, values);
            if (!pointer.p || id_table_find(spared, &pointer.p, sizeof pointer.p) != NOT_FOUND)
                continue;
            if (slot->items)
                reclaim(slot->items, pointer.len, pointer.p, spared);
            free(pointer.p);
        }
    }
}

void packed_reclaim(hid_t type, uint64_t count, void *values, const struct arena *spared)
{
    AUTO_LAYOUT struct element_layout *layout = element_layout_of(type);
    struct id_table addresses = {0};
    for (size_t i = 0; spared && i < spared->blocks.count; i++)
        id_table_add(&addresses, &spared->blocks.at[i], sizeof(void *));
    reclaim(layout, count, values, &addresses);
    id_table_free(&addresses);
}

static void skip(struct bytes *rest, const struct element_layout *layout, uint64_t count)
{
    if (!layout->slots.count) {
        read_bytes(rest, count * layout->size);
        return;
    }
    while (count--) {
        read_bytes(rest, layout->size);
        vec_each (slot, &layout->slots) {
            uint64_t length = read_length(rest);
            if (slot->items)
                skip(rest, slot->items, length);
            else if (length != NULL_STRING)
                read_bytes(rest, length);
        }
    }
}

struct bytes packed_take_element(const struct element_layout *layout, struct bytes *rest)
{
    struct bytes before = *rest;
    skip(rest, layout, 1);
    return bytes_of(before.data, before.size - rest->size);
}

size_t *packed_element_sizes(hid_t type, uint64_t count, struct bytes packed)
{
    AUTO_LAYOUT struct element_layout *layout = element_layout_of(type);
    size_t *sizes = xcalloc(count, sizeof *sizes);
    for (uint64_t i = 0; i < count; i++)
        sizes[i] = packed_take_element(layout, &packed).size;
    return sizes;
}

void packed_copy_own_bytes(hid_t type, uint64_t count, struct buffer *packed, unsigned char *array,
                           bool back)
{
    AUTO_FREE size_t *sizes = packed_element_sizes(type, count, buffer_bytes(packed));
    size_t size = H5Tget_size(type);
    unsigned char *element = packed->data;
    for (uint64_t i = 0; i < count; element += sizes[i++], array += size)
        memcpy(back ? element : array, back ? array : element, size);
}

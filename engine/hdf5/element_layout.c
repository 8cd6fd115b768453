#include "hdf5/element_layout.h"

#include <string.h>

_Static_assert(sizeof(hvl_t) == HEAP_ID_BYTES, "a sequence is as wide in memory as in a file");

static void add_to_layout(struct element_layout *layout, hid_t type, size_t offset)
{
    H5T_class_t class = H5Tget_class(type);
    if (class == H5T_COMPOUND) {
        for (int i = 0; i < H5Tget_nmembers(type); i++) {
            AUTO_H5 hid_t member = H5Tget_member_type(type, (unsigned)i);
            add_to_layout(layout, member, offset + H5Tget_member_offset(type, (unsigned)i));
        }
    } else if (class == H5T_ARRAY) {
        AUTO_H5 hid_t base = H5Tget_super(type);
        for (size_t at = 0, step = H5Tget_size(base), end = H5Tget_size(type); at < end; at += step)
            add_to_layout(layout, base, offset + at);
    } else if (class == H5T_VLEN) {
        AUTO_H5 hid_t base = H5Tget_super(type);
        vec_append(&layout->slots, (struct slot){.kind = SLOT_SEQUENCE,
                                                 .offset = offset,
                                                 .items = element_layout_of(base)});
    } else if (class == H5T_REFERENCE) {
        bool is_region = H5Tequal(type, H5T_STD_REF_DSETREG) > 0;
        vec_append(&layout->slots,
                   (struct slot){.kind = is_region ? SLOT_REGION : SLOT_OBJECT, .offset = offset});
    } else if (class == H5T_STRING && H5Tis_variable_str(type) > 0) {
        vec_append(&layout->slots, (struct slot){.kind = SLOT_STRING, .offset = offset});
    } else if (offset + H5Tget_size(type) <= layout->size) {
        memset(layout->mask + offset, 0xff, H5Tget_size(type));
    }
}

/* In a file, each string before this byte of an element takes more room than its pointer. */
static size_t stored_offset(const struct element_layout *layout, size_t offset)
{
    size_t stored = offset;
    vec_each (slot, &layout->slots) {
        if (slot->kind == SLOT_STRING && slot->offset < offset)
            stored += HEAP_ID_BYTES - sizeof(char *);
    }
    return stored;
}

static void find_stored_form(struct element_layout *layout)
{
    layout->stored_size = stored_offset(layout, layout->size);
    vec_each (slot, &layout->slots) {
        slot->stored_offset = stored_offset(layout, slot->offset);
        layout->has_references |= slot->kind == SLOT_OBJECT || slot->kind == SLOT_REGION ||
                                  (slot->items && slot->items->has_references);
    }
    for (size_t at = 0, end; at < layout->size; at = end + 1) {
        const unsigned char *gap = memchr(layout->mask + at, 0, layout->size - at);
        end = gap ? (size_t)(gap - layout->mask) : layout->size;
        if (end > at)
            vec_append(&layout->spans,
                       (struct element_span){.offset = at,
                                             .stored_offset = stored_offset(layout, at),
                                             .size = end - at});
    }
}

struct element_layout *element_layout_of(hid_t type)
{
    struct element_layout *layout = xcalloc(1, sizeof *layout);
    layout->size = H5Tget_size(type);
    layout->mask = xcalloc(layout->size, 1);
    add_to_layout(layout, type, 0);
    layout->is_plain = !memchr(layout->mask, 0, layout->size);
    find_stored_form(layout);
    return layout;
}

void element_layout_free(struct element_layout **layout)
{
    if (!*layout)
        return;
    vec_each (slot, &(*layout)->slots)
        element_layout_free(&slot->items);
    free((*layout)->slots.at);
    free((*layout)->spans.at);
    free((*layout)->mask);
    free(*layout);
}

struct element_layout *element_layout_decode(struct bytes type)
{
    AUTO_H5 hid_t decoded = type_decode(type);
    return element_layout_of(decoded);
}

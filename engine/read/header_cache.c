#include "read/header_cache.h"

#include <string.h>

enum {
    MAX_NOTES = 1 << 12 /* of a kilobyte or two */
};

static struct intern likenesses;
static VEC(struct buffer) notes; /* by likeness */

static void forget_all(void)
{
    intern_free(&likenesses);
    while (notes.count)
        buffer_free(&notes.at[--notes.count]);
}

void memo_keep(const struct header *header, const struct description *description)
{
    /* A scalar's value is part of its form, and a variable fill value lies outside the header. */
    const struct form *form = &description->form;
    if (!header->likeness_size || form->problem || form_is_value(form) || form->facts.is_variable)
        return;
    if (notes.count == MAX_NOTES)
        forget_all();
    if (intern_add(&likenesses, header->likeness, header->likeness_size) < notes.count)
        return;
    struct buffer note = {0};
    put_u64(&note, description->is_contiguous);
    form_encode(form, &note);
    vec_append(&notes, note);
}

bool memo_recall(const struct header *header, struct description *description)
{
    uint32_t id = intern_find(&likenesses, header->likeness, header->likeness_size);
    if (id == NOT_FOUND)
        return false;
    struct form *form = &description->form;
    uint32_t name_is_utf8 = form->facts.name_is_utf8; /* of the link, not the dataset */
    struct bytes note = buffer_bytes(&notes.at[id]);
    note.data = arena_copy(&description->texts, note.data, note.size); /* it may be forgotten */
    description->is_contiguous = get_u64(&note);
    form_decode(note, form);
    form->facts.name_is_utf8 = name_is_utf8;
    form->dims = memcpy(description->dims, form->dims, (size_t)form->facts.rank * sizeof(hsize_t));
    description->rows = description->dims[0];
    return true;
}

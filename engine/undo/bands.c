#include "undo/bands.h"

#include <string.h>

#include "hdf5/checksum.h"
#include "hdf5/packed_values.h"
#include "hdf5/type_convert.h"
#include "plan/field_ops.h"
#include "util/arith.h"

struct band_cursor bands_of(const struct item *item, uint64_t bytes, uint64_t file_size)
{
    struct band_cursor cursor = {.next.all = item_box(item),
                                 .is_sparse = item->check == CHECK_SPARSE,
                                 .gaps.rest = item->gaps};
    if (cursor.is_sparse || item->has_kept)
        memcpy(cursor.next.shape, cursor.is_sparse ? item->info.chunk : item->band,
               (size_t)item->info.fields.rank * sizeof(hsize_t));
    else
        reader_choose_shape(&item->info, file_size, bytes, cursor.next.shape);
    return cursor;
}

bool band_next(struct band_cursor *cursor)
{
    if (cursor->is_sparse)
        cursor->next.index += take_varint(&cursor->gaps);
    if (cursor->gaps.is_broken || !box_cursor_find(&cursor->next))
        return false;
    cursor->box = cursor->next.box;
    cursor->next.index++;
    return true;
}

void bands_put_gaps(const struct item *item, const chunk_starts *written, struct buffer *gaps)
{
    const struct box whole = item_box(item);
    struct grid grid;
    grid_over(&grid, &whole, item->info.chunk);
    AUTO_VEC VEC(uint64_t) indexes = {0};
    for (size_t at = 0; at < written->count; at += (size_t)whole.rank) {
        struct box chunk;
        box_set(&chunk, whole.rank, written->at + at, item->info.chunk);
        if (!box_intersect(&chunk, &whole, &chunk))
            continue;
        for (int axis = 0; axis < whole.rank; axis++)
            chunk.start[axis] /= item->info.chunk[axis];
        vec_append(&indexes, box_index(&grid.span, chunk.start));
    }
    vec_sort(&indexes, compare_u64_at);
    uint64_t next = 0;
    vec_each (index, &indexes) {
        if (*index >= next)
            put_varint(gaps, *index - next);
        next = *index + 1;
    }
}

struct bytes item_fill(const struct item *item, struct buffer *scratch)
{
    size_t size = item->info.fields.element_size;
    return item->info.fill.size ? item->info.fill
                                : bytes_of(memset(buffer_resize(scratch, size), 0, size), size);
}

bool band_taken(const struct item *item, const struct box *band, struct box *part)
{
    return item->taken.path && box_intersect(band, &item->taken.box, part);
}

bool band_has_kept(const struct item *item, const struct box *band)
{
    struct box part;
    return !band_taken(item, band, &part) || !box_equal(&part, band);
}

struct box band_in_output(const struct item *item, const struct box *part)
{
    const struct taken *taken = &item->taken;
    struct box box = {.rank = taken->rank};
    for (int axis = 0, own = part->rank - box.rank; axis < box.rank; axis++, own++) {
        box.start[axis] =
            taken->origin[axis] + (own < 0 ? 0 : part->start[own] - taken->box.start[own]);
        box.count[axis] = own < 0 ? 1 : part->count[own];
    }
    return box;
}

bool band_read(struct reader *reader, const struct box *box, struct bytes type,
               struct buffer *values, struct error *error)
{
    AUTO_H5 hid_t decoded = type_decode(type);
    values->size = 0;
    if (type_has_pointers(decoded))
        return reader_read_packed(reader, box, type, values, error);
    return reader_read_now(reader, box, type,
                           buffer_resize(values, box_volume(box) * H5Tget_size(decoded)), error);
}

static void unshift(struct bytes shifts, hid_t type, const struct box *part, struct buffer *values)
{
    AUTO_VEC field_op_list ops = {0};
    AUTO_VEC VEC(uint64_t) amounts = {0};
    for (struct decoder decoder = {.rest = shifts}; decoder.rest.size;) {
        struct field_op op = {.member = (int)take_delta(&decoder, 0)};
        op.column = (int64_t)take_delta(&decoder, 0);
        vec_append(&ops, op);
        vec_append(&amounts, take_varint(&decoder));
    }
    field_ops_bind(&ops, type);
    if (!type_has_pointers(type)) {
        field_ops_unshift(&ops, amounts.at, part, values->data, H5Tget_size(type));
        return;
    }
    AUTO_FREE unsigned char *elements = xcalloc(box_volume(part), H5Tget_size(type));
    packed_copy_own_bytes(type, box_volume(part), values, elements, false);
    field_ops_unshift(&ops, amounts.at, part, elements, H5Tget_size(type));
    packed_copy_own_bytes(type, box_volume(part), values, elements, true);
}

bool band_revert(const struct item *item, const struct box *part, struct buffer *values)
{
    const struct taken *taken = &item->taken;
    if (!taken->shifts.size && !taken->type.size)
        return true;
    AUTO_H5 hid_t own = type_decode(item->info.type);
    AUTO_H5 hid_t merged = type_decode(taken->type.size ? taken->type : item->info.type);
    if (taken->shifts.size)
        unshift(taken->shifts, merged, part, values);
    if (!taken->type.size)
        return true;
    AUTO_BUFFER struct buffer wide = *values;
    *values = (struct buffer){0};
    return convert_packed(merged, own, box_volume(part), buffer_bytes(&wide), values);
}

struct bytes band_part(const struct item *item, const struct box *band, struct bytes values,
                       const struct box *part, struct buffer *scratch)
{
    if (box_equal(band, part))
        return values;
    size_t size = item->info.fields.element_size;
    box_copy(buffer_resize(scratch, box_volume(part) * size), part, values.data, band, size);
    return buffer_bytes(scratch);
}

/* Takes the next slab that is kept off `rest`: axis by axis, before the taken box and after it. */
static bool peel_slab(const struct item *item, struct box *rest, struct box *slab)
{
    struct box core;
    *slab = *rest;
    if (!band_taken(item, rest, &core)) {
        rest->count[0] = 0;
        return box_volume(slab) > 0;
    }
    for (int axis = 0; axis < rest->rank; axis++) {
        hsize_t before = core.start[axis] - rest->start[axis];
        hsize_t after = rest->count[axis] - before - core.count[axis];
        if (!before && !after)
            continue;
        slab->start[axis] += before ? 0 : core.count[axis];
        slab->count[axis] = before ? before : after;
        rest->start[axis] += before;
        rest->count[axis] -= slab->count[axis];
        return true;
    }
    return false;
}

#define for_each_slab(slab, item, band)                                                            \
    for (struct box rest = *(band), slab; peel_slab(item, &rest, &(slab));)

void band_cut_kept(const struct item *item, const struct box *band, struct bytes values,
                   struct buffer *kept)
{
    AUTO_BUFFER struct buffer scratch = {0};
    for_each_slab (slab, item, band) {
        struct bytes part = band_part(item, band, values, &slab, &scratch);
        buffer_append(kept, part.data, part.size);
    }
}

bool band_paste_kept(const struct item *item, const struct box *band, struct bytes kept,
                     struct buffer *values)
{
    if (item->info.fields.has_pointers) {
        buffer_append(values, kept.data, kept.size);
        return true;
    }
    size_t element_size = item->info.fields.element_size;
    for_each_slab (slab, item, band) {
        uint64_t size = box_volume(&slab) * element_size;
        if (size > kept.size)
            return false;
        box_copy(values->data, band, kept.data, &slab, element_size);
        kept = bytes_of(kept.data + size, kept.size - size);
    }
    return kept.size == 0;
}

static uint64_t sum_box(const struct item *item, const hsize_t *dims, const struct box *box,
                        struct bytes values)
{
    AUTO_BUFFER struct buffer zeros = {0};
    if (item->check == CHECK_SPARSE)
        return checksum_sparse(dims, box, values.data, item_fill(item, &zeros));
    if (!item->info.fields.has_pointers)
        return checksum_fixed(dims, box, values.data, item->info.fields.element_size);
    return checksum_values(dims, box, item->info.type, values);
}

uint64_t band_sum_taken(const struct item *item, const struct box *band, struct bytes values)
{
    AUTO_BUFFER struct buffer scratch = {0};
    struct box part;
    if (!band_taken(item, band, &part))
        return 0;
    struct box there = band_in_output(item, &part);
    return sum_box(item, item->taken.dims, &there, band_part(item, band, values, &part, &scratch));
}

uint64_t band_sum_kept(const struct item *item, const struct box *band, struct bytes values)
{
    AUTO_BUFFER struct buffer scratch = {0};
    uint64_t sum = 0;
    for_each_slab (slab, item, band)
        sum += sum_box(item, item->dims, &slab, band_part(item, band, values, &slab, &scratch));
    return sum;
}

/* Odd, so that no change is lost, and by name, so that arrays cannot trade places unseen. */
uint64_t item_weigh(const struct item *item, uint64_t sum)
{
    return sum * (bytes_hash(bytes_of(item->path, strlen(item->path))) | 1);
}

static bool sum_chunk(const struct item *item, struct reader *reader, const struct box *band,
                      const struct box *source, struct buffer *stored, uint64_t *sum,
                      struct error *error)
{
    struct stored_chunk chunk;
    if (!reader_locate(reader, source->start, &chunk))
        return true;
    reader_read_stored(reader, &chunk, buffer_resize(stored, chunk.size));
    if (!reader_finish(reader, true, error))
        return false;
    struct box there = band_in_output(item, band);
    *sum += checksum_stored(item->taken.dims, &there, chunk.filter_mask, buffer_bytes(stored));
    return true;
}

bool item_sum(const struct item *item, const struct item_summing *how, uint64_t *sum,
              struct error *error)
{
    AUTO_BUFFER struct buffer values = {0};
    if (!reader_open(how->reader, 0, how->is_output ? item->taken.path : item->path, error))
        return false;
    *sum = 0;
    for_each_band (band, item, how->is_of_chunks ? 0 : how->band_bytes, how->file_size) {
        struct box source = how->is_output ? band_in_output(item, &band.box) : band.box;
        if (how->is_of_chunks) {
            if (!sum_chunk(item, how->reader, &band.box, &source, &values, sum, error))
                return false;
            continue;
        }
        if (!band_read(how->reader, &source, item->info.type, &values, error))
            return false;
        *sum += band_sum_taken(item, &band.box, buffer_bytes(&values)) +
                band_sum_kept(item, &band.box, buffer_bytes(&values));
    }
    return true;
}

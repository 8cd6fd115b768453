#include "undo/item.h"

#include <string.h>

#include "codec/filters.h"
#include "read/size_limits.h"
#include "util/arith.h"
#include "util/text.h"
#include "util/varint.h"

enum {
    MAX_ORDER = H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED,
    MAX_FILTER_VALUES = 256,
    CHECK_BITS = 2,
};

void item_free(struct item *item)
{
    buffer_free(&item->filters);
}

void item_set(struct item *item, const char *path, const char *attribute,
              const struct object_info *info, uint64_t rows)
{
    item->path = path;
    item->attribute = attribute;
    item->info = *info;
    item->info.dims = item->dims;
    for (int axis = 0; axis < info->fields.rank; axis++)
        item->dims[axis] = axis ? info->dims[axis] : rows;
    item->taken.path = NULL;
    item->check = CHECK_VALUES;
    item->unused_filters = 0;
    item->has_kept = false;
}

void put_shift(struct buffer *shifts, int member, int64_t column, uint64_t amount)
{
    put_delta(shifts, (uint64_t)member, 0);
    put_delta(shifts, (uint64_t)column, 0);
    put_varint(shifts, amount);
}

static void put_axes(struct buffer *buffer, const hsize_t *numbers, int count)
{
    for (int axis = 0; axis < count; axis++)
        put_varint(buffer, numbers[axis]);
}

static void take_axes(struct decoder *decoder, hsize_t *numbers, int count)
{
    for (int axis = 0; axis < count; axis++)
        numbers[axis] = take_varint(decoder);
}

static void put_filters(struct buffer *buffer, struct bytes filters)
{
    while (filters.size) {
        struct filter filter;
        get_filter(&filters, &filter);
        put_varint(buffer, filter.id);
        put_varint(buffer, filter.flags);
        put_text(buffer, filter.name);
        put_varint(buffer, filter.value_count);
        for (size_t i = 0; i < filter.value_count; i++)
            put_varint(buffer, filter.values[i]);
    }
    put_varint(buffer, H5Z_FILTER_NONE);
}

static struct bytes take_filters(struct decoder *decoder, struct buffer *filters)
{
    unsigned values[MAX_FILTER_VALUES];
    filters->size = 0;
    for (uint64_t id; (id = take_at_most(decoder, H5Z_FILTER_MAX)) != H5Z_FILTER_NONE;) {
        struct filter filter = {.id = id, .flags = take_varint(decoder), .values = values};
        filter.name = take_text(decoder);
        filter.value_count = take_at_most(decoder, MAX_FILTER_VALUES);
        for (size_t i = 0; i < filter.value_count; i++)
            values[i] = (unsigned)take_at_most(decoder, UINT32_MAX);
        put_filter(filters, &filter);
    }
    return buffer_bytes(filters);
}

/* What most inputs have alike. */
static void put_form(struct buffer *form, const struct item *item)
{
    const struct object_info *info = &item->info;
    const struct object_fields *fields = &info->fields;
    const uint64_t numbers[] = {fields->kind,
                                fields->name_is_utf8,
                                fields->link_order,
                                fields->attribute_order,
                                fields->is_compact,
                                fields->unlimited,
                                fields->element_size,
                                fields->has_pointers,
                                (uint64_t)fields->rank + 1};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        put_varint(form, numbers[i]);
    put_text(form, info->comment);
    put_text(form, info->link_target);
    put_text(form, info->link_file);
    put_text(form, info->type_path);
    put_blob(form, info->type);
    put_blob(form, info->fill);
    put_filters(form, info->filters);
}

static void take_form(struct decoder *form, struct item *item)
{
    struct object_info *info = &item->info;
    struct object_fields *fields = &info->fields;
    fields->kind = (uint32_t)take_at_most(form, KIND_OUTSIDE_LINK);
    fields->name_is_utf8 = (uint32_t)take_at_most(form, 1);
    fields->link_order = (uint32_t)take_at_most(form, MAX_ORDER);
    fields->attribute_order = (uint32_t)take_at_most(form, MAX_ORDER);
    fields->is_compact = (uint32_t)take_at_most(form, 1);
    fields->unlimited = (uint32_t)take_at_most(form, UINT32_MAX);
    fields->element_size = (uint32_t)take_at_most(form, MAX_ELEMENT_BYTES);
    fields->has_pointers = (uint32_t)take_at_most(form, 1);
    fields->rank = (int32_t)take_at_most(form, MAX_RANK + 1) - 1;
    info->comment = take_text(form);
    info->link_target = take_text(form);
    info->link_file = take_text(form);
    info->type_path = take_text(form);
    info->type = take_blob(form);
    info->fill = take_blob(form);
    info->filters = take_filters(form, &item->filters);
}

static void put_shape(struct buffer *details, const struct object_info *info)
{
    int rank = info->fields.rank;
    put_axes(details, info->dims, rank);
    put_varint(details, info->max_dims.size > 0);
    put_axes(details, (const hsize_t *)info->max_dims.data, info->max_dims.size ? rank : 0);
    put_varint(details, info->chunk != NULL);
    put_axes(details, info->chunk, info->chunk ? rank : 0);
}

static void take_shape(struct decoder *details, struct item *item)
{
    struct object_info *info = &item->info;
    int rank = info->fields.rank > 0 ? info->fields.rank : 0;
    info->dims = item->dims;
    take_axes(details, item->dims, rank);
    if (take_at_most(details, rank > 0)) {
        take_axes(details, item->max_dims, rank);
        info->max_dims = bytes_of(item->max_dims, (size_t)rank * sizeof(hsize_t));
    }
    if (take_at_most(details, rank > 0)) {
        take_axes(details, item->chunk, rank);
        info->chunk = item->chunk;
        uint64_t bytes =
            saturating_multiply(shape_volume(rank, item->chunk), info->fields.element_size);
        decoder_require(details, bytes > 0 && bytes <= MAX_CHUNK_BYTES);
    }
    decoder_require(details, saturating_multiply(shape_volume(rank, item->dims),
                                                 info->fields.element_size) <= MAX_DATASET_BYTES);
}

static void put_taken(struct buffer *details, const struct item *item)
{
    const struct taken *taken = &item->taken;
    put_text(details, text_equal(taken->path, item->path) ? "" : taken->path);
    if (!taken->path)
        return;
    put_varint(details, (uint64_t)taken->rank);
    put_axes(details, taken->dims + 1, taken->rank - 1);
    put_axes(details, taken->origin, taken->rank);
    put_axes(details, taken->box.start, taken->box.rank);
    for (int axis = 0; axis < taken->box.rank; axis++)
        put_varint(details, item->dims[axis] - taken->box.count[axis]);
    put_blob(details, taken->type);
    put_blob(details, taken->shifts);
}

static void take_taken(struct decoder *details, struct item *item)
{
    struct taken *taken = &item->taken;
    const char *path = take_text(details);
    taken->path = path && !*path ? item->path : path;
    if (!path)
        return;
    taken->rank = (int)take_at_most(details, MAX_RANK);
    taken->box.rank = item->info.fields.rank;
    decoder_require(details, taken->rank >= taken->box.rank);
    taken->dims[0] = 0;
    take_axes(details, taken->dims + 1, taken->rank - 1);
    take_axes(details, taken->origin, taken->rank);
    take_axes(details, taken->box.start, taken->box.rank);
    for (int axis = 0; axis < taken->box.rank; axis++) {
        uint64_t left_out = take_at_most(details, item->dims[axis] - 1);
        decoder_require(details, taken->box.start[axis] <= left_out);
        taken->box.count[axis] = item->dims[axis] - left_out;
    }
    taken->type = take_blob(details);
    taken->shifts = take_blob(details);
}

static void put_array(struct buffer *details, const struct item *item)
{
    put_taken(details, item);
    put_varint(details, (uint64_t)item->unused_filters << CHECK_BITS | item->check);
    if (item->check == CHECK_SPARSE)
        put_blob(details, item->gaps);
    put_varint(details, item->has_kept ? item->first_kept + 1 : 0);
    put_axes(details, item->band, item->has_kept ? item->info.fields.rank : 0);
}

static void take_array(struct decoder *details, struct item *item)
{
    const struct box whole = item_box(item);
    take_taken(details, item);
    uint64_t both = take_at_most(details, ((uint64_t)1 << (H5Z_MAX_NFILTERS + CHECK_BITS)) - 1);
    item->check = (enum item_check)(both & ((1 << CHECK_BITS) - 1));
    item->unused_filters = (uint32_t)(both >> CHECK_BITS);
    if (item->check == CHECK_SPARSE)
        item->gaps = take_blob(details);
    uint64_t first_kept = take_varint(details);
    item->has_kept = first_kept > 0;
    item->first_kept = first_kept - 1;
    take_axes(details, item->band, item->has_kept ? whole.rank : 0);

    bool is_all_taken = item->taken.path && box_equal(&item->taken.box, &whole);
    decoder_require(details, item->info.fields.element_size && item->has_kept != is_all_taken);
    decoder_require(details, !item->has_kept || shape_volume(whole.rank, item->band) > 0);
    decoder_require(details, is_all_taken || !item->taken.path || !item->info.fields.has_pointers);
    if (item->check != CHECK_VALUES)
        decoder_require(details, item->info.chunk &&
                                     (item->check == CHECK_SPARSE ? !item->info.fields.has_pointers
                                                                  : is_all_taken));
}

struct bytes item_name(const struct item *item, struct buffer *scratch)
{
    scratch->size = 0;
    buffer_append(scratch, item->path, strlen(item->path) + 1);
    if (item->attribute)
        buffer_append(scratch, item->attribute, strlen(item->attribute) + 1);
    return buffer_bytes(scratch);
}

struct recipe_line item_encode(const struct item *item, struct buffer *scratch)
{
    size_t form = item_name(item, scratch).size;
    put_form(scratch, item);
    size_t details = scratch->size;
    put_shape(scratch, &item->info);
    put_blob(scratch, item->info.value);
    if (item_is_array(item))
        put_array(scratch, item);
    return (struct recipe_line){.name = bytes_of(scratch->data, form),
                                .form = bytes_of(scratch->data + form, details - form),
                                .details =
                                    bytes_of(scratch->data + details, scratch->size - details)};
}

bool item_decode(const struct recipe_line *line, struct item *item)
{
    const char *name = (const char *)line->name.data;
    if (!line->name.size || name[line->name.size - 1] != '\0')
        return false;
    size_t path_size = strlen(name) + 1;
    item_set(item, name, path_size < line->name.size ? name + path_size : NULL,
             &(struct object_info){0}, 0);
    struct decoder form = {.rest = line->form}, details = {.rest = line->details};
    take_form(&form, item);
    take_shape(&details, item);
    item->info.value = take_blob(&details);
    if (item_is_array(item))
        take_array(&details, item);
    return decoder_is_done(&form) && decoder_is_done(&details) &&
           (item->attribute != NULL) == (item->info.fields.kind == KIND_ATTRIBUTE);
}

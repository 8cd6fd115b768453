#include "layout/placement.h"

#include <inttypes.h>
#include <string.h>

#include "layout/compression.h"
#include "layout/sparse.h"
#include "layout/tile_grid.h"
#include "read/size_limits.h"
#include "util/arith.h"
#include "util/text.h"

static bool check_shapes(const struct layout *layout, struct object_layout *object,
                         struct blocks blocks, struct error *error)
{
    const struct block *first = NULL;
    int skip = object->rule_kind == RULE_STACK;
    vec_each (block, &blocks) {
        first = !first && block_has_data(block) ? block : first;
        for (int axis = 0; first && block_has_data(block) && axis < object->rank; axis++) {
            if (block->count[axis] == first->count[axis] ||
                (rule_kind_places(object->rule_kind) && axis == object->planned->axis))
                continue;
            AUTO_FREE char *here = shape_text(object->rank - skip, block->count + skip);
            AUTO_FREE char *there = shape_text(object->rank - skip, first->count + skip);
            object->mismatch = MISMATCH_SHAPE;
            return fail(error, "%s: %s has the shape %s here but %s in %s, which %s cannot merge",
                        layout_input(layout, block->head.input), object->entry->label, here, there,
                        layout_input(layout, first->head.input), rule_kind_text(object->rule_kind));
        }
    }
    return true;
}

/* A block without data has a length only as a gap of the rule fill. */
static void place_in_a_row(struct layout *layout, struct object_layout *object,
                           struct blocks blocks)
{
    int axis = object->planned->axis;
    hsize_t length = 0, gaps = 0;
    vec_each (block, &blocks) {
        if (block_has_data(block))
            memcpy(object->dims, block->count, (size_t)object->rank * sizeof(hsize_t));
        else
            gaps += block->count[axis];
        block->origin[axis] = length;
        length = saturating_add(length, block->count[axis]);
    }
    object->dims[axis] = length;
    object->has_holes = gaps > 0;
    if (gaps)
        notices_add(layout->notices, object->entry->label,
                    "%s: %" PRIu64 " of its %s are in no input; they hold the fill value",
                    object->entry->label, (uint64_t)gaps, label_count(length, "row").text);
}

/* Each input's first offset is where the rows before it end, which the output has already. */
static bool join_index_pointers(const struct layout *layout, const struct object_layout *object,
                                struct blocks blocks, struct error *error)
{
    const struct block *first = NULL;
    vec_each (block, &blocks) {
        const struct block_head *head = &block->head;
        first = !first && block_has_data(block) ? block : first;
        double start = first ? first->head.first : 0, end = start + (double)block->stats->rows;
        if (!block_has_data(block) || head->first != start || head->last != end || start < 0 ||
            start > 1)
            return fail(error,
                        "%s: %s does not run from %d to the end of the %s of %s, so it cannot "
                        "delimit them; mend that input, or the rule (%s)",
                        layout_input(layout, head->input), object->entry->label, start == 1,
                        label_count(block->stats->rows, "row").text,
                        object->planned->rule->argument, object->planned->rule->source);
        block->source[0] = block != first;
        block->count[0] -= block != first;
    }
    return true;
}

static bool fail_as_different(const struct layout *layout, const struct object_layout *object,
                              const struct block_head *first, const struct block_head *other,
                              struct error *error)
{
    error_set(error, "%s: %s must be the same in all inputs, but differs from that in %s",
              layout_input(layout, other->input), object->entry->label,
              layout_input(layout, first->input));
    if (first->has_ends && other->has_ends &&
        (first->first != other->first || first->last != other->last))
        error_set(error, "%s: it runs from %s to %s here, and from %s to %s there", error->text,
                  label_number(other->first).text, label_number(other->last).text,
                  label_number(first->first).text, label_number(first->last).text);
    return false;
}

static bool place_on_top(struct layout *layout, struct object_layout *object, struct blocks blocks,
                         struct error *error)
{
    const struct block *first = NULL;
    vec_each (block, &blocks) {
        if (!block_has_data(block))
            continue;
        if (!first) {
            first = block;
            memcpy(object->dims, block->count, (size_t)object->rank * sizeof(hsize_t));
        } else if (block->head.has_digest && block->head.digest != first->head.digest) {
            object->mismatch = MISMATCH_VALUES;
            return fail_as_different(layout, object, &first->head, &block->head, error);
        } else if (object->action == ACTION_PLACE) {
            block->head.info = NOT_FOUND;
        }
    }
    return true;
}

static bool place(struct layout *layout, struct object_layout *object, struct blocks blocks,
                  struct error *error)
{
    if (object->rule_kind == RULE_TILE)
        return tile_grid_place(layout, object, blocks, error);
    if (!check_shapes(layout, object, blocks, error))
        return false;
    if (!rule_kind_places(object->rule_kind))
        return place_on_top(layout, object, blocks, error);
    if (rule_is(object->planned->rule, FORM_INDPTR) && object->ops.count &&
        !join_index_pointers(layout, object, blocks, error))
        return false;
    place_in_a_row(layout, object, blocks);
    if (object->rule_kind == RULE_STACK)
        layout_notice_short_stack(layout, object);
    return true;
}

static void finalize_field_ops(struct layout *layout, struct object_layout *object,
                               struct blocks blocks)
{
    AUTO_FREE struct value_range *ranges = xcalloc(object->ops.count, sizeof *ranges);
    for (size_t i = 0; i < object->ops.count; i++) {
        uint64_t rows = 0;
        vec_each (block, &blocks) {
            block->stats[i].rows_before = rows;
            rows = saturating_add(rows, block->stats[i].rows);
            if (block_has_data(block))
                field_op_extend_range(&object->ops.at[i], &block->stats[i], &ranges[i]);
        }
    }
    AUTO_H5 hid_t type = type_decode(object->type);
    AUTO_H5 hid_t widened = field_ops_widen(&object->ops, type, ranges);
    if (widened >= 0 && H5Tequal(type, widened) <= 0)
        layout_set_type(layout, object, widened);
}

void kept_columns(const struct object_layout *object, hsize_t width, column_range_list *kept)
{
    for (hsize_t start = 0; start < width;) {
        hsize_t end = width;
        vec_each (op, &object->ops) {
            if (op->kind == RULE_DROP && op->column >= (int64_t)start)
                end = min_u64(end, (uint64_t)op->column);
        }
        if (end > start)
            vec_append(kept, (struct column_range){.start = start, .length = end - start});
        start = end + 1;
    }
}

static void remove_dropped_columns(struct object_layout *object)
{
    AUTO_VEC column_range_list kept = {0};
    hsize_t *width = &object->dims[object->rank - 1];
    kept_columns(object, *width, &kept);
    *width = 0;
    vec_each (column_range, &kept)
        *width += column_range->length;
}

static bool stores_alike(const struct object_layout *object, const struct object_info *a,
                         const struct object_info *b)
{
    if (!a->chunk || !a->fields.chunks_direct || !bytes_equal(a->filters, b->filters) ||
        memcmp(a->chunk, b->chunk, (size_t)a->fields.rank * sizeof(hsize_t)) != 0)
        return false;
    return types_are_equal(a->type, object->type);
}

bool info_supplies_chunks(const struct object_layout *object, const struct object_info *info)
{
    return object->chunk_source && stores_alike(object, info, object->chunk_source);
}

bool box_lines_up(const struct object_layout *object, const hsize_t *chunk, const struct box *box,
                  const hsize_t *source)
{
    for (int axis = 0; axis < object->rank; axis++) {
        hsize_t end = box->start[axis] + box->count[axis];
        if (box->start[axis] % chunk[axis] || source[axis] % chunk[axis] ||
            (end % chunk[axis] && end != object->dims[axis]))
            return false;
    }
    return true;
}

static const struct object_info *find_chunk_source(const struct layout *layout,
                                                   const struct object_layout *object,
                                                   struct blocks blocks)
{
    bool is_plain =
        object->action == ACTION_PLACE && !object->has_pointers && !layout->is_contiguous;
    const struct object_info *chunk_source = NULL;
    hsize_t chunk[MAX_RANK];
    for (int axis = 0; axis < MAX_RANK; axis++)
        chunk[axis] = 1;
    int skip = object->rule_kind == RULE_STACK;
    vec_each (block, &blocks) {
        if (!block_has_data(block) || !is_plain)
            continue;
        const struct object_info *info = &layout->catalog->infos.at[block->head.info];
        bool is_earlier_output = layout->set->inputs.at[block->head.input].is_earlier_output;
        if (!stores_alike(object, info, chunk_source ? chunk_source : info) ||
            (object->ops.count && !(is_earlier_output && object->ops.at[0].is_key)))
            return NULL;
        if (!chunk_source) {
            chunk_source = info;
            memcpy(chunk + skip, info->chunk, (size_t)info->fields.rank * sizeof(hsize_t));
            if (!compression_keeps_chunks(layout, object, info, is_earlier_output))
                return NULL;
            if (is_earlier_output && block->count[0] > chunk[0] &&
                pipeline_of(info->filters, object->element_size).is_builtin)
                return chunk_source;
        }
        struct box box;
        box_set(&box, object->rank, block->origin, block->count);
        if (object->ops.count || !box_lines_up(object, chunk, &box, block->source))
            return NULL;
    }
    return chunk_source;
}

static bool check_decodable(const struct layout *layout, const struct object_layout *object,
                            struct blocks blocks, struct error *error)
{
    vec_each (block, &blocks) {
        if (!block_has_data(block) || object->chunk_source)
            continue;
        const char *missing = layout->catalog->infos.at[block->head.info].missing_filter;
        if (missing)
            return fail(
                error,
                "%s: %s is stored under %s, whose plugin is missing, and its chunks cannot be "
                "copied as they are; install the plugin and name its folder in HDF5_PLUGIN_PATH",
                layout_input(layout, block->head.input), object->entry->label, missing);
    }
    return true;
}

static hsize_t *largest_block(struct layout *layout, const struct object_layout *object,
                              struct blocks blocks)
{
    hsize_t *shape = arena_adopt(&layout->arena, xcalloc((size_t)object->rank, sizeof *shape));
    vec_each (block, &blocks) {
        for (int axis = 0; axis < object->rank; axis++)
            shape[axis] = max_u64(shape[axis], block->count[axis]);
    }
    return shape;
}

bool placement_make(struct layout *layout, struct object_layout *object, struct blocks blocks,
                    struct error *error)
{
    object->tile = largest_block(layout, object, blocks);
    vec_each (block, &blocks) {
        if (block->head.is_faulty) { /* the rank that made it has told why */
            object->mismatch = MISMATCH_OTHER;
            return true;
        }
    }
    if (!place(layout, object, blocks, error))
        return false;

    if (object->ops.count) {
        finalize_field_ops(layout, object, blocks);
        remove_dropped_columns(object);
    }
    if (saturating_multiply(shape_volume(object->rank, object->dims), object->element_size) >
        MAX_DATASET_BYTES)
        return fail(error, "%s: %s would be larger than the limit of %s; merge fewer inputs",
                    layout_input(layout, blocks.at->head.input), object->entry->label,
                    label_bytes(MAX_DATASET_BYTES).text);
    object->is_sparse = sparse_applies(object, blocks);
    object->sparse_chunk_bytes = sparse_chunk_bytes(layout, object, blocks);
    object->chunk_source = find_chunk_source(layout, object, blocks);
    return check_decodable(layout, object, blocks, error);
}

void placement_encode(const struct layout *layout, const struct object_layout *object,
                      struct buffer *message)
{
    put_u64(message, object->id);
    put_struct(message, object->dims, (size_t)object->rank * sizeof(hsize_t));
    put_struct(message, object->tile, (size_t)object->rank * sizeof(hsize_t));
    put_u64(message, object->chunk_source
                         ? (uint64_t)(object->chunk_source - layout->catalog->infos.at)
                         : NOT_FOUND);
    put_u64(message, object->has_holes);
    put_u64(message, object->is_sparse);
    put_u64(message, object->sparse_chunk_bytes);
    put_u64(message, object->mismatch);
    put_bytes(message, object->type);
}

void placement_decode(struct layout *layout, struct bytes *rest)
{
    struct object_layout *object = &layout->objects[get_u64(rest)];
    size_t size = (size_t)object->rank * sizeof(hsize_t);
    memcpy(object->dims, get_struct(rest, size), size);
    object->tile = arena_copy(&layout->arena, get_struct(rest, size), size);
    uint64_t chunk_source = get_u64(rest);
    object->chunk_source =
        chunk_source == NOT_FOUND ? NULL : &layout->catalog->infos.at[chunk_source];
    object->has_holes = get_u64(rest);
    object->is_sparse = get_u64(rest);
    object->sparse_chunk_bytes = get_u64(rest);
    object->mismatch = (enum mismatch)get_u64(rest);
    struct bytes type = get_bytes(rest);
    if (!bytes_equal(type, object->type)) {
        AUTO_H5 hid_t widened = type_decode(type);
        layout_set_type(layout, object, widened);
    }
}

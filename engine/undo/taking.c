#include "undo/taking.h"

#include <string.h>

#include "comm/comm.h"
#include "hdf5/packed_values.h"
#include "read/rule_match.h"
#include "util/arith.h"

/* One that repeats another, by their digests, is in the output too. */
static bool is_in_output(const struct layout *layout, const struct block *block)
{
    if (layout->objects[block->head.object].action != ACTION_PLACE)
        return false;
    if (!block_has_data(block))
        return block->head.has_digest;
    return !layout->catalog->infos.at[block->head.info].fields.is_derived;
}

void own_blocks_gather(struct own_blocks *blocks, const struct layout *layout)
{
    AUTO_EXCHANGE struct exchange exchange = exchange_new();
    vec_each (block, &layout->blocks) {
        const struct input *input = &layout->set->inputs.at[block->head.input];
        if (is_in_output(layout, block))
            block_copy(&exchange.to[input_scan_rank(input, comm_topology())],
                       &layout->objects[block->head.object], block);
    }
    comm_alltoallv(&exchange);
    blocks->store = exchange.inbox;
    exchange.inbox = (struct buffer){0};
    blocks_decode(layout->objects, &blocks->store, &blocks->list);
}

void own_blocks_free(struct own_blocks *blocks)
{
    free(blocks->list.at);
    buffer_free(&blocks->store);
}

void taking_free(struct taking *taking)
{
    reader_free(taking->reader);
    buffer_free(&taking->shifts);
    buffer_free(&taking->merged);
    buffer_free(&taking->scratch);
}

static int compare_input(const void *input, const void *block)
{
    return compare_u64(*(const uint32_t *)input, ((const struct block *)block)->head.input);
}

static const struct block *find_block(const struct own_blocks *all, uint32_t object, uint32_t input)
{
    struct blocks blocks = blocks_of(&all->list, object);
    return blocks.count ? bsearch(&input, blocks.at, blocks.count, sizeof *blocks.at, compare_input)
                        : NULL;
}

/* A digest passes over padding, so the output may have another input's. */
static bool can_be_taken(const struct object_layout *object, const struct block *block,
                         const struct item *item)
{
    vec_each (op, &object->ops) {
        if (op->kind == RULE_DROP)
            return false;
    }
    if (object->rank < item->info.fields.rank || object_has_references(object))
        return false;
    if (block_has_data(block) || object->has_pointers)
        return true;
    AUTO_H5 hid_t type = type_decode(object->type);
    return packed_is_plain(type);
}

/* Beside a hole, two tiles may both have a corner, and either's value may stand there. */
static bool shares_corners(const struct object_layout *object)
{
    return object->rule_kind == RULE_TILE && object->has_holes &&
           object->planned->rule->tiling.shared_edges;
}

static bool find_box(const struct object_layout *object, const struct block *block,
                     struct item *item)
{
    struct taken *taken = &item->taken;
    const struct box whole = item_box(item);
    int added = object->rank - whole.rank;
    hsize_t margin = shares_corners(object);
    taken->rank = object->rank;
    memcpy(taken->dims, object->dims, (size_t)object->rank * sizeof(hsize_t));
    memcpy(taken->origin, block->origin, (size_t)object->rank * sizeof(hsize_t));
    box_set(&taken->box, whole.rank, block->source + added, block->count + added);
    for (int axis = 0; axis < whole.rank; axis++) {
        taken->origin[added + axis] += margin;
        taken->box.start[axis] += margin;
        taken->box.count[axis] -= min_u64(2 * margin, taken->box.count[axis]);
    }
    return box_intersect(&taken->box, &whole, &taken->box) &&
           (!item->info.fields.has_pointers || box_equal(&taken->box, &whole));
}

static struct bytes list_shifts(struct taking *taking)
{
    const field_op_list *ops = &taking->object->ops;
    bool has_any = false;
    taking->shifts.size = 0;
    vec_each (op, ops) {
        uint64_t amount =
            op->kind == RULE_OFFSET ? taking->block->stats[op - ops->at].rows_before : 0;
        put_shift(&taking->shifts, op->member, op->column, amount);
        has_any |= amount > 0;
    }
    return has_any ? buffer_bytes(&taking->shifts) : (struct bytes){0};
}

void taking_begin(struct taking *taking, const struct object_layout *object, uint32_t input,
                  struct item *item)
{
    const struct block *block = object ? find_block(taking->blocks, object->id, input) : NULL;
    taking->object = object;
    taking->block = block;
    if (!block || !can_be_taken(object, block, item) || !find_box(object, block, item))
        return;
    struct conversion conversion;
    conversions_find(&taking->layout->plan->scan->conversions, input, item->path, &conversion);
    bool is_same_type = types_are_equal(object->type, item->info.type);
    item->taken.path = object->entry->path;
    item->taken.type = is_same_type ? (struct bytes){0} : object->type;
    item->taken.shifts = list_shifts(taking);
    taking->is_verbatim = is_same_type && !object->ops.count && !conversion.type.size;
}

/* As move/piece_read.c does. */
static bool read_as_merged(struct taking *taking, const struct box *part, struct error *error)
{
    const struct object_layout *object = taking->object;
    uint32_t input = taking->block->head.input;
    struct box source = {.rank = object->rank - object_added_axes(object, input)};
    for (int axis = 0, own = part->rank - source.rank; axis < source.rank; axis++, own++) {
        source.start[axis] = own < 0 ? 0 : part->start[own];
        source.count[axis] = own < 0 ? 1 : part->count[own];
    }
    if (!taking->reader)
        taking->reader =
            scan_new_reader(taking->layout->plan->scan, taking->layout->resources.threads);
    if (!reader_open(taking->reader, input, entry_source(object->entry), error))
        return false;
    if (!band_read(taking->reader, &source, object->type, &taking->merged, error))
        return false;
    return field_ops_apply_packed(&object->ops, &source, &taking->merged, object->type,
                                  taking->block->stats, error);
}

bool taking_prove(struct taking *taking, const struct item *item, const struct box *band,
                  struct bytes values, bool *is_proved, struct error *error)
{
    struct box part;
    *is_proved = true;
    if (taking->is_verbatim || !band_taken(item, band, &part))
        return true;
    if (!read_as_merged(taking, &part, error))
        return false;
    *is_proved = band_revert(item, &part, &taking->merged) &&
                 bytes_equal(buffer_bytes(&taking->merged),
                             band_part(item, band, values, &part, &taking->scratch));
    return true;
}

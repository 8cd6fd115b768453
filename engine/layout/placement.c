#include "layout/placement.h"

#include <string.h>

#include "layout/tile_grid.h"
#include "read/size_limits.h"
#include "util/arith.h"
#include "util/text.h"

/* Smaller chunks cost more in index and in readers' time than decoding them costs now. */
#define MIN_COPIED_CHUNK_BYTES (64 * KIB)

/* A preset's format has readers, which a stack or one input's part would break or mislead. */
static char *advice(const struct plan *plan, const struct target *target, enum verb verb)
{
    if (target->verb == VERB_SAME && target->rule && target->rule->authority == FROM_PRESET)
        return text_equal(plan->rules->preset, "netcdf")
                   ? xstrdup("if the files are pieces along a fixed dimension, join them with "
                             "--rule '/*=concat'")
                   : text_format(
                         "the preset %s needs it to agree, so check that the files are of one set",
                         plan->rules->preset);
    AUTO_FREE char *rule = target_suggest(target, verb);
    return text_format("give it another rule, such as --rule %s%s", rule,
                       verb == VERB_FIRST ? ", or stack" : "");
}

static bool check_shapes(const struct plan *plan, const struct target *target, struct blocks blocks,
                         struct error *error)
{
    const struct block *first = NULL;
    int skip = target->verb == VERB_STACK;
    vec_each (block, &blocks) {
        first = !first && block_has_data(block) ? block : first;
        for (int axis = 0; first && block_has_data(block) && axis < target->rank; axis++) {
            if (block->count[axis] == first->count[axis] ||
                (verb_places(target->verb) && axis == target->axis))
                continue;
            AUTO_FREE char *here = shape_text(target->rank - skip, block->count + skip);
            AUTO_FREE char *there = shape_text(target->rank - skip, first->count + skip);
            AUTO_FREE char *way_out = advice(plan, target, VERB_PER_RANK);
            return fail(error,
                        "%s: %s has the shape %s here but %s in %s, which %s cannot merge; %s",
                        plan_input(plan, block->head.input), target->entry->label, here, there,
                        plan_input(plan, first->head.input), verb_text(target->verb), way_out);
        }
    }
    return true;
}

static void place_in_a_row(struct target *target, struct blocks blocks)
{
    hsize_t length = 0;
    vec_each (block, &blocks) {
        if (!block_has_data(block))
            continue;
        memcpy(target->dims, block->count, (size_t)target->rank * sizeof(hsize_t));
        block->origin[target->axis] = length;
        target->dims[target->axis] = length = saturating_add(length, block->count[target->axis]);
    }
}

static bool place_on_top(struct plan *plan, struct target *target, struct blocks blocks,
                         struct error *error)
{
    const struct block *first = NULL;
    vec_each (block, &blocks) {
        if (!block_has_data(block))
            continue;
        if (!first) {
            first = block;
            memcpy(target->dims, block->count, (size_t)target->rank * sizeof(hsize_t));
        } else if (block->head.has_digest && block->head.digest != first->head.digest) {
            AUTO_FREE char *way_out = advice(plan, target, VERB_FIRST);
            return fail(error,
                        "%s: %s must be the same in all inputs, but differs from that in %s; %s",
                        plan_input(plan, block->head.input), target->entry->label,
                        plan_input(plan, first->head.input), way_out);
        } else if (target->action == ACTION_PLACE) {
            block->head.form = NOT_FOUND;
        }
    }
    return true;
}

static bool place(struct plan *plan, struct target *target, struct blocks blocks,
                  struct error *error)
{
    if (target->verb == VERB_TILE)
        return mosaic_place(plan, target, blocks, error);
    if (!check_shapes(plan, target, blocks, error))
        return false;
    if (!verb_places(target->verb))
        return place_on_top(plan, target, blocks, error);
    place_in_a_row(target, blocks);
    if (target->verb == VERB_STACK)
        plan_notice_short_stack(plan, target);
    return true;
}

static void settle_lanes(struct plan *plan, struct target *target, struct blocks blocks)
{
    AUTO_FREE struct range *ranges = xcalloc(target->lanes.count, sizeof *ranges);
    for (size_t i = 0; i < target->lanes.count; i++) {
        uint64_t rows = 0;
        vec_each (block, &blocks) {
            block->facts[i].rows_before = rows;
            rows = saturating_add(rows, block->facts[i].rows);
            if (block_has_data(block))
                lane_extend_range(&target->lanes.at[i], &block->facts[i], &ranges[i]);
        }
    }
    AUTO_H5 hid_t type = type_decode(target->type);
    AUTO_H5 hid_t widened = lanes_widen(&target->lanes, type, ranges);
    if (widened >= 0 && H5Tequal(type, widened) <= 0)
        target_set_type(plan, target, widened);
}

void kept_columns(const struct target *target, hsize_t width, stretch_list *kept)
{
    for (hsize_t start = 0; start < width;) {
        hsize_t end = width;
        vec_each (lane, &target->lanes) {
            if (lane->verb == VERB_DROP && lane->column >= (int64_t)start)
                end = min_u64(end, (uint64_t)lane->column);
        }
        if (end > start)
            vec_append(kept, (struct stretch){start, end - start});
        start = end + 1;
    }
}

static void remove_dropped_columns(struct target *target)
{
    AUTO_VEC stretch_list kept = {0};
    hsize_t *width = &target->dims[target->rank - 1];
    kept_columns(target, *width, &kept);
    *width = 0;
    vec_each (stretch, &kept)
        *width += stretch->length;
}

static bool stores_alike(const struct target *target, const struct form *a, const struct form *b)
{
    if (!a->chunk || !a->facts.chunks_direct || !bytes_equal(a->filters, b->filters) ||
        memcmp(a->chunk, b->chunk, (size_t)a->facts.rank * sizeof(hsize_t)) != 0)
        return false;
    if (bytes_equal(a->type, target->type))
        return true;
    AUTO_H5 hid_t type = type_decode(a->type), wanted = type_decode(target->type);
    return H5Tequal(type, wanted) > 0;
}

bool form_donates(const struct target *target, const struct form *form)
{
    return target->donor && stores_alike(target, form, target->donor);
}

bool box_lines_up(const struct target *target, const hsize_t *chunk, const struct box *box,
                  const hsize_t *source)
{
    for (int axis = 0; axis < target->rank; axis++) {
        hsize_t end = box->start[axis] + box->count[axis];
        if (box->start[axis] % chunk[axis] || source[axis] % chunk[axis] ||
            (end % chunk[axis] && end != target->dims[axis]))
            return false;
    }
    return true;
}

/* Whether the output should have this form's chunks and filters, given that they line up. */
static bool is_worth_keeping(const struct plan *plan, const struct target *target,
                             const struct form *form, bool is_earlier_output)
{
    const struct options *options = plan->options;
    struct pipeline pipeline = pipeline_of(form->filters, target->element_size);
    if (!pipeline.is_stock) {
        AUTO_FREE char *missing = pipeline_missing_filter(form->filters);
        return missing != NULL;
    }
    if (options->chunk_rows != UNSET && form->chunk[0] != (hsize_t)options->chunk_rows)
        return false;
    if (target_bytes(target) < (uint64_t)options->compress_from_mib * MIB)
        return false;
    if (options->deflate_level != UNSET
            ? pipeline.all != pipeline.deflate || pipeline.level != options->deflate_level
            : !pipeline.deflate)
        return false;
    /* Appending keeps the chunks of what is there, once that has outgrown its first one. */
    uint64_t bytes = shape_volume(form->facts.rank, form->chunk) * target->element_size;
    return bytes >= MIN_COPIED_CHUNK_BYTES || (is_earlier_output && bytes >= 4 * KIB);
}

static const struct form *find_donor(const struct plan *plan, const struct target *target,
                                     struct blocks blocks)
{
    bool is_plain =
        target->action == ACTION_PLACE && !target->is_variable && !plan->options->contiguous;
    const struct form *donor = NULL;
    hsize_t chunk[MAX_RANK];
    for (int axis = 0; axis < MAX_RANK; axis++)
        chunk[axis] = 1;
    int skip = target->verb == VERB_STACK;
    vec_each (block, &blocks) {
        if (!block_has_data(block) || !is_plain)
            continue;
        const struct form *form = &plan->catalog->forms.at[block->head.form];
        bool is_earlier_output = plan->set->inputs.at[block->head.input].is_earlier_output;
        if (!stores_alike(target, form, donor ? donor : form) ||
            (target->lanes.count && !(is_earlier_output && target->lanes.at[0].is_key)))
            return NULL;
        if (!donor) {
            donor = form;
            memcpy(chunk + skip, form->chunk, (size_t)form->facts.rank * sizeof(hsize_t));
            if (!is_worth_keeping(plan, target, form, is_earlier_output))
                return NULL;
            if (is_earlier_output && block->count[0] > chunk[0] &&
                pipeline_of(form->filters, target->element_size).is_stock)
                return donor;
        }
        struct box box;
        box_set(&box, target->rank, block->origin, block->count);
        if (target->lanes.count || !box_lines_up(target, chunk, &box, block->source))
            return NULL;
    }
    return donor;
}

static bool check_decodable(const struct plan *plan, const struct target *target,
                            struct blocks blocks, struct error *error)
{
    vec_each (block, &blocks) {
        if (!block_has_data(block) || target->donor)
            continue;
        AUTO_FREE char *missing =
            pipeline_missing_filter(plan->catalog->forms.at[block->head.form].filters);
        if (missing)
            return fail(
                error,
                "%s: %s is stored under %s, whose plugin is missing, and its chunks cannot be "
                "copied as they are; install the plugin and name its folder in HDF5_PLUGIN_PATH",
                plan_input(plan, block->head.input), target->entry->label, missing);
    }
    return true;
}

static hsize_t *largest_block(struct plan *plan, const struct target *target, struct blocks blocks)
{
    hsize_t *shape = arena_adopt(&plan->arena, xcalloc((size_t)target->rank, sizeof *shape));
    vec_each (block, &blocks) {
        for (int axis = 0; axis < target->rank; axis++)
            shape[axis] = max_u64(shape[axis], block->count[axis]);
    }
    return shape;
}

bool placement_make(struct plan *plan, struct target *target, struct blocks blocks,
                    struct error *error)
{
    target->tile = largest_block(plan, target, blocks);
    if (!place(plan, target, blocks, error))
        return false;

    if (target->lanes.count) {
        settle_lanes(plan, target, blocks);
        remove_dropped_columns(target);
    }
    if (saturating_multiply(shape_volume(target->rank, target->dims), target->element_size) >
        MAX_DATASET_BYTES)
        return fail(error, "%s: %s would be larger than the limit of %s; merge fewer inputs",
                    plan_input(plan, blocks.at->head.input), target->entry->label,
                    label_bytes(MAX_DATASET_BYTES).text);
    target->donor = find_donor(plan, target, blocks);
    return check_decodable(plan, target, blocks, error);
}

void placement_encode(const struct plan *plan, const struct target *target, struct buffer *message)
{
    put_u64(message, target_id(plan, target));
    put_struct(message, target->dims, (size_t)target->rank * sizeof(hsize_t));
    put_struct(message, target->tile, (size_t)target->rank * sizeof(hsize_t));
    put_u64(message,
            target->donor ? (uint64_t)(target->donor - plan->catalog->forms.at) : NOT_FOUND);
    put_u64(message, target->has_holes);
    put_bytes(message, target->type);
}

void placement_decode(struct plan *plan, struct bytes *rest)
{
    struct target *target = &plan->targets[get_u64(rest)];
    size_t size = (size_t)target->rank * sizeof(hsize_t);
    memcpy(target->dims, get_struct(rest, size), size);
    target->tile = arena_copy(&plan->arena, get_struct(rest, size), size);
    uint64_t donor = get_u64(rest);
    target->donor = donor == NOT_FOUND ? NULL : &plan->catalog->forms.at[donor];
    target->has_holes = get_u64(rest);
    struct bytes type = get_bytes(rest);
    if (!bytes_equal(type, target->type)) {
        AUTO_H5 hid_t widened = type_decode(type);
        target_set_type(plan, target, widened);
    }
}

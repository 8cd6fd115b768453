#include "layout/chunking.h"

#include <string.h>

#include "hdf5/type_convert.h"
#include "plan/rule_operands.h"
#include "read/size_limits.h"
#include "util/arith.h"
#include "util/text.h"

/* HDF5's default chunk cache holds 1 MiB, and a reader is slow once a chunk outgrows it. */
#define CHUNK_BYTES MIB
#define MAX_SHARED_CHUNK_BYTES (4 * MIB)
#define MAX_SLAB_BYTES (32 * MIB)

enum {
    MIN_TABLE_CHUNK_ROWS = 1 << 14, /* so that one wide column does not shred the others */
    EMPTY_CHUNK_ROWS = 1 << 10,
    FAST_LEVEL = 1,
};

static uint64_t row_bytes(const struct target *target)
{
    return max_u64(target->element_size, target_row_bytes(target));
}

static bool is_table_column(const struct target *target)
{
    return target->action == ACTION_PLACE && target->verb != VERB_TILE;
}

/* The widest row among the datasets of each group that have the same number of rows. */
static uint64_t *find_widest_rows(const struct plan *plan)
{
    struct intern tables = {0};
    AUTO_FREE uint32_t *table_of = xcalloc(plan->target_count, sizeof *table_of);
    AUTO_FREE uint64_t *by_table = xcalloc(plan->target_count, sizeof *by_table);
    uint64_t *by_target = xcalloc(plan->target_count, sizeof *by_target);
    for_each_target (target, plan) {
        if (!is_table_column(target))
            continue;
        const uint64_t key[] = {target->entry->parent, target->dims[0]};
        uint32_t table = table_of[target_id(plan, target)] = intern_add(&tables, key, sizeof key);
        by_table[table] = max_u64(by_table[table], row_bytes(target));
    }
    for (size_t i = 0; i < plan->target_count; i++)
        by_target[i] = by_table[table_of[i]];
    intern_free(&tables);
    return by_target;
}

/*
 * Columns of a table share a chunk length, so that readers can divide them alike. One that is too
 * wide for it takes a half, a quarter, ... of that length, so its chunks still end with theirs.
 */
static hsize_t table_chunk_rows(const struct target *target, uint64_t widest_row)
{
    uint64_t rows = target->dims[0] ? target->dims[0] : EMPTY_CHUNK_ROWS;
    uint64_t length = max_u64(MIN_TABLE_CHUNK_ROWS, CHUNK_BYTES / widest_row);
    length = divide_up(rows, divide_up(rows, length)); /* equal chunks waste least on the last */

    uint64_t divisor = 1;
    while (divisor < length && length / divisor * widest_row > MAX_SHARED_CHUNK_BYTES)
        divisor *= 2;
    if (length < rows)
        length = round_up(length, divisor);
    if (saturating_multiply(length, row_bytes(target)) > MAX_SHARED_CHUNK_BYTES) {
        while (length > 1 && saturating_multiply(length, row_bytes(target)) > CHUNK_BYTES)
            length = divide_up(length, 2);
    }
    return length;
}

/* Whether whole rows would need too many of the input's chunks in memory at once. */
static bool is_cut_lengthwise(const struct target *target)
{
    const hsize_t *chunk = target->form->chunk;
    return chunk && target->verb != VERB_STACK && !target_is_mapped(target) &&
           shape_volume(target->rank - 1, chunk + 1) <
               shape_volume(target->rank - 1, target->dims + 1) &&
           saturating_multiply(chunk[0], row_bytes(target)) > MAX_SLAB_BYTES;
}

static void choose_chunk(const struct plan *plan, struct target *target, uint64_t widest_row)
{
    hsize_t *chunk = target->chunk;
    uint64_t most_bytes = CHUNK_BYTES;
    size_t size = (size_t)target->rank * sizeof *chunk;
    memcpy(chunk, target->dims, size);
    if (plan->options->chunk_rows != UNSET) {
        chunk[0] = min_u64((uint64_t)plan->options->chunk_rows,
                           target->unlimited & 1 ? UINT64_MAX : target->dims[0]);
        chunk[0] = max_u64(1, min_u64(chunk[0], MAX_CHUNK_BYTES / 2 / target->element_size));
        shape_limit(target->rank - 1, chunk + 1,
                    max_u64(1, MAX_SLAB_BYTES / target->element_size / chunk[0]));
        return;
    }
    if (is_cut_lengthwise(target)) {
        for (int axis = 0; axis < target->rank; axis++)
            chunk[axis] = min_u64(chunk[axis], target->form->chunk[axis]);
    } else if (is_table_column(target)) {
        chunk[0] = table_chunk_rows(target, widest_row);
        most_bytes = MAX_SHARED_CHUNK_BYTES;
    } else if (target->verb == VERB_TILE && target->tile &&
               shape_volume(target->rank, target->tile) * target->element_size >= CHUNK_BYTES / 4) {
        memcpy(chunk, target->tile, size); /* so that few chunks need data from several nodes */
    }
    shape_limit(target->rank, chunk, max_u64(1, most_bytes / target->element_size));
}

static struct bytes adopt(struct plan *plan, struct buffer *buffer)
{
    return (struct bytes){arena_adopt(&plan->arena, buffer->data), buffer->size};
}

static struct bytes choose_filters(struct plan *plan, const struct target *target)
{
    const struct options *options = plan->options;
    if (options->deflate_level == 0 ||
        target_bytes(target) < (uint64_t)options->compress_from_mib * MIB)
        return (struct bytes){0};
    bool is_default = options->deflate_level == UNSET;
    unsigned size = (unsigned)target->element_size;
    unsigned level = is_default ? FAST_LEVEL : (unsigned)options->deflate_level;
    struct buffer filters = {0};
    if (is_default && size > 1 && !target->is_variable)
        put_filter(&filters,
                   &(struct filter){H5Z_FILTER_SHUFFLE, H5Z_FLAG_OPTIONAL, NULL, 1, &size});
    put_filter(&filters, &(struct filter){H5Z_FILTER_DEFLATE, H5Z_FLAG_OPTIONAL, NULL, 1, &level});
    return adopt(plan, &filters);
}

/* Unwritten parts of an input are written out, so no value depends on this choice but in holes. */
static struct bytes choose_fill(struct plan *plan, const struct target *target)
{
    const struct form *form = target->form;
    struct bytes fill = form->fill;
    const struct form *named =
        target->has_holes
            ? term_first_form(&target->rule->tiling.fill, plan->catalog, target->entry->path)
            : NULL;
    if (named && named->value.size)
        fill = (form = named)->value;
    if (!fill.size || (!named && bytes_equal(form->type, target->type)))
        return fill;
    AUTO_H5 hid_t from = type_decode(form->type), to = type_decode(target->type);
    struct buffer converted = {0};
    if (!convert_flat(from, to, 1, fill, &converted))
        converted.size = 0;
    converted.size =
        target->is_variable ? converted.size : min_u64(converted.size, target->element_size);
    return adopt(plan, &converted);
}

static void take_donors_storage(struct plan *plan, struct target *target)
{
    int skip = target->verb == VERB_STACK;
    target->chunk[0] = 1;
    memcpy(target->chunk + skip, target->donor->chunk,
           (size_t)(target->rank - skip) * sizeof(hsize_t));
    target->filters = target->donor->filters;
    for (int axis = 0; axis < target->rank; axis++) {
        if (target->chunk[axis] > target->dims[axis]) /* only such an axis may be shorter */
            target->unlimited |= UINT32_C(1) << axis;
    }
    AUTO_FREE char *missing = pipeline_missing_filter(target->filters);
    target->is_opaque = missing != NULL;
    if (missing)
        plan_notice(plan,
                    "%s: its chunks are copied under %s, whose plugin is missing here; readers "
                    "will need that plugin",
                    target->entry->label, missing);
}

void storage_choose(struct plan *plan)
{
    AUTO_FREE uint64_t *widest_rows = find_widest_rows(plan);
    for_each_target (target, plan) {
        if (!target_is_array(target))
            continue;
        target->fill = choose_fill(plan, target);
        if (plan->options->contiguous || (target_bytes(target) == 0 && !target->unlimited)) {
            target->unlimited = 0;
            continue;
        }
        target->chunk = arena_adopt(&plan->arena, xcalloc((size_t)target->rank, sizeof(hsize_t)));
        if (target->donor) {
            take_donors_storage(plan, target);
        } else {
            choose_chunk(plan, target, widest_rows[target_id(plan, target)]);
            target->filters = choose_filters(plan, target);
        }
        target->pipeline = pipeline_of(target->filters, target->element_size);
    }
}

#include "layout/chunking.h"

#include <string.h>

#include "hdf5/type_convert.h"
#include "layout/compression.h"
#include "layout/sparse.h"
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
};

static uint64_t row_bytes(const struct object_layout *object)
{
    return max_u64(object->element_size, object_row_bytes(object));
}

static bool is_table_column(const struct object_layout *object)
{
    return object->action == ACTION_PLACE && object->rule_kind != RULE_TILE;
}

/* The widest row among the datasets of each group that have the same number of rows. */
static uint64_t *find_widest_rows(const struct layout *layout)
{
    struct id_table tables = {0};
    AUTO_FREE uint32_t *table_of = xcalloc(layout->object_count, sizeof *table_of);
    AUTO_FREE uint64_t *by_table = xcalloc(layout->object_count, sizeof *by_table);
    uint64_t *by_object = xcalloc(layout->object_count, sizeof *by_object);
    for_each_object (object, layout) {
        if (!is_table_column(object))
            continue;
        const uint64_t key[] = {object->entry->parent, object->dims[0]};
        uint32_t table = table_of[object->id] = id_table_add(&tables, key, sizeof key);
        by_table[table] = max_u64(by_table[table], row_bytes(object));
    }
    for (size_t i = 0; i < layout->object_count; i++)
        by_object[i] = by_table[table_of[i]];
    id_table_free(&tables);
    return by_object;
}

/*
 * Columns of a table share a chunk length, so that readers can divide them alike. One that is too
 * wide for it takes a half, a quarter, ... of that length, so its chunks still end with theirs.
 */
static hsize_t table_chunk_rows(const struct object_layout *object, uint64_t widest_row)
{
    uint64_t rows = object->dims[0] ? object->dims[0] : EMPTY_CHUNK_ROWS;
    uint64_t length = max_u64(MIN_TABLE_CHUNK_ROWS, CHUNK_BYTES / widest_row);
    length = divide_up(rows, divide_up(rows, length)); /* equal chunks waste least on the last */

    uint64_t divisor = 1;
    while (divisor < length && length / divisor * widest_row > MAX_SHARED_CHUNK_BYTES)
        divisor *= 2;
    if (length < rows)
        length = round_up(length, divisor);
    if (saturating_multiply(length, row_bytes(object)) > MAX_SHARED_CHUNK_BYTES) {
        while (length > 1 && saturating_multiply(length, row_bytes(object)) > CHUNK_BYTES)
            length = divide_up(length, 2);
    }
    return length;
}

/* Whether whole rows would need too many of the input's chunks in memory at once. */
static bool is_cut_lengthwise(const struct object_layout *object)
{
    const hsize_t *chunk = object->info->chunk;
    return chunk && object->rule_kind != RULE_STACK && !object->rows_move &&
           shape_volume(object->rank - 1, chunk + 1) <
               shape_volume(object->rank - 1, object->dims + 1) &&
           saturating_multiply(chunk[0], row_bytes(object)) > MAX_SLAB_BYTES;
}

static void choose_chunk(const struct layout *layout, struct object_layout *object,
                         uint64_t widest_row)
{
    hsize_t *chunk = object->chunk;
    uint64_t most_bytes = CHUNK_BYTES;
    size_t size = (size_t)object->rank * sizeof *chunk;
    memcpy(chunk, object->dims, size);
    if (layout->storage->chunk_rows != UNSET) {
        chunk[0] = min_u64((uint64_t)layout->storage->chunk_rows,
                           object->unlimited & 1 ? UINT64_MAX : object->dims[0]);
        chunk[0] = max_u64(1, min_u64(chunk[0], MAX_CHUNK_BYTES / 2 / object->element_size));
        shape_limit(object->rank - 1, chunk + 1,
                    max_u64(1, MAX_SLAB_BYTES / object->element_size / chunk[0]));
        return;
    }
    if (object->is_sparse && object->sparse_chunk_bytes) {
        sparse_shape_chunk(object, object->sparse_chunk_bytes, chunk);
        most_bytes = MAX_SHARED_CHUNK_BYTES;
    } else if (is_cut_lengthwise(object)) {
        /* About as long as the input's, but with no sliver left for a chunk of its own. */
        for (int axis = 0; axis < object->rank; axis++) {
            hsize_t length = object->info->chunk[axis];
            chunk[axis] = divide_up(chunk[axis], max_u64(1, (chunk[axis] + length / 2) / length));
        }
    } else if (is_table_column(object)) {
        chunk[0] = table_chunk_rows(object, widest_row);
        most_bytes = MAX_SHARED_CHUNK_BYTES;
    } else if (object->rule_kind == RULE_TILE && object->tile &&
               shape_volume(object->rank, object->tile) * object->element_size >= CHUNK_BYTES / 4) {
        memcpy(chunk, object->tile, size); /* so that few chunks need data from several nodes */
    }
    shape_limit(object->rank, chunk, max_u64(1, most_bytes / object->element_size));
}

/* What an input left unwritten is written out if it differs, so only holes depend on this. */
static struct bytes choose_fill(struct layout *layout, const struct object_layout *object)
{
    const struct object_info *info = object->info;
    struct bytes fill = info->fill;
    struct bytes type = info->type;
    const struct object_info *named = object->has_holes
                                          ? operand_first_info(object->planned->rule->tiling.fill,
                                                               layout->catalog, object->entry->path)
                                          : NULL;
    if (named && named->value.size) {
        type = named->type;
        fill = named->value;
    } else if (object->has_holes && object->planned->fill.size) {
        type = object->planned->type;
        fill = object->planned->fill;
    }
    if (!fill.size || (!named && bytes_equal(type, object->type)))
        return fill;
    AUTO_H5 hid_t from = type_decode(type), to = type_decode(object->type);
    struct buffer converted = {0};
    if (!convert_packed(from, to, 1, fill, &converted))
        converted.size = 0;
    converted.size =
        object->has_pointers ? converted.size : min_u64(converted.size, object->element_size);
    return arena_adopt_buffer(&layout->arena, &converted);
}

static void copy_source_storage(struct layout *layout, struct object_layout *object)
{
    int skip = object->rule_kind == RULE_STACK;
    object->chunk[0] = 1;
    memcpy(object->chunk + skip, object->chunk_source->chunk,
           (size_t)(object->rank - skip) * sizeof(hsize_t));
    for (int axis = 0; axis < object->rank; axis++) {
        if (object->chunk[axis] > object->dims[axis]) /* only such an axis may be shorter */
            object->unlimited |= UINT32_C(1) << axis;
    }
    const char *missing = object->chunk_source->missing_filter;
    object->is_undecodable = missing != NULL;
    if (missing)
        notices_add(layout->notices, object->entry->label,
                    "%s: its chunks are copied under %s, whose plugin is missing here; readers "
                    "will need that plugin",
                    object->entry->label, missing);
}

void chunking_choose(struct layout *layout)
{
    const struct storage_options *storage = layout->storage;
    if (layout->plan->rules->is_contiguous &&
        (codec_spec_option(&storage->codec) || storage->chunk_rows != UNSET))
        notices_add(layout->notices, "",
                    "--codec, -z and --chunk-rows have no effect, since the rules ask for "
                    "contiguous storage");
    AUTO_FREE uint64_t *widest_rows = find_widest_rows(layout);
    for_each_object (object, layout) {
        if (!object_is_array(object))
            continue;
        object->fill = choose_fill(layout, object);
        object->element = object->has_pointers ? element_layout_decode(object->type) : NULL;
        object->is_sparse &= !object->rows_move;
        object->sparse_fill = object->fill;
        if (object->is_sparse && !object->fill.size)
            object->sparse_fill =
                bytes_of(arena_adopt(&layout->arena, xcalloc(1, object->element_size)),
                         object->element_size);
        if (layout->is_contiguous || (object_bytes(object) == 0 && !object->unlimited)) {
            object->unlimited = 0;
            continue;
        }
        object->chunk = arena_adopt(&layout->arena, xcalloc((size_t)object->rank, sizeof(hsize_t)));
        if (object->chunk_source)
            copy_source_storage(layout, object);
        else
            choose_chunk(layout, object, widest_rows[object->id]);
        compression_choose(layout, object);
    }
    compression_warn_of_changes(layout);
}

#include "rows/buckets.h"

#include <inttypes.h>

#include "comm/resources.h"
#include "util/arith.h"
#include "util/text.h"

#define MAX_BUCKET_ROWS (UINT64_C(1) << 30)
#define FEW_BUCKETS 64
#define MIN_REFUSED_BUCKET_BYTES (64 * MIB)

static uint64_t part_rows(const struct table *table, uint32_t part)
{
    return table->part_starts[part + 1] - table->part_starts[part];
}

void buckets_shape_largest(struct row_map *row_map)
{
    vec_each (table, &row_map->tables) {
        uint64_t rows = 0;
        for (uint32_t part = 0; part < row_map->part_count; part++)
            rows = max_u64(rows, part_rows(table, part));
        vec_each (column, &table->columns) {
            column->object->dims[0] = rows;
            column->object->chunk_source = NULL;
        }
    }
    for_each_object (object, row_map->layout)
        object->action = object->planned->is_hidden ? ACTION_DROP : object->action;
}

static bool size_column(const struct row_map *row_map, struct column *column, uint64_t round_bytes,
                        struct error *error)
{
    const struct object_layout *object = column->object;
    column->chunk = object->chunk;
    column->chunk_rows = object->chunk ? object->chunk[0] : 1;
    column->filters = object->filters;

    /* Small buckets share out well, but the more there are, the shorter a shuffle's batches. */
    uint64_t bytes = round_bytes / 16;
    if (row_map->sorts_by_event) {
        uint64_t all =
            table_kept_rows(row_map, table_of(row_map, object)) * column->estimated_row_bytes;
        bytes = min_u64(max_u64(bytes, all / FEW_BUCKETS), round_bytes / 4);
    }
    uint64_t rows = min_u64(MAX_BUCKET_ROWS, max_u64(1, bytes / column->estimated_row_bytes));
    uint64_t unit = object->has_pointers ? min_u64(rows, column->chunk_rows) : column->chunk_rows;
    column->bucket_rows = max_u64(unit, rows - rows % unit);
    column->buckets_per_part = divide_up(object->dims[0], column->bucket_rows);

    uint64_t least = min_u64(unit, object->dims[0]) * column->estimated_row_bytes;
    return unit == 1 || least <= max_u64(MIN_REFUSED_BUCKET_BYTES, 2 * round_bytes) ||
           fail(error,
                "%s: %s: rows that move are written %" PRIu64
                " at a time, which takes %s; lower --chunk-rows, or raise -b to twice that%s",
                object_first_input(row_map->layout, object), object->entry->path, unit,
                label_bytes(least).text, resources_memory_advice());
}

bool buckets_size(struct row_map *row_map, uint64_t round_bytes, struct error *error)
{
    uint64_t count = 0;
    vec_each (table, &row_map->tables) {
        vec_each (column, &table->columns) {
            if (column_is_sent(column) && !size_column(row_map, column, round_bytes, error))
                return false;
            column->first_bucket = count;
            count += column->buckets_per_part;
        }
    }
    row_map->buckets_per_part = count;
    return true;
}

void buckets_shape_part(struct row_map *row_map, uint32_t part)
{
    vec_each (table, &row_map->tables) {
        uint64_t rows = part_rows(table, part);
        vec_each (column, &table->columns) {
            struct object_layout *object = column->object;
            object->dims[0] = rows;
            if (!column->chunk)
                continue;
            /* Only an unlimited axis may be shorter than a chunk. */
            bool is_chunked = rows || object->unlimited;
            object->chunk = is_chunked ? column->chunk : NULL;
            object->filters = is_chunked ? column->filters : (struct bytes){0};
            column->chunk[0] =
                min_u64(column->chunk_rows, object->unlimited & 1 ? UINT64_MAX : max_u64(1, rows));
        }
    }
}

struct bucket bucket_at(const struct row_map *row_map, const struct column *column,
                        uint64_t output_row)
{
    const struct table *table = table_of(row_map, column->object);
    uint32_t part = table_part_at(row_map, table, output_row);
    uint64_t index = (output_row - table->part_starts[part]) / column->bucket_rows;
    uint64_t row = index * column->bucket_rows;
    return (struct bucket){.number =
                               part * row_map->buckets_per_part + column->first_bucket + index,
                           .object = column->object->id,
                           .part = part,
                           .first_output_row = table->part_starts[part] + row,
                           .first_row = row,
                           .rows = min_u64(column->bucket_rows, part_rows(table, part) - row)};
}

uint32_t bucket_owner(const struct row_map *row_map, const struct bucket *bucket,
                      uint32_t rank_count)
{
    bool is_serial = row_map->layout->objects[bucket->object].has_pointers;
    return is_serial ? ROOT_RANK : rank_for(bucket->number, rank_count);
}

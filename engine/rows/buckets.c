#include "rows/buckets.h"

#include <inttypes.h>

#include "util/arith.h"
#include "util/text.h"

#define MAX_BUCKET_ROWS (UINT64_C(1) << 30)
#define FEW_BUCKETS 64
#define MIN_REFUSED_BUCKET_BYTES (64 * MIB)

static uint64_t part_rows(const struct table *table, uint32_t part)
{
    return table->part_starts[part + 1] - table->part_starts[part];
}

void buckets_shape_largest(struct mapping *mapping)
{
    vec_each (table, &mapping->tables) {
        uint64_t rows = 0;
        for (uint32_t part = 0; part < mapping->part_count; part++)
            rows = max_u64(rows, part_rows(table, part));
        vec_each (column, &table->columns) {
            column->target->dims[0] = rows;
            column->target->donor = NULL;
        }
    }
    for_each_target (target, mapping->plan)
        target->action = target->is_hidden ? ACTION_DROP : target->action;
}

static bool size_column(const struct mapping *mapping, struct column *column, uint64_t round_bytes,
                        struct error *error)
{
    const struct target *target = column->target;
    column->chunk = target->chunk;
    column->chunk_rows = target->chunk ? target->chunk[0] : 1;
    column->filters = target->filters;

    /* Small buckets share out well, but scattered rows come in shorter lots the more there are. */
    uint64_t bytes = round_bytes / 16;
    if (mapping->sorts_by_event) {
        uint64_t all = table_kept_rows(mapping, table_of(mapping, target)) * column->row_weight;
        bytes = min_u64(max_u64(bytes, all / FEW_BUCKETS), round_bytes / 4);
    }
    uint64_t rows = min_u64(MAX_BUCKET_ROWS, max_u64(1, bytes / column->row_weight));
    uint64_t unit = target->is_variable ? min_u64(rows, column->chunk_rows) : column->chunk_rows;
    column->bucket_rows = max_u64(unit, rows - rows % unit);
    column->buckets_per_part = divide_up(target->dims[0], column->bucket_rows);

    uint64_t least = min_u64(unit, target->dims[0]) * column->row_weight;
    return unit == 1 || least <= max_u64(MIN_REFUSED_BUCKET_BYTES, 2 * round_bytes) ||
           fail(error,
                "%s: %s: rows that move are written %" PRIu64
                " at a time, which takes %s; lower --chunk-rows, or raise -b to twice that",
                target_first_input(mapping->plan, target), target->entry->path, unit,
                label_bytes(least).text);
}

bool buckets_size(struct mapping *mapping, uint64_t round_bytes, struct error *error)
{
    uint64_t count = 0;
    vec_each (table, &mapping->tables) {
        vec_each (column, &table->columns) {
            if (column_is_dealt(column) && !size_column(mapping, column, round_bytes, error))
                return false;
            column->first_bucket = count;
            count += column->buckets_per_part;
        }
    }
    mapping->buckets_per_part = count;
    return true;
}

void buckets_shape_part(struct mapping *mapping, uint32_t part)
{
    vec_each (table, &mapping->tables) {
        uint64_t rows = part_rows(table, part);
        vec_each (column, &table->columns) {
            struct target *target = column->target;
            target->dims[0] = rows;
            if (!column->chunk)
                continue;
            /* Only an unlimited axis may be shorter than a chunk. */
            bool is_chunked = rows || target->unlimited;
            target->chunk = is_chunked ? column->chunk : NULL;
            target->filters = is_chunked ? column->filters : (struct bytes){0};
            column->chunk[0] =
                min_u64(column->chunk_rows, target->unlimited & 1 ? UINT64_MAX : max_u64(1, rows));
        }
    }
}

struct bucket bucket_at(const struct mapping *mapping, const struct column *column, uint64_t place)
{
    const struct table *table = table_of(mapping, column->target);
    uint32_t part = table_part_at(mapping, table, place);
    uint64_t index = (place - table->part_starts[part]) / column->bucket_rows;
    uint64_t row = index * column->bucket_rows;
    return (struct bucket){part * mapping->buckets_per_part + column->first_bucket + index,
                           target_id(mapping->plan, column->target),
                           part,
                           table->part_starts[part] + row,
                           row,
                           min_u64(column->bucket_rows, part_rows(table, part) - row)};
}

uint32_t bucket_owner(const struct mapping *mapping, const struct bucket *bucket,
                      uint32_t rank_count)
{
    bool is_relayed = mapping->plan->targets[bucket->target].is_variable;
    return is_relayed ? METADATA_RANK : rank_for(bucket->number, rank_count);
}

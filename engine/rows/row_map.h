/*
 * Where each row goes, under the options that choose, order and divide rows. A table is the
 * datasets of a group, or of the groups of a --table, that have the same rows. Each row that it
 * keeps has an output row: its number in all the parts, laid end to end. All ranks hold the same
 * row map, which is filled in steps:
 *
 *   tables.h      which datasets move together
 *   slices.h      how the inputs' rows divide among the ranks
 *   count_pass.h  how many rows each part gets, from the values that decide it
 *   segments.h    where the rows go that another table holds by first and count
 *   buckets.h     how the output's rows divide among the ranks
 */
#pragma once

#include "rows/permutation.h"
#include "rows/predicate.h"

struct column {
    struct object_layout *object;
    bool is_filter_column;        /* its values say whether a row stays, or where it goes */
    uint64_t estimated_row_bytes; /* a guess, for values of variable length */
    uint64_t task_rows;           /* how many are read at a time */

    /* How the largest part stores it. */
    hsize_t *chunk;
    uint64_t chunk_rows;
    struct bytes filters;

    uint64_t bucket_rows, buckets_per_part, first_bucket;
};

/* A filter that another feature supplies, before the count pass. It clears `kept`. */
struct row_test {
    void (*apply)(void *context, const column_value_list *columns, uint64_t rows, bool *kept);
    void *context;
};

struct table {
    const struct object_layout *group;
    uint64_t rows; /* before any is dropped */
    VEC(struct column) columns;

    const struct row_choice *choice; /* may be NULL */
    VEC(struct predicate) predicates;
    struct row_test *inside;         /* NULL but under --inside */
    struct segments *holder;         /* NULL unless its rows go with those of another table */
    const struct object_layout *seq; /* NULL unless its rows follow their events */
    uint32_t counts;                 /* the table of its .seq_cnt, or NOT_FOUND */
    bool is_counts;                  /* such a table is made afresh, and has no slices */

    /* Though it has a .seq, its rows move as those of a table without one would. */
    bool is_regular;

    size_t first_slice, slice_count;
    struct permutation order; /* of the rows that stay, if it has no .seq */
    uint64_t *part_starts;    /* the first output row of each part, and the end */
};

/* Rows of a table that one rank reads in all its columns, and finds the output rows of. */
struct slice {
    uint32_t table, owner;
    uint64_t first, rows;
    uint64_t kept_before; /* by the table's earlier slices */
};

/* The rows of the event table are the events. */
struct event_map {
    uint32_t table; /* NOT_FOUND if they stay as they are */
    uint64_t rows, kept;
    uint64_t *kept_bits, *kept_before; /* by 64 events; NULL if all stay */
    struct permutation order;
    uint64_t *part_starts; /* as in a table */
};

struct column_index {
    uint32_t table, column;
};

struct row_map {
    struct layout *layout; /* whose shapes it changes */
    const struct row_options *options;
    const struct key_options *key_options;
    uint32_t part_count;
    uint32_t part; /* whose shapes the layout has */
    bool sorts_by_event;
    VEC(struct table) tables;
    struct column_index *indexes; /* by object, where its rows move */
    VEC(struct slice) slices;
    VEC(struct segments *) segments; /* a table's own come after those that hold it */
    struct event_map events;
    VEC(struct object_layout *) row_counts; /* see row_sums.h */
    uint64_t buckets_per_part;              /* of all columns */
    struct arena arena;
};
void row_map_free(struct row_map *row_map);

static inline struct table *table_of(const struct row_map *row_map,
                                     const struct object_layout *object)
{
    return object && object->rows_move ? &row_map->tables.at[row_map->indexes[object->id].table]
                                       : NULL;
}

static inline struct column *column_of(const struct row_map *row_map,
                                       const struct object_layout *object)
{
    return &table_of(row_map, object)->columns.at[row_map->indexes[object->id].column];
}

static inline bool is_in_event_table(const struct row_map *row_map,
                                     const struct object_layout *object)
{
    return object->rows_move && row_map->indexes[object->id].table == row_map->events.table;
}

static inline bool column_is_sent(const struct column *column)
{
    return !column->object->planned->is_hidden && object_row_bytes(column->object) > 0;
}

static inline bool table_is_filtered(const struct table *table)
{
    return table->choice || table->predicates.count || table->inside;
}

static inline uint64_t table_kept_rows(const struct row_map *row_map, const struct table *table)
{
    return table->part_starts[row_map->part_count];
}

/* Whether rows that were side by side stay so. NULL stands for rows that do not move. */
bool tables_move_alike(const struct row_map *row_map, const struct table *a, const struct table *b);

/* The part that has this output row. */
uint32_t table_part_at(const struct row_map *row_map, const struct table *table,
                       uint64_t output_row);

/* Fills in where each part starts, and the end, if `count` things are divided. */
void row_map_divide(const struct row_map *row_map, uint64_t count, uint64_t *starts);

/* The order of `count` rows or events. It depends on nothing else but the seed. */
struct permutation row_map_order(const struct row_map *row_map, uint64_t count);

/* Call once `kept_bits`, if there are any, are complete. */
void row_map_finalize_events(struct row_map *row_map);

/*
 * Turns a value of the merged .seq into the output row of that event; false if the event is
 * dropped. A value that stands for no event stays as it is, here and below.
 */
bool row_map_move_event(const struct row_map *row_map, int64_t *event);

/* These take the output row of an event. Rows without one are in the first part, or the last. */
uint32_t row_map_event_part(const struct row_map *row_map, int64_t event);
int64_t row_map_event_in_part(const struct row_map *row_map, int64_t event);

/* The rank for the `number`th of many like things. Neither neighbours nor strides crowd one. */
static inline uint32_t rank_for(uint64_t number, uint32_t rank_count)
{
    return (uint32_t)((number + scramble(number / rank_count) % rank_count) % rank_count);
}

#include "boxes/pair_search.h"

#include <inttypes.h>

#include "util/arith.h"

enum {
    CACHED_BATCH_POINTS = 1 << 12,
    THREAD_BATCH_POINTS = 1 << 15, /* worth starting one for */
    GPU_BATCH_POINTS = 1 << 20,
    FIRST_STEP_POINTS = 256,

    /* The limit, unless --max-pairs gives one. */
    PAIRS_PER_POINT = 100,
    LEAST_LIMIT = 1000000000,

    /* Beyond these, the pairs are counted to the end before any more is kept. */
    USUAL_PAIRS_PER_POINT = 16,
    FEW_PAIRS = 1 << 22,
};

void point_set_close(struct point_set *set)
{
    free(set->boxes.at);
    point_batch_free(&set->batch);
    pair_store_close(&set->pairs);
}

static uint64_t batch_points(const struct point_set *set)
{
    uint64_t threads = set->device->threads;
    if (set->device->is_on_gpu)
        return GPU_BATCH_POINTS;
    return threads > 1 ? min_u64(GPU_BATCH_POINTS, THREAD_BATCH_POINTS * threads)
                       : CACHED_BATCH_POINTS;
}

static bool build(struct join *join, void *context)
{
    struct point_set *set = context;
    return join_build_boxes(join, set->boxes.at, set->boxes.count, set->space.axis_count,
                            space_real_axes(&set->space));
}

static void keep_inside(void *context, const column_value_list *columns, uint64_t rows, bool *kept)
{
    struct point_set *set = context;
    uint64_t most = batch_points(set);
    AUTO_FREE uint64_t *matches = xcalloc(min_u64(rows, most), sizeof *matches);
    for (uint64_t first = 0; first < rows; first += most) {
        uint64_t count = min_u64(most, rows - first);
        point_batch_add(&set->batch, &set->space, columns, first, count);
        join_device_probe(set->device, &set->table, point_batch_take(&set->batch, &set->space),
                          count, matches);
        for (uint64_t i = 0; i < count; i++)
            kept[first + i] &= matches[i] != JOIN_NO_ROW;
    }
}

bool point_set_open(struct point_set *set, const word_list *paths, const struct corners *corners,
                    const long double *low, const long double *high, struct error *error)
{
    const struct row_map *row_map = set->row_inputs->row_map;
    const struct layout *layout = row_map->layout;
    const struct box_spec *spec = &row_map->options->boxes;
    if (!space_open(&set->space, layout, spec, paths, corners, error))
        return false;
    AUTO_FREE char *rows = box_spec_result(spec, paths, "rows");
    AUTO_FREE char *start = box_spec_result(spec, paths, "start");
    set->rows = layout_find(layout, rows);
    set->start = layout_find(layout, start);

    for (uint32_t row = 0; row < corners->count && set->boxes.count <= JOIN_MAX_BOXES; row++)
        space_add_box(&set->space, low + row * corners->axes, high + row * corners->axes, row,
                      &set->boxes);
    if (set->boxes.count > JOIN_MAX_BOXES)
        return fail(error,
                    "%s: cut at the edges of --period, the boxes are more than the limit of %d; "
                    "join to some of them at a time",
                    spec->corners.at[LOW], JOIN_MAX_BOXES);
    join_device_build(set->device, &set->table, build, set);

    const struct object_layout *points = set->space.columns[0];
    struct table *table = table_of(row_map, points);
    set->inside = (struct row_test){.apply = keep_inside, .context = set};
    if (spec->keeps_only_inside && table)
        table->inside = &set->inside;
    return !spec->keeps_only_inside || table || !points->dims[0] ||
           fail(error,
                "%s: --inside cannot choose among the rows of %s, which are not a column of "
                "its group; leave it out",
                object_first_input(layout, points), points->entry->path);
}

struct search {
    struct point_set *set;
    const struct table *table; /* NULL if the points do not move */
    uint64_t limit;
    bool keeps_pairs, is_within_limit; /* the second is known from an earlier search */
    uint64_t step, points, pairs;
    VEC(uint64_t) output_rows; /* of the batch */
    struct buffer found;
};

static bool refuse_too_many(const struct search *search, struct error *error)
{
    const struct layout *layout = search->set->row_inputs->row_map->layout;
    return fail(error,
                "%s: %s would list more than the limit of %" PRIu64
                " pairs of a point and a box; check the units of the boxes, or raise --max-pairs",
                object_first_input(layout, search->set->space.columns[0]),
                search->set->rows->entry->path, search->limit);
}

/* The points' output rows ascend, so each part's pairs lie together. */
static bool keep_pairs(struct search *search, const uint64_t *output_rows, struct error *error)
{
    struct pair_store *store = &search->set->pairs;
    uint64_t *pairs = (uint64_t *)search->found.data;
    size_t count = search->found.size / sizeof *pairs;
    for (size_t first = 0, end = 0; first < count; first = end) {
        uint32_t part = search->table
                            ? table_part_at(search->set->row_inputs->row_map, search->table,
                                            output_rows[pairs[first] >> 32])
                            : 0;
        const uint64_t *starts =
            search->table ? search->table->part_starts + part : (const uint64_t[]){0, UINT64_MAX};
        for (; end < count && output_rows[pairs[end] >> 32] < starts[1]; end++)
            pairs[end] = (pairs[end] & UINT32_MAX) << store->row_bits |
                         (output_rows[pairs[end] >> 32] - starts[0]);
        if (!pair_store_add(store, part, pairs + first, end - first, error))
            return false;
    }
    return true;
}

/* In steps that grow and shrink, so that the pairs of each fit in memory. */
static bool probe_batch(struct search *search, struct error *error)
{
    struct point_set *set = search->set;
    const uint64_t *words = point_batch_take(&set->batch, &set->space);
    uint64_t room =
        max_u64(set->pairs.list_pairs, set->device->is_on_gpu ? 4 * GPU_BATCH_POINTS : 0);
    for (uint64_t done = 0; done < search->output_rows.count;) {
        uint64_t count = min_u64(search->step, search->output_rows.count - done);
        uint64_t most = !search->keeps_pairs ? 0 : count == 1 ? UINT64_MAX : room;
        uint64_t found =
            join_device_pairs(set->device, &set->table, words + done * set->space.axis_count, count,
                              most, &search->found);
        if (found > room)
            search->step = max_u64(1, count * room / found / 2);
        else if (found < room / 2 && count == search->step)
            search->step *= 2;
        if (search->keeps_pairs && found > most)
            continue;
        search->points += count;
        search->pairs += found;
        if (search->pairs > search->limit)
            return refuse_too_many(search, error);
        search->keeps_pairs &= search->is_within_limit ||
                               search->pairs <= USUAL_PAIRS_PER_POINT * search->points + FEW_PAIRS;
        if (search->keeps_pairs && !keep_pairs(search, search->output_rows.at + done, error))
            return false;
        done += count;
    }
    search->output_rows.count = 0;
    return true;
}

static bool probe_slice(void *context, const struct row_mask *mask, const run_list *runs,
                        struct error *error)
{
    struct search *search = context;
    struct point_set *set = search->set;
    uint64_t most = batch_points(set);
    vec_each (run, runs) {
        for (uint64_t done = 0; done < run->count;) {
            uint64_t count = min_u64(run->count - done, most - set->batch.count);
            point_batch_add(&set->batch, &set->space, &mask->columns, run->from + done, count);
            for (; count--; done++)
                vec_append(&search->output_rows, (uint64_t)run->key + done);
            if (set->batch.count == most && !probe_batch(search, error))
                return false;
        }
    }
    return !set->batch.count || probe_batch(search, error);
}

static bool search_all(struct search *search, struct event_offsets *event_offsets,
                       struct error *error)
{
    const struct space *space = &search->set->space;
    const struct column_scan scan = {.columns = space->columns,
                                     .column_count = space->column_count,
                                     .scope = SCAN_OUTPUT_ROWS,
                                     .visit = probe_slice,
                                     .context = search};
    bool ok = column_scan_run(&scan, search->set->row_inputs, event_offsets, error);
    free(search->output_rows.at);
    buffer_free(&search->found);
    if (!ok)
        return false;
    comm_allreduce_sum(&search->pairs, 1);
    return search->pairs <= search->limit || refuse_too_many(search, error);
}

bool point_set_search(struct point_set *set, uint64_t box_count,
                      struct event_offsets *event_offsets, const char *scratch, struct error *error)
{
    const struct row_map *row_map = set->row_inputs->row_map;
    const struct box_spec *spec = &row_map->options->boxes;
    const struct object_layout *points = set->space.columns[0];
    const struct table *table = table_of(row_map, points);
    uint64_t limit =
        spec->max_pairs
            ? (uint64_t)spec->max_pairs
            : max_u64(LEAST_LIMIT, saturating_multiply(points->dims[0], PAIRS_PER_POINT));
    for (bool is_within_limit = false;; is_within_limit = true) {
        pair_store_close(&set->pairs);
        if (!pair_store_open(&set->pairs, box_count, points->dims[0],
                             table ? row_map->part_count : 1, scratch,
                             set->row_inputs->round_bytes / spec->points.count))
            return fail(error,
                        "%s: the points times the boxes are beyond the limit of 2^64; join to some "
                        "boxes at a time",
                        set->rows->entry->path);
        struct search search = {.set = set,
                                .table = table,
                                .limit = limit,
                                .keeps_pairs = true,
                                .is_within_limit = is_within_limit,
                                .step = FIRST_STEP_POINTS};
        if (!search_all(&search, event_offsets, error))
            return false;
        if (comm_any(!search.keeps_pairs))
            continue;
        pair_store_add_up(&set->pairs);
        if (!search.pairs && box_count && points->dims[0])
            notices_add(row_map->layout->notices, points->entry->path,
                        "no point of %s lies in a box of %s", points->entry->path,
                        spec->corners.at[LOW]);
        return true;
    }
}

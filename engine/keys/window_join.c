/* The join of --key-window: a row belongs to the event whose [start, end) holds its time. */
#include <inttypes.h>

#include "comm/comm.h"
#include "hdf5/type_promote.h"
#include "keys/global_index.h"
#include "util/arith.h"
#include "util/text.h"

enum {
    SAMPLES_PER_RANK = 32 /* of windows, to draw the shards' borders by */
};

typedef VEC(struct join_window) window_list;

struct window_index {
    struct event_index base;
    enum number_kind time_type; /* holds the bounds of all windows */
    window_list windows;
    VEC(uint64_t) borders; /* the first time of each shard but the first */
};

static bool open_index(struct event_index *base, struct error *error)
{
    struct window_index *index = (struct window_index *)base;
    const struct plan *plan = base->events->plan;
    base->width = 1;
    AUTO_H5 hid_t common = H5I_INVALID_HID;
    for (size_t i = WINDOW_START; plan->key->window.count && i <= WINDOW_END; i++) {
        uint32_t id = events_find_column(base->events, plan->key->window.at[i]);
        if (id == NOT_FOUND)
            continue;
        const struct entry *entry = &plan->catalog->entries.at[id];
        for_each_variant (variant, entry) {
            if (!variant->rows)
                continue;
            AUTO_H5 hid_t type = type_decode(variant_info(plan->catalog, variant)->type);
            AUTO_H5 hid_t so_far = common;
            common = so_far < 0 ? H5Tcopy(type) : type_common(so_far, type);
            if (common >= 0 && number_kind_of(common, &index->time_type))
                continue;
            AUTO_FREE char *name = type_text(type);
            return fail(error,
                        "%s: %s is %s, but the starts and ends of windows must be numbers that one "
                        "64-bit type holds; choose another --key-window",
                        plan_input(plan, variant->first_input), entry->path, name);
        }
    }
    return true;
}

static void close_index(struct event_index *base)
{
    struct window_index *index = (struct window_index *)base;
    free(index->windows.at);
    free(index->borders.at);
}

static bool read_windows(const struct window_index *index, struct reader *reader,
                         const struct row_range *range, window_list *windows, struct error *error)
{
    const struct plan *plan = index->base.events->plan;
    char *const *names = plan->key->window.at;
    AUTO_FREE uint64_t *starts = xcalloc(range->rows, 2 * sizeof *starts);
    uint64_t *ends = starts + range->rows;
    enum number_kind start_kind, end_kind;
    if (!numbers_read(starts, &start_kind, plan, reader, range, names[WINDOW_START], error))
        return false;
    if (!numbers_read(ends, &end_kind, plan, reader, range, names[WINDOW_END], error))
        return false;
    uint64_t first_row = index->base.events->sources[range->input].first_row + range->first;
    for (uint64_t i = 0; i < range->rows; i++) {
        struct join_window window = {.start = time_key_of(starts[i], start_kind, index->time_type),
                                     .end = time_key_of(ends[i], end_kind, index->time_type),
                                     .row = first_row + i};
        if (window.start > window.end || (index->time_type == NUMBER_REAL && window.end == NEVER)) {
            AUTO_FREE char *start = number_text(starts[i], start_kind);
            AUTO_FREE char *end = number_text(ends[i], end_kind);
            return fail(error,
                        "%s: row %" PRIu64 " of %s lasts from %s to %s, which is no window; mend "
                        "the file, or choose another --key-window",
                        plan_input(plan, range->input), range->first + i, range->group, start, end);
        }
        vec_append(windows, window);
    }
    return true;
}

static bool build_table(struct join *join, void *context)
{
    const window_list *windows = context;
    return join_build_windows(join, windows->at, windows->count);
}

static bool index_windows(struct window_index *index, struct error *error)
{
    struct events *events = index->base.events;
    window_list *windows = &index->windows;
    uint64_t count = windows->count, overlap = join_sort_windows(windows->at, &count);
    windows->count = count;
    if (!overlap) {
        join_device_build(&events->device, &index->base.table, build_table, windows);
        return true;
    }
    AUTO_FREE char *earlier = events_row_text(events, windows->at[overlap - 1].row);
    AUTO_FREE char *later = events_row_text(events, windows->at[overlap].row);
    return fail(error,
                "the windows of %s in %s and in %s overlap, so a time could belong to both; mend "
                "them, or choose another --key-window",
                events->plan->key->table, earlier, later);
}

static bool load_input(struct event_index *base, struct reader *reader,
                       const struct row_range *range, struct error *error)
{
    struct window_index *index = (struct window_index *)base;
    index->windows.count = 0;
    if (range->rows && !read_windows(index, reader, range, &index->windows, error))
        return false;
    return index_windows(index, error);
}

static uint32_t shard_of(const struct event_index *base, const uint64_t *time)
{
    const struct window_index *index = (const struct window_index *)base;
    return (uint32_t)upper_bound(index->borders.at, index->borders.count, sizeof *time, *time);
}

/* The borders are not known yet, so windows first go to the ranks in turn. */
static bool send_windows(struct event_index *base, struct reader *reader,
                         const struct row_range *range, struct exchange *exchange,
                         struct error *error)
{
    AUTO_VEC window_list windows = {0};
    bool ok = read_windows((struct window_index *)base, reader, range, &windows, error);
    vec_each (window, &windows) {
        if (window->start < window->end)
            put_struct(&exchange->to[window->row % comm_size()], window, sizeof *window);
    }
    return ok;
}

static void receive_windows(struct event_index *base, struct bytes rest)
{
    while (rest.size)
        vec_append(&((struct window_index *)base)->windows,
                   *(const struct join_window *)get_struct(&rest, sizeof(struct join_window)));
}

/* A window goes to every shard whose time it shares, so any two that overlap meet in one. */
static void divide_time(struct window_index *index)
{
    window_list *windows = &index->windows;
    AUTO_BUFFER struct buffer samples = {0};
    for (size_t i = 0; windows->count && i < SAMPLES_PER_RANK; i++)
        put_u64(&samples, windows->at[windows->count * i / SAMPLES_PER_RANK].start);
    comm_allgather(&samples);
    size_t count = samples.size / sizeof(uint64_t);
    if (count == 0)
        return;
    qsort(samples.data, count, sizeof(uint64_t), compare_u64_at);
    for (uint32_t rank = 1; rank < comm_size(); rank++)
        vec_append(&index->borders, ((const uint64_t *)samples.data)[count * rank / comm_size()]);

    AUTO_EXCHANGE struct exchange exchange = exchange_new();
    vec_each (window, windows) {
        uint32_t last = shard_of(&index->base, &(uint64_t){window->end - 1});
        for (uint32_t shard = shard_of(&index->base, &window->start); shard <= last;)
            put_struct(&exchange.to[shard++], window, sizeof *window);
    }
    comm_alltoallv(&exchange);
    windows->count = 0;
    receive_windows(&index->base, buffer_bytes(&exchange.inbox));
}

static bool load_shard(struct event_index *base, struct reader *reader, struct error *error)
{
    struct window_index *index = (struct window_index *)base;
    if (!global_index_distribute(base, reader, send_windows, receive_windows, error))
        return false;
    divide_time(index);
    return comm_all_ok(index_windows(index, error), error);
}

static bool read_times(const struct event_index *base, struct reader *reader,
                       const struct row_range *range, uint64_t *words, enum number_kind *kind,
                       struct error *error)
{
    const struct plan *plan = base->events->plan;
    return numbers_read(words, kind, plan, reader, range, plan->key->window.at[WINDOW_TIME], error);
}

static bool read_probes(const struct event_index *base, struct reader *reader,
                        const struct row_range *range, struct key_rows *probes, struct error *error)
{
    enum number_kind kind, time_type = ((const struct window_index *)base)->time_type;
    uint64_t *times = (uint64_t *)buffer_extend(&probes->words, range->rows * sizeof *times);
    if (!read_times(base, reader, range, times, &kind, error))
        return false;
    for (uint64_t row = 0; row < range->rows; row++)
        times[row] = time_key_of(times[row], kind, time_type);
    probes->rows += range->rows;
    return true;
}

static void search(struct event_index *base, const uint64_t *times, uint64_t count, uint64_t *rows)
{
    if (count) /* or else it may never have been loaded */
        join_device_probe(&base->events->device, &base->table, times, count, rows);
}

static char *probe_text(const struct event_index *base, struct reader *reader,
                        const struct row_range *row, struct error *error)
{
    uint64_t time;
    enum number_kind kind;
    if (!read_times(base, reader, row, &time, &kind, error))
        return NULL;
    return number_text(time, kind);
}

const struct join_kind window_join = {
    .how = DERIVED_BY_WINDOW,
    .probe_name = "time",
    .index_size = sizeof(struct window_index),
    .open = open_index,
    .close = close_index,
    .load_input = load_input,
    .load_shard = load_shard,
    .shard_of = shard_of,
    .read_probes = read_probes,
    .search = search,
    .probe_text = probe_text,
};

#include "keys/event_table.h"

#include <inttypes.h>
#include <string.h>

#include "comm/comm.h"
#include "hdf5/type_promote.h"
#include "util/arith.h"
#include "util/paths.h"
#include "util/text.h"

static uint32_t entry_in_table(const struct plan *plan, const char *name)
{
    AUTO_FREE char *path = path_join(plan->options->keys.spec.table, name);
    return catalog_find(plan->catalog, path, NULL);
}

static void find_sources(struct events *events, const input_entry_list *input_entries)
{
    const struct plan *plan = events->plan;
    const struct key_spec *key = &plan->options->keys.spec;
    uint32_t seq = entry_in_table(plan, key->seq), columns[MAX_KEY_WIDTH];
    for (size_t i = 0; i < key->columns.count; i++)
        columns[i] = entry_in_table(plan, key->columns.at[i]);

    size_t count = plan->set->inputs.count;
    struct event_source *sources = events->sources = xcalloc(count, sizeof *sources);
    vec_each (input_entry, input_entries) {
        struct event_source *source = &sources[input_entry->input];
        const struct object_info *info = &plan->catalog->infos.at[input_entry->info];
        if (input_entry->entry == seq) {
            source->rows = input_entry->rows;
            source->has_seq = !info->fields.is_derived;
        }
        for (size_t i = 0; i < key->columns.count; i++) {
            if (input_entry->entry == columns[i] && (info->fields.rank > 0 || info->link_target))
                *(info->fields.is_derived ? &source->source_columns : &source->own_columns) |=
                    UINT64_C(1) << i;
        }
    }
    comm_allreduce_sum((uint64_t *)sources, count * (sizeof *sources / sizeof(uint64_t)));
    for (size_t i = 1; i < count; i++)
        sources[i].first_row = sources[i - 1].first_row + sources[i - 1].rows;
}

static bool choose_time_type(struct events *events, struct error *error)
{
    const struct plan *plan = events->plan;
    AUTO_H5 hid_t common = H5I_INVALID_HID;
    for (size_t i = WINDOW_START; i <= WINDOW_END; i++) {
        uint32_t id = entry_in_table(plan, plan->options->keys.spec.window.at[i]);
        if (id == NOT_FOUND)
            continue;
        const struct entry *entry = &plan->catalog->entries.at[id];
        for_each_variant (variant, entry) {
            if (!variant->rows)
                continue;
            AUTO_H5 hid_t type = type_decode(variant_info(plan->catalog, variant)->type);
            AUTO_H5 hid_t so_far = common;
            common = so_far < 0 ? H5Tcopy(type) : type_common(so_far, type);
            if (common >= 0 && number_kind_of(common, &events->clock))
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

uint64_t events_demand(const struct events *events, enum derivation how)
{
    uint64_t rows = 0;
    vec_each (variant, &events->plan->catalog->variants) {
        if (variant_info(events->plan->catalog, variant)->fields.is_derived == how)
            rows = saturating_add(rows, variant->rows);
    }
    return rows;
}

bool events_open(struct events *events, const struct plan *plan,
                 const input_entry_list *input_entries, unsigned threads, uint64_t most_bytes,
                 struct error *error)
{
    *events =
        (struct events){plan, most_bytes, .keys_input = NOT_FOUND, .windows_input = NOT_FOUND};
    uint64_t demand = saturating_add(events_demand(events, DERIVED_BY_KEY),
                                     events_demand(events, DERIVED_BY_WINDOW));
    join_device_open(&events->join_device, (enum device)plan->options->keys.device,
                     demand / comm_size(), comm_rank_on_node(), threads);
    find_sources(events, input_entries);
    return !plan->options->keys.spec.window.count || choose_time_type(events, error);
}

void events_close(struct events *events)
{
    join_device_close(&events->join_device);
    buffer_free(&events->keys.words);
    free(events->sources);
    free(events->rows.at);
    free(events->windows.at);
    free(events->borders.at);
}

uint32_t events_input_of(const struct events *events, int64_t row)
{
    size_t low = 0;
    for (size_t high = events->plan->set->inputs.count; row >= 0 && high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        if (events->sources[middle].first_row <= (uint64_t)row)
            low = middle;
        else
            high = middle;
    }
    return (uint32_t)low;
}

struct row_range events_of(const struct events *events, uint32_t input)
{
    const struct key_spec *key = &events->plan->options->keys.spec;
    const struct event_source *source = &events->sources[input];
    size_t columns = (size_t)__builtin_popcountll(source->own_columns | source->source_columns);
    return (struct row_range){input, key->table, 0,
                              columns == key->columns.count ? source->rows : 0};
}

bool events_read_keys(const struct events *events, struct reader *reader,
                      const struct row_range *range, struct key_rows *keys, struct error *error)
{
    return key_rows_read(keys, events->plan, reader, range,
                         events->sources[range->input].source_columns, error);
}

bool events_read_windows(const struct events *events, struct reader *reader,
                         const struct row_range *range, window_list *windows, struct error *error)
{
    char *const *names = events->plan->options->keys.spec.window.at;
    AUTO_FREE uint64_t *starts = xcalloc(range->rows, 2 * sizeof *starts);
    uint64_t *ends = starts + range->rows;
    enum number_kind start_kind, end_kind;
    if (!numbers_read(starts, &start_kind, events->plan, reader, range, names[WINDOW_START],
                      error) ||
        !numbers_read(ends, &end_kind, events->plan, reader, range, names[WINDOW_END], error))
        return false;
    for (uint64_t i = 0; i < range->rows; i++) {
        struct join_window window = {time_key_of(starts[i], start_kind, events->clock),
                                     time_key_of(ends[i], end_kind, events->clock),
                                     events->sources[range->input].first_row + range->first + i};
        if (window.start > window.end || (events->clock == NUMBER_REAL && window.end == NEVER)) {
            AUTO_FREE char *start = number_text(starts[i], start_kind);
            AUTO_FREE char *end = number_text(ends[i], end_kind);
            return fail(error,
                        "%s: row %" PRIu64 " of %s lasts from %s to %s, which is no window; mend "
                        "the file, or choose another --key-window",
                        plan_input(events->plan, range->input), range->first + i, range->group,
                        start, end);
        }
        vec_append(windows, window);
    }
    return true;
}

/* "row 3 of a.h5", to be freed. */
static char *row_text(const struct events *events, uint64_t row)
{
    uint32_t input = events_input_of(events, (int64_t)row);
    return text_format("row %" PRIu64 " of %s", row - events->sources[input].first_row,
                       plan_input(events->plan, input));
}

static bool index_windows(struct events *events, struct error *error)
{
    window_list *windows = &events->windows;
    uint64_t count = windows->count, place = join_sort_windows(windows->at, &count);
    windows->count = count;
    if (!place) {
        join_device_build(&events->join_device, &events->join_device.windows, windows->at, count,
                          1);
        return true;
    }
    AUTO_FREE char *earlier = row_text(events, windows->at[place - 1].row);
    AUTO_FREE char *later = row_text(events, windows->at[place].row);
    return fail(error,
                "the windows of %s in %s and in %s overlap, so a time could belong to both; mend "
                "them, or choose another --key-window",
                events->plan->options->keys.spec.table, earlier, later);
}

static bool refuse_repeat(const struct events *events, uint64_t place, uint64_t row,
                          uint64_t other_row, struct error *error)
{
    const struct key_rows *keys = &events->keys;
    const char *table = events->plan->options->keys.spec.table;
    AUTO_FREE char *key =
        key_text(key_words(keys) + place * keys->width, keys->width, keys->signed_words);
    AUTO_FREE char *first = row_text(events, min_u64(row, other_row));
    AUTO_FREE char *second = row_text(events, max_u64(row, other_row));
    return fail(error,
                "%s lists the event %s twice, in %s and in %s; add the columns that tell them "
                "apart, as in -k %s/run,%s/subrun,%s/evt",
                table, key, first, second, table, table, table);
}

static uint64_t row_at(const struct events *events, uint64_t place)
{
    return events->rows.count ? events->rows.at[place]
                              : events->sources[events->keys_input].first_row + place;
}

static bool had_seq(const struct events *events, uint64_t row)
{
    return events->sources[events_input_of(events, (int64_t)row)].has_seq;
}

/* In a shard, inputs that bring their .seq may repeat keys, as long as no row asks for those. */
static bool check_repeats(struct events *events, struct error *error)
{
    const struct key_rows *keys = &events->keys;
    AUTO_FREE uint64_t *firsts = xcalloc(keys->rows, sizeof *firsts);
    join_device_probe(&events->join_device, &events->join_device.keys, key_words(keys), keys->rows,
                      firsts);
    for (uint64_t i = 0; i < keys->rows; i++) {
        uint64_t row = row_at(events, i), first_row = row_at(events, firsts[i]);
        if (row != first_row &&
            !(events->rows.count && had_seq(events, row) && had_seq(events, first_row)))
            return refuse_repeat(events, i, row, first_row, error);
    }
    for (uint64_t i = 0; i < events->rows.count; i++) {
        if (firsts[i] != i)
            events->rows.at[firsts[i]] = SEVERAL_ROWS;
    }
    return true;
}

bool events_index(struct events *events, enum derivation how, struct error *error)
{
    const struct key_rows *keys = &events->keys;
    if (how == DERIVED_BY_WINDOW)
        return index_windows(events, error);
    if (!keys->rows)
        return true;
    join_device_build(&events->join_device, &events->join_device.keys, key_words(keys), keys->rows,
                      keys->width);
    return events->join_device.keys.repeat == JOIN_NO_ROW || check_repeats(events, error);
}

bool events_load(struct events *events, struct reader *reader, uint32_t input, enum derivation how,
                 struct error *error)
{
    uint32_t *held = how == DERIVED_BY_KEY ? &events->keys_input : &events->windows_input;
    if (*held == input)
        return true;
    *held = input;
    struct row_range all = events_of(events, input);
    bool ok;
    if (how == DERIVED_BY_KEY) {
        events->keys.rows = events->keys.width = events->keys.words.size = 0;
        ok = !all.rows || events_read_keys(events, reader, &all, &events->keys, error);
    } else {
        events->windows.count = 0;
        ok = !all.rows || events_read_windows(events, reader, &all, &events->windows, error);
    }
    ok = ok && events_index(events, how, error);
    *held = ok ? input : NOT_FOUND;
    return ok;
}

void events_search(struct events *events, enum derivation how, const uint64_t *words,
                   uint64_t count, uint64_t *rows)
{
    if (how == DERIVED_BY_WINDOW) {
        join_device_probe(&events->join_device, &events->join_device.windows, words, count, rows);
    } else if (!events->keys.rows) {
        memset(rows, 0xff, count * sizeof *rows);
    } else {
        join_device_probe(&events->join_device, &events->join_device.keys, words, count, rows);
        for (uint64_t i = 0; i < count; i++)
            rows[i] = rows[i] == JOIN_NO_ROW ? JOIN_NO_ROW : row_at(events, rows[i]);
    }
}

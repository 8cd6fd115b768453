#include "rows/segments.h"

#include <inttypes.h>
#include <string.h>

#include "util/arith.h"
#include "util/paths.h"
#include "util/text.h"

#define DROPPED UINT64_MAX

static bool bind_column(struct segment_column *column)
{
    const struct object_layout *object = column->object;
    if (!object || !object_is_column(object) || object->has_pointers ||
        object_row_bytes(object) != object->element_size)
        return false;
    AUTO_H5 hid_t type = type_decode(object->type);
    bool is_whole = column->member == WHOLE_ELEMENT;
    AUTO_H5 hid_t own =
        is_whole ? H5Tcopy(type) : H5Tget_member_type(type, (unsigned)column->member);
    size_t offset = is_whole ? 0 : H5Tget_member_offset(type, (unsigned)column->member);
    return numeric_field_of(own, offset, &column->field) && column->field.is_plain &&
           column->field.kind != NUMBER_REAL;
}

/* Beside a field it is a field, and otherwise a dataset. */
static bool try_count(const struct layout *layout, struct segments *segments, const char *name)
{
    struct segment_column *first = &segments->first, *count = &segments->count;
    AUTO_H5 hid_t type = type_decode(first->object->type);
    AUTO_FREE char *path = path_beside(first->object->entry->path, name);
    *count = *first;
    if (first->member == WHOLE_ELEMENT)
        count->object = layout_find(layout, path);
    else if ((count->member = H5Tget_member_index(type, name)) < 0)
        return false;
    return bind_column(count) && count->object->entry->parent == first->object->entry->parent &&
           count->object->dims[0] == first->object->dims[0] &&
           (count->object != first->object || count->member != first->member);
}

/* first_hit goes with n_hits, and hit_start with hit_count. A wrong guess fails the check later. */
static bool guess_count(const struct layout *layout, struct segments *segments)
{
    static const char *const firsts[] = {"first", "start", "offset"};
    static const char *const counts[] = {"count", "n", "num", "length"};
    const struct segment_column *first = &segments->first;
    AUTO_H5 hid_t type = type_decode(first->object->type);
    AUTO_FREE char *name = first->member == WHOLE_ELEMENT
                               ? xstrdup(path_name(first->object->entry->path))
                               : type_member_name(type, (unsigned)first->member);
    bool is_first = false;
    for (size_t i = 0; i < COUNT_OF(firsts); i++) {
        const char *word = strstr(name, firsts[i]);
        is_first |= word != NULL;
        for (size_t k = 0; word && k < 2 * COUNT_OF(counts); k++) {
            AUTO_FREE char *guess =
                text_format("%.*s%s%s%s", (int)(word - name), name, counts[k / 2],
                            word + strlen(firsts[i]), k % 2 ? "s" : "");
            if (try_count(layout, segments, guess))
                return true;
        }
    }
    return is_first && try_count(layout, segments, "count");
}

bool segments_recognise(const struct layout *layout, struct object_layout *object,
                        const struct field_op *op, struct segments *segments)
{
    if (op->kind != RULE_OFFSET || op->is_key || op->base == NOT_FOUND || op->rule->form ||
        op->rule->owners || object->planned->is_hidden)
        return false;
    *segments = (struct segments){.first = {.object = object, .member = op->member},
                                  .offset = op,
                                  .held = &layout->objects[op->base]};
    if (!bind_column(&segments->first) || !object->dims[0] || !object_is_column(segments->held))
        return false;
    return op->rule->counts ? try_count(layout, segments, op->rule->counts)
                            : guess_count(layout, segments);
}

void segments_widen(struct layout *layout, struct segments *segments)
{
    struct object_layout *object = segments->first.object;
    AUTO_FREE struct value_range *ranges = xcalloc(object->ops.count, sizeof *ranges);
    ranges[segments->offset - object->ops.at].most = (long double)segments->held->dims[0] + 1;
    AUTO_H5 hid_t type = type_decode(object->type);
    AUTO_H5 hid_t widened = field_ops_widen(&object->ops, type, ranges);
    if (widened >= 0 && H5Tequal(type, widened) <= 0)
        layout_set_type(layout, object, widened);
}

/* What the ranks tell each other. A negative number becomes one beyond all rows. */
struct event_record {
    uint64_t event, output_row, first, count;
};
typedef VEC(struct event_record) record_list;

struct gathering {
    const struct segments *segments;
    bool takes_empty;
    struct buffer records;
};

static uint64_t number_at(const struct segment_column *column, const struct row_mask *mask,
                          uint64_t row)
{
    const unsigned char *values = values_of(&mask->columns, column->object);
    long double number =
        numeric_field_load(&column->field, values + row * column->object->element_size);
    return number < 0 ? UINT64_MAX : (uint64_t)number;
}

static bool note_events(void *context, const struct row_mask *mask, const run_list *runs,
                        struct error *error)
{
    (void)error;
    struct gathering *gathering = context;
    vec_each (run, runs) {
        for (uint64_t row = run->from; row < run->from + run->count; row++) {
            const struct event_record record = {
                .event = mask->slice->first + row,
                .output_row = (uint64_t)run->key + row - run->from,
                .first = number_at(&gathering->segments->first, mask, row),
                .count = number_at(&gathering->segments->count, mask, row)};
            if (record.count || gathering->takes_empty)
                put_struct(&gathering->records, &record, sizeof record);
        }
    }
    return true;
}

/* All events that have rows, or with `event_offsets`, all that stay. */
static bool gather(const struct segments *segments, const struct row_inputs *row_inputs,
                   struct event_offsets *event_offsets, record_list *records, struct error *error)
{
    struct object_layout *const columns[] = {segments->first.object, segments->count.object};
    struct gathering gathering = {.segments = segments, .takes_empty = event_offsets != NULL};
    const struct column_scan scan = {.columns = columns,
                                     .column_count = columns[0] == columns[1] ? 1 : 2,
                                     .scope = event_offsets ? SCAN_OUTPUT_ROWS : SCAN_ALL_ROWS,
                                     .visit = note_events,
                                     .context = &gathering};
    bool ok = column_scan_run(&scan, row_inputs, event_offsets, error);
    if (ok)
        comm_allgather(&gathering.records);
    *records = (record_list){.at = (struct event_record *)gathering.records.data,
                             .count = gathering.records.size / sizeof *records->at};
    return ok;
}

static int compare_firsts(const void *left, const void *right)
{
    return compare_u64(((const struct event_record *)left)->first,
                       ((const struct event_record *)right)->first);
}

static int compare_output_rows(const void *left, const void *right)
{
    return compare_u64(((const struct event_record *)left)->output_row,
                       ((const struct event_record *)right)->output_row);
}

static bool refuse_gap(const struct layout *layout, const struct segments *segments, uint64_t row,
                       struct error *error)
{
    return fail(
        error,
        "%s: %s and its counts in %s do not give each row of %s to exactly one event, from "
        "merged row %" PRIu64 " on, so they cannot move together; name the right counts with "
        "offset:DATASET,count=NAME, or leave the first out with --exclude",
        object_first_input(layout, segments->first.object), segments->first.object->entry->path,
        segments->count.object->entry->path, segments->held->entry->path, row);
}

static bool find_order(struct segments *segments, const struct row_inputs *row_inputs,
                       struct error *error)
{
    struct row_map *row_map = row_inputs->row_map;
    AUTO_VEC record_list records = {0};
    if (!gather(segments, row_inputs, NULL, &records, error))
        return false;
    vec_sort(&records, compare_firsts);
    segments->base = records.count && records.at->first == 1;
    segments->in_order.at =
        arena_adopt(&row_map->arena, xcalloc(records.count + 1, sizeof(struct segment)));
    uint64_t end = 0, rows = segments->held->dims[0];
    vec_each (record, &records) {
        if (record->first != end + segments->base || record->count > rows - end)
            return refuse_gap(row_map->layout, segments, end, error);
        segments->in_order.at[segments->in_order.count++] =
            (struct segment){.first = end, .output_row = DROPPED};
        end += record->count;
    }
    segments->in_order.at[segments->in_order.count].first = end;
    return end == rows || refuse_gap(row_map->layout, segments, end, error);
}

static struct segment *segment_at(const struct segments *segments, uint64_t row)
{
    return segments->in_order.at - 1 +
           upper_bound(&segments->in_order.at->first, segments->in_order.count,
                       sizeof(struct segment), row);
}

bool segments_place(struct segments *segments, const struct row_inputs *row_inputs,
                    struct event_offsets *event_offsets, struct error *error)
{
    struct row_map *row_map = row_inputs->row_map;
    bind_column(&segments->first); /* their types may have grown */
    bind_column(&segments->count);
    AUTO_VEC record_list kept = {0};
    if (!find_order(segments, row_inputs, error) ||
        !gather(segments, row_inputs, event_offsets, &kept, error))
        return false;
    vec_sort(&kept, compare_output_rows);

    const struct table *events = table_of(row_map, segments->first.object);
    const struct table *held = table_of(row_map, segments->held); /* NULL if it has no rows */
    segments->new_firsts = arena_adopt(&row_map->arena, xcalloc(events->rows, sizeof(uint64_t)));
    for (uint64_t part = 0, next = 0, end = 0; part < row_map->part_count; part++) {
        for (uint64_t start = end; next < events->part_starts[part + 1]; next++) {
            const struct event_record *record = &kept.at[next];
            segments->new_firsts[record->event] = end - start + segments->base;
            if (record->count)
                segment_at(segments, record->first - segments->base)->output_row = end;
            end += record->count;
        }
        if (held)
            held->part_starts[part + 1] = end;
    }
    return true;
}

void segments_find_rows(const struct segments *segments, const struct slice *slice, run_list *runs)
{
    uint64_t end = slice->first + slice->rows;
    if (!slice->rows)
        return;
    for (const struct segment *segment = segment_at(segments, slice->first); segment->first < end;
         segment++) {
        uint64_t first = max_u64(segment->first, slice->first);
        if (segment->output_row != DROPPED)
            vec_append(runs,
                       (struct run){.key = (int64_t)(segment->output_row + first - segment->first),
                                    .from = (uint32_t)(first - slice->first),
                                    .count = (uint32_t)(min_u64(segment[1].first, end) - first)});
    }
    runs_sort(runs);
}

void segments_renumber(const struct segments *segments, uint64_t first_event, uint64_t count,
                       unsigned char *values)
{
    const struct segment_column *first = &segments->first;
    for (uint64_t i = 0; i < count; i++, values += first->object->element_size) {
        if (numeric_field_load(&first->field, values) >= 0) /* which otherwise means "none" */
            numeric_field_store(&first->field, values,
                                (long double)segments->new_firsts[first_event + i]);
    }
}

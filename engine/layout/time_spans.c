#include "layout/time_spans.h"

#include <math.h>

#include "comm/comm.h"
#include "util/arith.h"

bool object_is_series(const struct plan *plan, const struct output_object *object)
{
    for_each_variant (variant, object->entry) {
        const struct object_info *info = variant_info(plan->catalog, variant);
        if (!info->fields.is_empty && (!info_is_series(info) || info->fields.is_derived))
            return false;
    }
    return object->action == ACTION_PLACE && object->rule_kind == RULE_CONCAT && object->axis == 0;
}

static int compare_spans(const void *left, const void *right)
{
    const struct time_span *a = left, *b = right;
    return a->object == b->object ? compare_u64(a->input, b->input)
                                  : compare_u64(a->object, b->object);
}

static bool read_span(const struct plan *plan, struct reader *reader, long double mark,
                      struct time_span *span, struct error *error)
{
    const struct description *dataset =
        reader_open(reader, span->input, plan->objects[span->object].entry->path, error);
    return dataset && series_read(reader, dataset, mark, &span->times, error);
}

/* Replaces this rank's spans by those of all. */
static void share(time_span_list *spans)
{
    AUTO_BUFFER struct buffer message = {0};
    buffer_append(&message, spans->at, spans->count * sizeof *spans->at);
    comm_allgather(&message);
    spans->count = 0;
    for (size_t offset = 0; offset < message.size; offset += sizeof *spans->at) {
        vec_append(spans, (struct time_span){0});
        memcpy(vec_last(spans), message.data + offset, sizeof *spans->at);
    }
    vec_sort(spans, compare_spans);
}

/* Leaves only this rank's spans. Those that reach beyond their mark are read again. */
static bool find_marks(const struct plan *plan, struct reader *reader, time_span_list *spans,
                       struct error *error)
{
    AUTO_VEC time_span_list all = *spans;
    *spans = (time_span_list){0};
    long double mark = INFINITY;
    for (size_t i = all.count; i-- > 0;) {
        struct time_span span = all.at[i];
        bool is_last = i + 1 == all.count || all.at[i + 1].object != span.object;
        mark = is_last ? INFINITY : fminl(mark, all.at[i + 1].times.first);
        if (input_scan_rank(&plan->set->inputs.at[span.input], comm_topology()) != comm_rank())
            continue;
        if (span.times.ascends && span.times.last >= mark &&
            !read_span(plan, reader, mark, &span, error))
            return false;
        vec_append(spans, span);
    }
    return true;
}

static bool read_own(const struct plan *plan, const input_entry_list *input_entries,
                     const bool *is_wanted, struct reader *reader, time_span_list *spans,
                     struct error *error)
{
    vec_each (own, input_entries) {
        if (!is_wanted[own->entry] || !own->rows)
            continue;
        vec_append(spans, (struct time_span){
                              .object = own->entry, .input = own->input, .rows = own->rows});
        if (!read_span(plan, reader, INFINITY, vec_last(spans), error))
            return false;
    }
    return true;
}

bool time_spans_read(const struct plan *plan, const input_entry_list *input_entries,
                     const bool *is_wanted, time_span_list *spans, struct error *error)
{
    struct reader *reader = scan_new_reader(plan->scan, 1);
    bool ok = comm_all_ok(read_own(plan, input_entries, is_wanted, reader, spans, error), error);
    if (ok) {
        share(spans);
        ok = comm_all_ok(find_marks(plan, reader, spans, error), error);
    }
    if (ok)
        share(spans);
    reader_free(reader);
    return ok;
}

time_span_list time_spans_at(const time_span_list *all, size_t first)
{
    size_t end = first;
    while (end < all->count && all->at[end].object == all->at[first].object)
        end++;
    return (time_span_list){.at = all->at + first, .count = end - first};
}

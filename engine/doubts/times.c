/* Finds a time coordinate that repeats or goes back where one input ends and the next begins. */
#include "doubts/inquiry.h"
#include "layout/time_spans.h"
#include "scan/netcdf.h"
#include "util/paths.h"
#include "util/text.h"

static int compare_starts(const void *left, const void *right)
{
    const struct time_span *a = left, *b = right;
    return (a->times.first > b->times.first) - (a->times.first < b->times.first);
}

/* Whether sorting helps: the inputs then follow each other or, with `may_overlap`, at least go on.
 */
static bool is_better_sorted(time_span_list spans, bool may_overlap)
{
    AUTO_VEC time_span_list sorted = {0};
    vec_each (span, &spans)
        vec_append(&sorted, *span);
    vec_sort(&sorted, compare_starts);
    bool is_reordered = false;
    for (size_t i = 1; i < sorted.count; i++) {
        const struct series *before = &sorted.at[i - 1].times, *own = &sorted.at[i].times;
        bool goes_on = own->first > before->first && own->last > before->last;
        if (own->first <= before->last && !(may_overlap && goes_on))
            return false;
        is_reordered |= sorted.at[i].input < sorted.at[i - 1].input;
    }
    return is_reordered;
}

/* Each input starts at one of the times of the one before, or after them, and goes further. */
static bool looks_restarted(time_span_list spans)
{
    for (const struct time_span *span = spans.at; span < vec_last(&spans); span++) {
        const struct series *own = &span->times, *next = &span[1].times;
        bool goes_on = next->first >= own->first && next->last >= own->last &&
                       (next->first > own->first || next->last > own->last);
        if (!goes_on || (next->first <= own->last && !own->has_mark))
            return false;
    }
    return true;
}

static bool is_named_by_preset(const struct object_layout *object)
{
    const struct rule *rule = object->planned->rule;
    return rule && rule->precedence == FROM_PRESET &&
           text_equal(path_name(rule->selector.path), path_name(object->entry->path));
}

static void judge(struct inquiry *inquiry, time_span_list spans)
{
    const struct layout *layout = inquiry->layout;
    const struct object_layout *object = &layout->objects[spans.at->object];
    bool is_scale = object->info->fields.is_scale;
    const struct time_span *back = NULL;
    vec_each (span, &spans) {
        if (!span->times.ascends || (span->times.has_repeats && !is_scale))
            return; /* the times of events, and no coordinate */
        if (!back && span > spans.at && span->times.first <= span[-1].times.last)
            back = span;
    }
    if (!back)
        return;

    AUTO_FREE char *evidence =
        text_format("ends at %s in %s, and then starts at %s in %s",
                    label_number(back[-1].times.last).text, layout_input(layout, back[-1].input),
                    label_number(back->times.first).text, layout_input(layout, back->input));
    AUTO_FREE char *quoted = text_quote(object->entry->path);
    struct doubt doubt = {.object = object, .evidence = evidence, .rule = "=concat"};
    if (is_better_sorted(spans, is_scale)) {
        notices_doubt(layout->notices, object->entry->path,
                      "%s %s; if the inputs should go by time, use --sort-by %s",
                      object->entry->path, evidence, quoted);
    } else if (looks_restarted(spans)) {
        doubt.condition = "if a restart repeated records";
        doubt.rule = "=unique";
        inquiry_add(inquiry, doubt);
    } else if (is_scale || is_named_by_preset(object)) {
        /* Otherwise each rank may well keep a log of the same period. */
        doubt.condition = "the files may be tiles or runs of one period, but if they are meant to "
                          "follow each other";
        inquiry_add(inquiry, doubt);
    }
}

/* The coordinate of a netCDF dimension that has no variable, as WRF's XTIME is. */
static bool stands_for_dimension(const struct layout *layout, const struct object_layout *object)
{
    const char *dimension = info_scale(object->info, 0);
    return dimension && netcdf_is_bare_dimension(layout->catalog, dimension);
}

bool doubt_times(struct inquiry *inquiry, struct error *error)
{
    const struct layout *layout = inquiry->layout;
    if (inquiry->options->rows.shuffle != UNSET || layout->plan->key->table)
        return true;
    AUTO_FREE bool *is_candidate = xcalloc(layout->object_count, sizeof *is_candidate);
    for_each_object (object, layout) {
        const struct rule *rule = object->planned->rule;
        if (!object_is_column(object) || object->mismatch || inquiry->is_doubted[object->id] ||
            (rule && rule->precedence != FROM_PRESET && !rule_is(rule, FORM_ALONG)) ||
            (layout->plan->rules->preset && !object->info->fields.is_scale &&
             !stands_for_dimension(layout, object) && !is_named_by_preset(object)))
            continue;
        is_candidate[object->id] =
            netcdf_is_time(layout->catalog, object->entry) &&
            !netcdf_is_bare_dimension(layout->catalog, object->entry->path) &&
            object_is_series(layout->plan, object->planned);
    }
    AUTO_FREE bool *is_sample = inquiry_pick_samples(inquiry, is_candidate);
    AUTO_VEC time_span_list spans = {0};
    if (!time_spans_read(layout->plan, inquiry->input_entries, is_sample, &spans, error))
        return inquiry_met_damage(error);
    for (size_t first = 0; first < spans.count; first += time_spans_at(&spans, first).count)
        judge(inquiry, time_spans_at(&spans, first));
    return true;
}

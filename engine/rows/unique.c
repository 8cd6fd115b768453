#include "rows/unique.h"

#include <inttypes.h>
#include <math.h>

#include "layout/time_spans.h"
#include "plan/loss_check.h"
#include "util/arith.h"
#include "util/text.h"

static bool is_time(const struct output_object *object)
{
    return rule_is(object->rule, FORM_UNIQUE) && object->action >= ACTION_VALUE &&
           !object->info->fields.is_moved;
}

/* What counts rows, or sums over them, would still count the dropped ones. */
static bool check_rules(const struct plan *plan, const struct output_object *time,
                        struct error *error)
{
    if (!object_is_series(plan, time))
        return fail(
            error,
            "%s: %s has not one number for each record; give the rule unique to the times alone",
            plan_first_input(plan, time), time->entry->label);
    for_each_object (object, plan) {
        vec_each (op, &object->ops) {
            bool is_header =
                op->kind == RULE_SUM && op->rule && op->rule->precedence == FROM_PRESET;
            if (op->base != NOT_FOUND || is_header)
                return fail(error,
                            "%s: %s counts rows, which the rule '%s' drops; merge without one of "
                            "the two, or without -k",
                            plan_first_input(plan, object), object->entry->label, time->rule->text);
        }
    }
    return true;
}

/* Nothing may be dropped that no later input goes through again. */
static bool check_order(const struct plan *plan, time_span_list spans, struct error *error)
{
    const char *path = plan->objects[spans.at->object].entry->path;
    AUTO_FREE char *quoted = text_quote(path);
    long double latest = -INFINITY;
    for (const struct time_span *span = vec_last(&spans); span >= spans.at; span--) {
        const char *input = plan_input(plan, span->input);
        if (!span->times.ascends)
            return fail(error,
                        "%s: %s does not ascend, so the rule unique cannot tell its repeats; merge "
                        "without that rule",
                        input, path);
        if (span > spans.at && span->times.first < span[-1].times.first)
            return fail(
                error, "%s: %s starts before that of %s; put the inputs in order with --sort-by %s",
                input, path, plan_input(plan, span[-1].input), quoted);
        if (span->times.below < span->rows && span->times.last > latest)
            return fail(error,
                        "%s: %s goes on to %s, which no later input reaches, so the rule unique "
                        "would lose records; leave out the input that ended early",
                        input, path, label_number(span->times.last).text);
        latest = fmaxl(latest, span->times.last);
    }
    return true;
}

static size_t shared_length(const char *a, const char *b)
{
    size_t length = 0;
    for (size_t i = 0; a[i] && a[i] == b[i]; i++)
        length = a[i] == '/' ? i + 1 : length;
    return length;
}

/* Whether it is outside the group of the time. */
static bool is_far(const struct output_object *object, const struct output_object *time)
{
    const char *path = time->entry->path;
    return shared_length(object->entry->path, path) < shared_length(path, path);
}

/* How closely an array goes with a time: by its dimension scale, or by its rows and its place. */
static size_t closeness(const struct output_object *object, const struct output_object *time)
{
    if (object == time || info_axis_of(object->info, object->entry->path, time->entry->path) >= 0)
        return SIZE_MAX;
    const char *dimension = info_scale(time->info, 0);
    if (dimension && info_axis_of(object->info, object->entry->path, dimension) >= 0)
        return SIZE_MAX;
    if ((is_far(object, time) && object->rule && object->rule->precedence != FROM_PRESET) ||
        info_scale(object->info, 0) || object->info->fields.is_scale || object->axis != 0 ||
        entry_rows_fingerprint(object->entry) != entry_rows_fingerprint(time->entry))
        return 0;
    return shared_length(object->entry->path, time->entry->path);
}

/* Sets `time_of`, by object. */
static bool find_records(const struct plan *plan, const struct output_object *time,
                         const struct output_object **time_of, struct error *error)
{
    for_each_object (object, plan) {
        const struct output_object **own = &time_of[object->id];
        if (object->action != ACTION_PLACE || object->rule_kind != RULE_CONCAT ||
            closeness(object, time) <= (*own ? closeness(object, *own) : 0))
            continue;
        if (object->axis != 0)
            return fail(error,
                        "%s: %s has its records along axis %d, and the rule unique drops only "
                        "rows; merge without it",
                        plan_first_input(plan, object), object->entry->label, object->axis);
        *own = time;
    }
    return true;
}

static void shorten(const time_span_list *spans, const struct output_object *const *time_of,
                    input_entry_list *input_entries)
{
    AUTO(id_table_free) struct id_table keys = {0};
    vec_each (span, spans)
        id_table_add(&keys, (uint32_t[]){span->object, span->input}, 2 * sizeof(uint32_t));
    vec_each (own, input_entries) {
        const struct output_object *time = time_of[own->entry];
        uint32_t id =
            time ? id_table_find(&keys, (uint32_t[]){time->id, own->input}, 2 * sizeof(uint32_t))
                 : NOT_FOUND;
        if (id != NOT_FOUND && spans->at[id].times.below < spans->at[id].rows)
            own->rows = min_u64(own->rows, spans->at[id].times.below);
    }
}

static bool report(const struct plan *plan, const struct options *options,
                   const time_span_list *spans, const struct output_object *const *time_of,
                   struct error *error)
{
    AUTO_STRINGS strings dropped = {0};
    AUTO_STRINGS strings guessed = {0};
    vec_each (span, spans) {
        if (span->times.below < span->rows)
            vec_append(&dropped,
                       text_format("%s of %s in %s",
                                   label_count(span->rows - span->times.below, "record").text,
                                   plan->objects[span->object].entry->path,
                                   plan_input(plan, span->input)));
    }
    if (!dropped.count)
        return true;
    for_each_object (object, plan) {
        const struct output_object *time = time_of[object->id];
        if (time && is_far(object, time) && closeness(object, time) != SIZE_MAX)
            vec_append(&guessed, xstrdup(object->entry->label));
        if (object->action >= ACTION_VALUE && object->rule_kind == RULE_SUM) {
            AUTO_FREE char *drop = suggest_rule(object->entry, RULE_DROP);
            notices_doubt(plan->notices, object->entry->label,
                          "the sum of %s includes the records that the rule unique leaves out; if "
                          "that makes it wrong, use --rule %s",
                          object->entry->label, drop);
        }
    }
    notices_warn(plan->notices, "a later input repeats these, so they are left out", &dropped);
    notices_warn(plan->notices,
                 "these lose the same rows, as they have the time's length in every input; "
                 "the rule concat keeps one whole",
                 &guessed);
    return loss_check(plan, options, &dropped, error);
}

bool unique_shorten(const struct plan *plan, const struct options *options,
                    input_entry_list *input_entries, struct error *error)
{
    AUTO_FREE bool *is_wanted = xcalloc(plan->object_count, sizeof *is_wanted);
    AUTO_FREE const struct output_object **time_of =
        xcalloc(plan->object_count, sizeof(struct output_object *));
    bool has_any = false;
    for_each_object (time, plan) {
        if (!is_time(time))
            continue;
        if (!check_rules(plan, time, error))
            return false;
        if (!find_records(plan, time, time_of, error))
            return false;
        has_any = is_wanted[time->id] = true;
    }
    if (!has_any)
        return true;

    AUTO_VEC time_span_list spans = {0};
    if (!time_spans_read(plan, input_entries, is_wanted, &spans, error))
        return false;
    for (size_t first = 0; first < spans.count; first += time_spans_at(&spans, first).count) {
        if (!check_order(plan, time_spans_at(&spans, first), error))
            return false;
    }
    shorten(&spans, time_of, input_entries);
    return report(plan, options, &spans, time_of, error);
}

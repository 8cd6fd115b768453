#include "plan/value_merge.h"

#include <string.h>

#include "hdf5/packed_values.h"
#include "hdf5/type_convert.h"
#include "plan/value_inputs.h"
#include "util/text.h"

struct merger {
    struct plan *plan;
    struct target *target;
    share_list shares;
    struct buffer result;
    struct error *error;
};

static const char *first_input(const struct merger *merger)
{
    return plan_input(merger->plan, merger->shares.at->input);
}

/* Puts the input and the object before the message. */
static bool blame(const struct merger *merger, const struct share *share)
{
    return fail(merger->error, "%s: %s: %s", plan_input(merger->plan, share->input),
                merger->target->entry->label, merger->error->text);
}

/* Appends the value in the target's type. */
static bool append_value(const struct merger *merger, const struct share *share, struct buffer *to)
{
    const struct form *form = share->form;
    if (bytes_equal(form->type, merger->target->type)) {
        buffer_append(to, form->value.data, form->value.size);
        return true;
    }
    AUTO_H5 hid_t from = type_decode(form->type), type = type_decode(merger->target->type);
    if (convert_flat(from, type, shape_volume(form->facts.rank, form->dims), form->value, to))
        return true;
    error_set(
        merger->error,
        "its value does not convert to the other inputs' type; give it the rule first or drop");
    return blame(merger, share);
}

/* A scalar and an array of one are the same to all who read them. */
static bool shaped_alike(const struct form *a, const struct form *b, int from_axis)
{
    if (!from_axis && shape_volume(a->facts.rank, a->dims) == 1)
        return shape_volume(b->facts.rank, b->dims) == 1;
    for (int axis = from_axis; a->facts.rank == b->facts.rank && axis < a->facts.rank; axis++) {
        if (a->dims[axis] != b->dims[axis])
            return false;
    }
    return a->facts.rank == b->facts.rank;
}

static bool check_shapes(const struct merger *merger, int from_axis)
{
    const struct form *first = merger->shares.at->form;
    vec_each (share, &merger->shares) {
        const struct form *form = share->form;
        if (shaped_alike(first, form, from_axis))
            continue;
        AUTO_FREE char *here = shape_text(form->facts.rank, form->dims);
        AUTO_FREE char *there = shape_text(first->facts.rank, first->dims);
        error_set(
            merger->error,
            "it has the shape %s here but %s in %s; give it a rule such as concat, first or drop",
            here, there, first_input(merger));
        return blame(merger, share);
    }
    return true;
}

static void take_shape(struct merger *merger, const struct form *form, bool stacked)
{
    struct target *target = merger->target;
    target->rank = form->facts.rank < 0 ? form->facts.rank : form->facts.rank + stacked;
    target->dims = arena_adopt(&merger->plan->arena, xcalloc(MAX_RANK + 1, sizeof(hsize_t)));
    target->dims[0] = merger->shares.count;
    for (int axis = 0; axis < form->facts.rank; axis++)
        target->dims[axis + stacked] = form->dims[axis];
}

/* Takes the first value, and finds the first input that has another. */
static bool take_first(struct merger *merger, const struct share **other)
{
    const struct share *first = merger->shares.at;
    take_shape(merger, first->form, false);
    if (!append_value(merger, first, &merger->result))
        return false;
    vec_each (share, &merger->shares) {
        AUTO_BUFFER struct buffer value = {0};
        if (share->form == first->form || *other)
            continue;
        if (!append_value(merger, share, &value))
            return false;
        if (!shaped_alike(first->form, share->form, 0) ||
            !bytes_equal(buffer_bytes(&value), buffer_bytes(&merger->result)))
            *other = share;
    }
    return true;
}

static bool line_up(struct merger *merger, bool stacked)
{
    if (!check_shapes(merger, !stacked))
        return false;
    take_shape(merger, merger->shares.at->form, stacked);
    merger->result.size = 0;
    vec_each (share, &merger->shares) {
        if (!stacked && share > merger->shares.at)
            merger->target->dims[0] += share->form->dims[0];
        if (!append_value(merger, share, &merger->result))
            return false;
    }
    return true;
}

static bool stack(struct merger *merger)
{
    merger->target->verb = VERB_STACK;
    if (!line_up(merger, true))
        return false;
    plan_notice_short_stack(merger->plan, merger->target);
    return true;
}

/* Beside an array of its own shape, an earlier stack cannot be told from an agreed array. */
static bool may_be_earlier_stack(const struct merger *merger)
{
    const struct input_set *set = merger->plan->set;
    const struct share *first = merger->shares.at;
    return set->earlier_inputs > 1 && set->inputs.at[first->input].is_earlier_output &&
           first->form == use_form(merger->plan->catalog, merger->target->entry->uses) &&
           first->form->facts.rank > 0 && first->form->dims[0] == set->earlier_inputs;
}

static bool keep_or_stack(struct merger *merger)
{
    struct target *target = merger->target;
    const char *label = target->entry->label;
    const struct share *other = NULL;
    if (!take_first(merger, &other))
        return false;
    if (!other) {
        target->verb = target->verb == VERB_NONE ? VERB_SAME : target->verb;
        return true;
    }
    AUTO_FREE char *first = target_suggest(target, VERB_FIRST);
    if (target->verb == VERB_NONE && may_be_earlier_stack(merger)) {
        AUTO_FREE char *concat = target_suggest(target, VERB_CONCAT);
        error_set(merger->error,
                  "it differs from that in %s, which may be a stack with an entry for each of its "
                  "files; if this is a merged file too, use --rule %s, and otherwise stack",
                  first_input(merger), concat);
        return blame(merger, other);
    }
    if (target->verb == VERB_NONE) {
        target->verb = VERB_STACK;
        plan_notice(merger->plan,
                    "%s differs between %s and %s, so it is stacked, one entry for each of the %zu "
                    "inputs that have it; --rule %s, or sum, does otherwise",
                    label, first_input(merger), plan_input(merger->plan, other->input),
                    merger->shares.count, first);
        return line_up(merger, true);
    }
    bool gives_meaning = target->entry->attribute && meaning_bit(target->entry->attribute);
    error_set(
        merger->error, "it differs from that in %s, %s; if that does not matter, use --rule %s",
        first_input(merger),
        gives_meaning ? "so the inputs' values mean different things" : "but must be the same",
        first);
    return blame(merger, other);
}

static bool widen_for_fold(struct merger *merger, const struct box *box)
{
    struct target *target = merger->target;
    size_t lanes = target->lanes.count;
    AUTO_FREE struct range *ranges = xcalloc(lanes, sizeof *ranges);
    vec_each (share, &merger->shares) {
        AUTO_BUFFER struct buffer value = {0};
        AUTO_FREE struct lane_facts *facts = xcalloc(lanes, sizeof *facts);
        if (!append_value(merger, share, &value))
            return false;
        lanes_survey(&target->lanes, box, value.data, target->element_size, facts);
        for (size_t i = 0; i < lanes; i++)
            lane_extend_range(&target->lanes.at[i], &facts[i], &ranges[i]);
    }
    AUTO_H5 hid_t type = type_decode(target->type),
                  widened = lanes_widen(&target->lanes, type, ranges);
    target_set_type(merger->plan, target, widened < 0 ? type : widened);
    return true;
}

static bool compute(struct merger *merger)
{
    struct target *target = merger->target;
    if (!check_shapes(merger, 0))
        return false;
    take_shape(merger, merger->shares.at->form, false);
    struct box box;
    box_set(&box, target->rank, NULL, target->dims);
    if (box_volume(&box) == 0)
        return true;
    if (!widen_for_fold(merger, &box))
        return false;

    AUTO_FREE struct lane_facts *no_offsets = xcalloc(target->lanes.count, sizeof *no_offsets);
    struct fold fold = {0};
    bool ok = true;
    vec_each (share, &merger->shares) {
        AUTO_BUFFER struct buffer value = {0};
        ok = ok && append_value(merger, share, &value) &&
             ((lanes_apply(&target->lanes, &box, value.data, target->element_size, no_offsets,
                           merger->error) &&
               fold_add(&fold, &target->lanes, &box, value.data, target->element_size,
                        merger->error)) ||
              blame(merger, share));
    }
    ok = ok && (fold_finish(&fold, &target->lanes, &box, target->element_size, merger->error) ||
                blame(merger, vec_last(&merger->shares)));
    buffer_append(&merger->result, fold.result.data, fold.result.size);
    fold_free(&fold);
    return ok;
}

static bool set_text(struct merger *merger, hid_t type, const char *text)
{
    struct target *target = merger->target;
    size_t size = strlen(text) + (H5Tget_strpad(type) == H5T_STR_NULLTERM);
    bool is_variable = H5Tis_variable_str(type) > 0;
    if (!is_variable && size > H5Tget_size(type)) {
        H5Tset_size(type, size);
        target_set_type(merger->plan, target, type);
    }
    for (uint64_t count = shape_volume(target->rank, target->dims); count--;) {
        if (is_variable) {
            flat_pack(type, 1, &text, NULL, &merger->result, merger->error);
            continue;
        }
        unsigned char *element = buffer_extend(&merger->result, target->element_size);
        memset(element, H5Tget_strpad(type) == H5T_STR_SPACEPAD ? ' ' : 0, target->element_size);
        for (size_t i = 0; text[i]; i++)
            element[i] = (unsigned char)text[i];
    }
    return true;
}

/* One number goes into every element; a list of another length gives the value its own shape. */
static bool set_numbers(struct merger *merger, hid_t type, const char *text)
{
    struct target *target = merger->target;
    AUTO_STRINGS strings words = {0};
    text_split(text, ',', &words);
    if (words.count > 1 && words.count != shape_volume(target->rank, target->dims)) {
        target->rank = 1;
        target->dims[0] = words.count;
    }
    AUTO_FREE struct range *ranges = xcalloc(words.count, sizeof *ranges);
    for (size_t i = 0; i < words.count; i++) {
        char *word = text_trim(words.at[i]), *end;
        long double number = strtold(word, &end);
        ranges[i] = (struct range){number, number};
        vec_append(&target->lanes,
                   (struct lane){WHOLE_ELEMENT, words.count > 1 ? (int64_t)i : EVERY_COLUMN,
                                 VERB_SET, .value = number, .base = NOT_FOUND});
        lanes_bind(&target->lanes, type);
        if (end == word || *end || !target->lanes.at[i].format) {
            AUTO_FREE char *name = type_text(type);
            return fail(merger->error, "'%s' is no value for its type, %s; mend the rule (%s)",
                        word, name, target->rule->source);
        }
    }
    AUTO_H5 hid_t widened = lanes_widen(&target->lanes, type, ranges);
    target_set_type(merger->plan, target, widened);
    struct box all;
    box_set(&all, 1, NULL, (hsize_t[]){shape_volume(target->rank, target->dims)});
    AUTO_FREE struct lane_facts *no_offsets = xcalloc(words.count, sizeof *no_offsets);
    return lanes_apply(&target->lanes, &all,
                       buffer_resize(&merger->result, all.count[0] * target->element_size),
                       target->element_size, no_offsets, merger->error);
}

static bool set(struct merger *merger)
{
    struct target *target = merger->target;
    AUTO_H5 hid_t type = type_decode(target->type);
    take_shape(merger, target->form, false);
    target->rank = target->rank < 0 ? 0 : target->rank;
    return (H5Tget_class(type) == H5T_STRING ? set_text(merger, type, target->rule->argument)
                                             : set_numbers(merger, type, target->rule->argument)) ||
           blame(merger, merger->shares.at);
}

static bool merge(struct merger *merger)
{
    struct target *target = merger->target;
    if (target->lanes.count && !verb_places(target->verb))
        return compute(merger);
    if (target->lanes.count) {
        error_set(merger->error, "columns of an attribute or a scalar can only be folded; give the "
                                 "whole a rule such as same or first");
        return blame(merger, merger->shares.at);
    }
    switch (target->verb) {
    case VERB_SET:
        return set(merger);
    case VERB_STACK:
        return stack(merger);
    case VERB_CONCAT:
        return merger->shares.at->form->facts.rank <= 0 ? stack(merger) : line_up(merger, false);
    case VERB_FIRST:
        if (target->entry->use_count > 1 && target->rule &&
            target->rule->authority == FROM_PRESET && target->rule->selector.attribute &&
            strchr(target->rule->selector.attribute, '*'))
            plan_notice(merger->plan, "%s differs between inputs, and the preset keeps that of %s",
                        target->entry->label, first_input(merger));
        return keep_or_stack(merger);
    default:
        return keep_or_stack(merger);
    }
}

bool value_needs_holdings(const struct target *target)
{
    if (target->action != ACTION_VALUE || target_takes_first(target))
        return false;
    return target->entry->use_count > 1 || target->lanes.count || target->verb == VERB_STACK ||
           target->verb == VERB_CONCAT;
}

/* An axis that stacking adds has no name. */
static void label_new_axis(struct merger *merger)
{
    struct target *target = merger->target;
    AUTO_H5 hid_t type = type_decode(target->type);
    if (target->rank != 1 || H5Tget_class(type) != H5T_STRING ||
        target->dims[0] + 1 != (hsize_t)merger->plan->targets[target->entry->parent].rank)
        return;
    AUTO_BUFFER struct buffer labels = merger->result;
    AUTO_FREE void *blank = xcalloc(1, target->element_size);
    merger->result = (struct buffer){0};
    flat_pack(type, 1, blank, NULL, &merger->result, merger->error);
    buffer_append(&merger->result, labels.data, labels.size);
    target->dims[0]++;
}

bool value_merge(struct plan *plan, struct target *target, const struct holding *holdings,
                 size_t count, struct error *error)
{
    struct merger merger = {plan, target, .error = error};
    shares_list(plan, target, holdings, count, &merger.shares);
    bool ok = merge(&merger);
    if (ok && target_labels_stack(plan, target))
        label_new_axis(&merger);
    target->value =
        (struct bytes){arena_adopt(&plan->arena, merger.result.data), merger.result.size};
    free(merger.shares.at);
    if (ok && target->rank > MAX_RANK)
        return fail(error, "%s has too many axes to be stacked; give it the rule first",
                    target->entry->label);
    return ok;
}

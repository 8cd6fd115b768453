#include "layout/value_merge.h"

#include <string.h>
#include <strings.h>

#include "hdf5/packed_values.h"
#include "hdf5/type_convert.h"
#include "layout/computed_value.h"
#include "layout/mismatch.h"
#include "plan/unify.h"
#include "util/paths.h"
#include "util/text.h"

struct merger {
    struct layout *layout;
    struct object_layout *object;
    value_input_list inputs;
    struct buffer result;
    struct error *error;
};

static const char *first_input(const struct merger *merger)
{
    return layout_input(merger->layout, merger->inputs.at->input);
}

/* Puts the input and the object before the message. */
static bool blame(const struct merger *merger, const struct value_input *input)
{
    return fail(merger->error, "%s: %s: %s", layout_input(merger->layout, input->input),
                merger->object->entry->label, merger->error->text);
}

/* Appends the value in the object's type. */
static bool append_value(const struct merger *merger, const struct value_input *input,
                         struct buffer *to)
{
    const struct object_info *info = input->info;
    if (bytes_equal(info->type, merger->object->type)) {
        buffer_append(to, info->value.data, info->value.size);
        return true;
    }
    AUTO_H5 hid_t from = type_decode(info->type), type = type_decode(merger->object->type);
    if (convert_packed(from, type, shape_volume(info->fields.rank, info->dims), info->value, to))
        return true;
    error_set(
        merger->error,
        "its value does not convert to the other inputs' type; give it the rule first or drop");
    return blame(merger, input);
}

/* A scalar and an array of one are the same to all who read them. */
static bool shaped_alike(const struct object_info *a, const struct object_info *b, int from_axis)
{
    if (!from_axis && shape_volume(a->fields.rank, a->dims) == 1)
        return shape_volume(b->fields.rank, b->dims) == 1;
    for (int axis = from_axis; a->fields.rank == b->fields.rank && axis < a->fields.rank; axis++) {
        if (a->dims[axis] != b->dims[axis])
            return false;
    }
    return a->fields.rank == b->fields.rank;
}

static bool check_shapes(const struct merger *merger, int from_axis)
{
    const struct object_info *first = merger->inputs.at->info;
    vec_each (input, &merger->inputs) {
        const struct object_info *info = input->info;
        if (shaped_alike(first, info, from_axis))
            continue;
        AUTO_FREE char *here = shape_text(info->fields.rank, info->dims);
        AUTO_FREE char *there = shape_text(first->fields.rank, first->dims);
        error_set(
            merger->error,
            "it has the shape %s here but %s in %s; give it a rule such as concat, first or drop",
            here, there, first_input(merger));
        return blame(merger, input);
    }
    return true;
}

static void set_shape(struct merger *merger, const struct object_info *info, bool stacked)
{
    struct object_layout *object = merger->object;
    object->rank = info->fields.rank < 0 ? info->fields.rank : info->fields.rank + stacked;
    object->dims = arena_adopt(&merger->layout->arena, xcalloc(MAX_RANK + 1, sizeof(hsize_t)));
    object->dims[0] = merger->inputs.count;
    for (int axis = 0; axis < info->fields.rank; axis++)
        object->dims[axis + stacked] = info->dims[axis];
}

/* Takes the first value, and finds the first input that has another. */
static bool copy_first(struct merger *merger, const struct value_input **other)
{
    const struct value_input *first = merger->inputs.at;
    set_shape(merger, first->info, false);
    if (!append_value(merger, first, &merger->result))
        return false;
    vec_each (input, &merger->inputs) {
        AUTO_BUFFER struct buffer value = {0};
        if (input->info == first->info || *other)
            continue;
        if (!append_value(merger, input, &value))
            return false;
        if (!shaped_alike(first->info, input->info, 0) ||
            !bytes_equal(buffer_bytes(&value), buffer_bytes(&merger->result)))
            *other = input;
    }
    return true;
}

static void note_stacked_inputs(struct merger *merger)
{
    if (merger->object->entry->attribute) /* only datasets are traced */
        return;
    uint32_t *inputs = xcalloc(merger->inputs.count, sizeof *inputs);
    for (size_t i = 0; i < merger->inputs.count; i++)
        inputs[i] = merger->inputs.at[i].input;
    merger->object->stacked_inputs = arena_adopt(&merger->layout->arena, inputs);
}

static bool line_up(struct merger *merger, bool stacked)
{
    if (!check_shapes(merger, !stacked))
        return false;
    set_shape(merger, merger->inputs.at->info, stacked);
    merger->result.size = 0;
    if (stacked)
        note_stacked_inputs(merger);
    vec_each (input, &merger->inputs) {
        if (!stacked && input > merger->inputs.at)
            merger->object->dims[0] += input->info->dims[0];
        if (!append_value(merger, input, &merger->result))
            return false;
    }
    return true;
}

static bool stack(struct merger *merger)
{
    merger->object->rule_kind = RULE_STACK;
    if (!line_up(merger, true))
        return false;
    layout_notice_short_stack(merger->layout, merger->object);
    return true;
}

/* Beside an array of its own shape, an earlier stack cannot be told from an agreed array. */
static bool may_be_earlier_stack(const struct merger *merger)
{
    const struct input_set *set = merger->layout->set;
    const struct value_input *first = merger->inputs.at;
    return set->earlier_inputs > 1 && set->inputs.at[first->input].is_earlier_output &&
           first->info == variant_info(merger->layout->catalog, merger->object->entry->variants) &&
           first->info->fields.rank > 0 && first->info->dims[0] == set->earlier_inputs;
}

/* CF has two names for each of three calendars. */
static const char *calendar_name(const char *text)
{
    static const char *const synonyms[][2] = {
        {"gregorian", "standard"}, {"365_day", "noleap"}, {"366_day", "all_leap"}};
    for (size_t i = 0; i < COUNT_OF(synonyms); i++) {
        if (!strcasecmp(text, synonyms[i][0]))
            return synonyms[i][1];
    }
    return text;
}

static bool may_be_spellings(const char *attribute, const char *a, const char *b)
{
    if (text_equal(attribute, "calendar"))
        return !strcasecmp(calendar_name(a), calendar_name(b));
    return !strstr(a, " since ") && !strstr(b, " since ");
}

/* Keeping the first would misread the other inputs' numbers, unless only a spelling differs. */
static char *way_out_of_difference(const struct merger *merger, const struct value_input *other)
{
    const struct entry *entry = merger->object->entry;
    AUTO_FREE char *first = suggest_rule(entry, RULE_FIRST);
    if (entry->attribute && unit_attribute_bit(entry->attribute)) {
        AUTO_FREE char *text = info_text(other->info);
        AUTO_FREE char *model = info_text(merger->inputs.at->info);
        if (unit_attribute_packs(merger->layout->plan, entry))
            return xstrdup("so the inputs' values mean different things; " UNPACK_ADVICE);
        if (!text || !model || !may_be_spellings(entry->attribute, text, model))
            return xstrdup("so the inputs' values mean different things; rewrite the inputs so "
                           "that they agree");
        return text_format("so the inputs' values mean different things; convert one, or if these "
                           "are two spellings of one thing, use --rule %s",
                           first);
    }
    const struct rule *rule = merger->object->planned->rule;
    if (rule && rule->kind == RULE_SAME && rule->argument)
        return text_format("but must be the same; %s", rule->argument);
    const char *preset = merger->layout->plan->rules->preset;
    if (!entry->attribute && rule && rule->precedence == FROM_PRESET &&
        (!preset || text_equal(preset, "netcdf"))) {
        AUTO_FREE char *by_scalar = mismatch_advice_of_scalars(merger->layout);
        if (by_scalar)
            return text_format("but must be the same; %s", by_scalar);
        AUTO_FREE char *stack = suggest_rule(entry, RULE_STACK);
        return text_format(
            "but must be the same; keep each input's along a new dimension with --rule %s", stack);
    }
    if (preset && rule && rule->precedence == FROM_PRESET)
        return text_format(
            "but the preset %s needs it to agree, or readers would take the other "
            "inputs' values wrongly; check that the files are of one set, or rewrite them alike",
            preset);
    return text_format("but must be the same; if that does not matter, use --rule %s", first);
}

static bool fail_as_different(const struct merger *merger, const struct value_input *other)
{
    AUTO_FREE char *here = info_value_text(other->info);
    AUTO_FREE char *there = info_value_text(merger->inputs.at->info);
    AUTO_FREE char *values =
        here && there ? text_format(" (%s here, %s there)", here, there) : xstrdup("");
    AUTO_FREE char *way_out = way_out_of_difference(merger, other);
    error_set(merger->error, "it differs from that in %s%s, %s", first_input(merger), values,
              way_out);
    return blame(merger, other);
}

static bool pick_text(struct merger *merger)
{
    const struct value_input *best = merger->inputs.at;
    vec_each (input, &merger->inputs) {
        AUTO_FREE char *text = info_text(input->info);
        AUTO_FREE char *so_far = info_text(best->info);
        int order = text && so_far ? text_compare_numeric(text, so_far) : 0;
        best = (merger->object->rule_kind == RULE_MIN ? order < 0 : order > 0) ? input : best;
    }
    set_shape(merger, best->info, false);
    return append_value(merger, best, &merger->result);
}

static bool keep_or_stack(struct merger *merger)
{
    struct object_layout *object = merger->object;
    const char *label = object->entry->label;
    const struct value_input *other = NULL;
    if (!copy_first(merger, &other))
        return false;
    if (!other) {
        object->rule_kind = object->rule_kind == RULE_NONE ? RULE_SAME : object->rule_kind;
        return true;
    }
    AUTO_FREE char *first = suggest_rule(object->entry, RULE_FIRST);
    if (object->rule_kind == RULE_NONE && may_be_earlier_stack(merger)) {
        AUTO_FREE char *concat = suggest_rule(object->entry, RULE_CONCAT);
        error_set(merger->error,
                  "it differs from that in %s, which may be a stack with an entry for each of its "
                  "files; if this is a merged file too, use --rule %s, and otherwise stack",
                  first_input(merger), concat);
        return blame(merger, other);
    }
    if (object->rule_kind == RULE_NONE) {
        object->rule_kind = RULE_STACK;
        notices_add(merger->layout->notices, merger->object->entry->label,
                    "%s differs between %s and %s, so it is stacked, one entry for each of the %zu "
                    "inputs that have it; --rule %s, or sum, does otherwise",
                    label, first_input(merger), layout_input(merger->layout, other->input),
                    merger->inputs.count, first);
        return line_up(merger, true);
    }
    return fail_as_different(merger, other);
}

static bool widen_for_reduction(struct merger *merger, const struct box *box)
{
    struct object_layout *object = merger->object;
    size_t ops = object->ops.count;
    AUTO_FREE struct value_range *ranges = xcalloc(ops, sizeof *ranges);
    vec_each (input, &merger->inputs) {
        AUTO_BUFFER struct buffer value = {0};
        AUTO_FREE struct field_stats *stats = xcalloc(ops, sizeof *stats);
        if (!append_value(merger, input, &value))
            return false;
        field_ops_survey(&object->ops, box, value.data, object->element_size, stats);
        for (size_t i = 0; i < ops; i++)
            field_op_extend_range(&object->ops.at[i], &stats[i], &ranges[i]);
    }
    AUTO_H5 hid_t type = type_decode(object->type),
                  widened = field_ops_widen(&object->ops, type, ranges);
    layout_set_type(merger->layout, object, widened < 0 ? type : widened);
    return true;
}

static bool compute(struct merger *merger)
{
    struct object_layout *object = merger->object;
    if (!check_shapes(merger, 0))
        return false;
    set_shape(merger, merger->inputs.at->info, false);
    struct box box;
    box_set(&box, object->rank, NULL, object->dims);
    if (box_volume(&box) == 0)
        return true;
    if (!widen_for_reduction(merger, &box))
        return false;

    AUTO_FREE struct field_stats *no_offsets = xcalloc(object->ops.count, sizeof *no_offsets);
    AUTO(reduction_free) struct reduction reduction = {0};
    size_t size = object->element_size;
    vec_each (input, &merger->inputs) {
        AUTO_BUFFER struct buffer value = {0};
        if (!append_value(merger, input, &value))
            return false;
        if (!field_ops_apply(&object->ops, &box, value.data, size, no_offsets, merger->error))
            return blame(merger, input);
        if (!reduction_add(&reduction, &object->ops, &box, value.data, size, merger->error))
            return blame(merger, input);
    }
    if (!reduction_finish(&reduction, &object->ops, &box, size, merger->error))
        return blame(merger, vec_last(&merger->inputs));
    buffer_append(&merger->result, reduction.result.data, reduction.result.size);
    return true;
}

static void set_text(struct merger *merger, hid_t type, const char *text)
{
    struct object_layout *object = merger->object;
    size_t size = strlen(text) + (H5Tget_strpad(type) == H5T_STR_NULLTERM);
    bool has_pointers = H5Tis_variable_str(type) > 0;
    if (!has_pointers && size > H5Tget_size(type)) {
        H5Tset_size(type, size);
        layout_set_type(merger->layout, object, type);
    }
    for (uint64_t count = shape_volume(object->rank, object->dims); count--;) {
        if (has_pointers) {
            packed_encode(type, 1, &text, NULL, &merger->result, merger->error);
            continue;
        }
        unsigned char *element = buffer_extend(&merger->result, object->element_size);
        memset(element, H5Tget_strpad(type) == H5T_STR_SPACEPAD ? ' ' : 0, object->element_size);
        for (size_t i = 0; text[i]; i++)
            element[i] = (unsigned char)text[i];
    }
}

/* One number goes into every element; a list of another length gives the value its own shape. */
static bool set_numbers(struct merger *merger, hid_t type, const char *text)
{
    struct object_layout *object = merger->object;
    AUTO_STRINGS strings words = {0};
    text_split(text, ',', &words);
    if (words.count > 1 && words.count != shape_volume(object->rank, object->dims)) {
        object->rank = 1;
        object->dims[0] = words.count;
    }
    AUTO_FREE struct value_range *ranges = xcalloc(words.count, sizeof *ranges);
    for (size_t i = 0; i < words.count; i++) {
        char *word = text_trim(words.at[i]), *end;
        long double number = strtold(word, &end);
        ranges[i] = (struct value_range){.least = number, .most = number};
        vec_append(&object->ops,
                   (struct field_op){.member = WHOLE_ELEMENT,
                                     .column = words.count > 1 ? (int64_t)i : EVERY_COLUMN,
                                     .kind = RULE_SET,
                                     .value = number,
                                     .base = NOT_FOUND});
        field_ops_bind(&object->ops, type);
        if (end == word || *end || !object->ops.at[i].is_number) {
            AUTO_FREE char *name = type_text(type);
            return fail(merger->error, "'%s' is no value for its type, %s; mend the rule (%s)",
                        word, name, object->planned->rule->source);
        }
    }
    AUTO_H5 hid_t widened = field_ops_widen(&object->ops, type, ranges);
    layout_set_type(merger->layout, object, widened);
    struct box all;
    box_set(&all, 1, NULL, (hsize_t[]){shape_volume(object->rank, object->dims)});
    AUTO_FREE struct field_stats *no_offsets = xcalloc(words.count, sizeof *no_offsets);
    return field_ops_apply(&object->ops, &all,
                           buffer_resize(&merger->result, all.count[0] * object->element_size),
                           object->element_size, no_offsets, merger->error);
}

static bool set(struct merger *merger)
{
    struct object_layout *object = merger->object;
    AUTO_H5 hid_t type = type_decode(object->type);
    set_shape(merger, object->info, false);
    object->rank = object->rank < 0 ? 0 : object->rank;
    const struct rule *rule = object->planned->rule;
    AUTO_FREE char *text = rule_is(rule, FORM_COMPUTE)
                               ? computed_value_text(merger->layout, object, merger->error)
                               : xstrdup(rule->argument);
    if (!text)
        return blame(merger, merger->inputs.at);
    if (H5Tget_class(type) == H5T_STRING)
        set_text(merger, type, text);
    else if (!set_numbers(merger, type, text))
        return blame(merger, merger->inputs.at);
    return true;
}

static bool merge(struct merger *merger)
{
    struct object_layout *object = merger->object;
    if (object->ops.count && !rule_kind_places(object->rule_kind))
        return compute(merger);
    if (object->ops.count) {
        error_set(merger->error, "columns of an attribute or a scalar can only be folded; give the "
                                 "whole a rule such as same or first");
        return blame(merger, merger->inputs.at);
    }
    switch (object->rule_kind) {
    case RULE_MIN:
    case RULE_MAX:
        return pick_text(merger);
    case RULE_SET:
        return set(merger);
    case RULE_STACK:
        return stack(merger);
    case RULE_CONCAT:
        if (merger->inputs.at->info->fields.rank <= 0)
            return stack(merger);
        return line_up(merger, false);
    case RULE_FIRST:
        if (object->entry->variant_count > 1 && object->planned->rule &&
            object->planned->rule->precedence == FROM_PRESET &&
            object->planned->rule->selector.attribute &&
            strchr(object->planned->rule->selector.attribute, '*'))
            notices_add(merger->layout->notices, merger->object->entry->label,
                        "%s differs between inputs, and the preset keeps that of %s",
                        object->entry->label, first_input(merger));
        return keep_or_stack(merger);
    default:
        return keep_or_stack(merger);
    }
}

bool value_needs_input_entries(const struct object_layout *object)
{
    if (object->action != ACTION_VALUE || object_takes_first(object->planned))
        return false;
    return object->entry->variant_count > 1 || object->ops.count ||
           object->rule_kind == RULE_STACK || object->rule_kind == RULE_CONCAT;
}

/* An axis that stacking adds has no name. */
static void label_new_axis(struct merger *merger)
{
    struct object_layout *object = merger->object;
    AUTO_H5 hid_t type = type_decode(object->type);
    if (object->rank != 1 || H5Tget_class(type) != H5T_STRING ||
        object->dims[0] + 1 != (hsize_t)merger->layout->objects[object->entry->parent].rank)
        return;
    AUTO_BUFFER struct buffer labels = merger->result;
    AUTO_FREE void *blank = xcalloc(1, object->element_size);
    merger->result = (struct buffer){0};
    packed_encode(type, 1, blank, NULL, &merger->result, merger->error);
    buffer_append(&merger->result, labels.data, labels.size);
    object->dims[0]++;
}

static void forget_absent_members(struct merger *merger)
{
    struct object_layout *object = merger->object;
    AUTO_STRINGS strings names = {0};
    info_texts(object->info, &names);
    if (object->rank != 1 || names.count != object->dims[0])
        return;
    AUTO_H5 hid_t type = type_decode(object->type);
    AUTO_BUFFER struct buffer all = merger->result;
    AUTO_FREE size_t *sizes = packed_element_sizes(type, names.count, buffer_bytes(&all));
    merger->result = (struct buffer){0};
    for (size_t i = 0, at = 0; i < names.count; at += sizes[i++]) {
        AUTO_FREE char *path = path_join(object->entry->path, names.at[i]);
        const struct output_object *member = plan_find(merger->layout->plan, path);
        if (member && (member->action == ACTION_DROP || member->is_hidden))
            object->dims[0]--;
        else
            buffer_append(&merger->result, all.data + at, sizes[i]);
    }
}

bool value_merge(struct layout *layout, struct object_layout *object, const value_input_list *given,
                 struct error *error)
{
    struct merger merger = {.layout = layout, .object = object, .error = error};
    value_inputs_list(layout, object, given, &merger.inputs);
    bool ok = merge(&merger);
    if (ok && rule_is(object->planned->rule, FORM_MEMBERS))
        forget_absent_members(&merger);
    if (ok && object_labels_stack(layout->plan, object->planned))
        label_new_axis(&merger);
    object->value = arena_adopt_buffer(&layout->arena, &merger.result);
    free(merger.inputs.at);
    if (ok && object->rank > MAX_RANK)
        return fail(error, "%s has too many axes to be stacked; give it the rule first",
                    object->entry->label);
    return ok;
}

#include "plan/field_rules.h"

#include <string.h>

#include "hdf5/type_promote.h"
#include "plan/fill_rule.h"
#include "read/rule_match.h"
#include "util/paths.h"
#include "util/text.h"

/* In order. A rule for the whole object silences the column rules of lesser precedence. */
static rule_list column_rules(const struct plan *plan, const struct output_object *object)
{
    rule_list rules = rule_match_all(plan->rules, plan->catalog, object->entry);
    size_t kept = 0;
    vec_each (rule, &rules) {
        if ((*rule)->selector.column && !object->info->fields.is_moved &&
            (!object->rule || (*rule)->precedence >= object->rule->precedence))
            rules.at[kept++] = *rule;
    }
    rules.count = kept;
    return rules;
}

static bool reduces(enum rule_kind rule_kind)
{
    return rule_kind >= RULE_SAME && rule_kind <= RULE_MAX;
}

bool field_rules_imply_reduction(const struct plan *plan, const struct output_object *object)
{
    AUTO_VEC rule_list rules = column_rules(plan, object);
    vec_each (rule, &rules) {
        if (reduces((*rule)->kind) || ((*rule)->kind == RULE_SET && info_is_value(object->info)))
            return true;
    }
    return false;
}

/* An index means the same whether or not the user takes the rows that it counts. */
static bool is_countable(const struct output_object *object)
{
    return object->is_excluded ? object->info->fields.rank > 0 : object->action == ACTION_PLACE;
}

static uint32_t first_array_matching(const struct plan *plan, const char *glob)
{
    if (!strpbrk(glob, "*?\\")) {
        uint32_t id = catalog_find(plan->catalog, glob, NULL);
        return id != NOT_FOUND && is_countable(&plan->objects[id]) ? id : NOT_FOUND;
    }
    for_each_object (object, plan) {
        if (is_countable(object) && glob_matches(glob, object->entry->path))
            return object->id;
    }
    return NOT_FOUND;
}

uint32_t field_rules_find_dataset(const struct plan *plan, const struct output_object *object,
                                  const char *names)
{
    AUTO_STRINGS strings choices = {0};
    text_split(names, '|', &choices);
    vec_each (choice, &choices) {
        AUTO_FREE char *path = path_beside(object->entry->path, text_trim(*choice));
        uint32_t id = catalog_find(plan->catalog, path, NULL);
        if (id == NOT_FOUND && strchr(*choice, '*'))
            id = first_array_matching(plan, path);
        if (id != NOT_FOUND && plan->objects[id].info->fields.kind == KIND_HARD_LINK)
            id = catalog_find(plan->catalog, plan->objects[id].info->link_target, NULL);
        if (id != NOT_FOUND && plan->objects[id].info->fields.kind == KIND_DATASET)
            return id;
    }
    return NOT_FOUND;
}

static bool set_offset(const struct plan *plan, struct output_object *object, struct field_op *op,
                       struct error *error)
{
    const struct rule *rule = op->rule;
    if (rule->owners)
        object->owners = field_rules_find_dataset(plan, object, rule->owners);
    if (rule->owners && (object->owners == NOT_FOUND || rule->selector.column))
        return fail(error, "by= needs a whole dataset, and %s must be one", rule->owners);
    if (object->action == ACTION_VALUE || (!rule_kind_places(object->rule_kind) && !rule->owners))
        return fail(error, "offset is for arrays that are concatenated");

    AUTO_H5 hid_t type = type_decode(object->type);
    if (rule->form == FORM_INDPTR && (H5Tget_class(type) == H5T_COMPOUND ||
                                      shape_volume(object->rank - 1, object->info->dims + 1) != 1))
        return fail(error, "indptr is for one number in each row");

    /* A preset speaks of all that a format may hold, and absent rows shift nothing. */
    op->base = field_rules_find_dataset(plan, object, rule->argument);
    if (op->base == NOT_FOUND)
        return rule->precedence == FROM_PRESET ||
               fail(error, "no input has the dataset %s", rule->argument);
    const struct output_object *base = &plan->objects[op->base];
    if (base->is_faulty)
        return true;
    if (rule_is(base->rule, FORM_FILL) || rule_is(base->rule, FORM_INDPTR))
        return fail(error, "the rule %s changes the rows of %s, so name another dataset",
                    rule_name(base->rule), base->entry->path);
    if (base->action == ACTION_DROP && plan->set->inputs.at->is_earlier_output)
        return fail(error,
                    "%s is dropped, so -a cannot count its earlier rows, which only one merge of "
                    "all the files can",
                    base->entry->path);
    if (base->action != ACTION_DROP && (base->rule_kind != RULE_CONCAT || base->axis != 0))
        return fail(error, "%s is not concatenated, so it has no rows to count", base->entry->path);
    return true;
}

static bool op_from_rule(const struct plan *plan, struct output_object *object,
                         const struct rule *rule, struct field_op *op, struct error *error)
{
    *op = (struct field_op){.member = WHOLE_ELEMENT,
                            .column = EVERY_COLUMN,
                            .kind = rule->kind,
                            .rule = rule,
                            .base = NOT_FOUND};
    if (rule->kind == RULE_OFFSET)
        return set_offset(plan, object, op, error);
    if (rule->kind == RULE_SET) {
        char *end;
        op->value = strtold(rule->argument, &end);
        return (end > rule->argument && !*end) ||
               fail(error, "an array or a column can only be set to one number");
    }
    if (rule->kind == RULE_REFUSE)
        return fail(error, "%s", rule->argument);
    if (reduces(rule->kind) ? rule_kind_places(object->rule_kind)
                            : rule->kind != RULE_DROP && rule->kind != object->rule_kind)
        return fail(error, "a column cannot be merged by %s while the rest is by %s",
                    rule_kind_text(rule->kind), rule_kind_text(object->rule_kind));
    return true;
}

/* Gives the op's rule to every field. */
static void set_all_members(struct output_object *object, hid_t type, struct field_op op)
{
    if (H5Tget_class(type) != H5T_COMPOUND)
        field_ops_set(&object->ops, op);
    for (op.member = 0; H5Tget_class(type) == H5T_COMPOUND && op.member < H5Tget_nmembers(type);
         op.member++)
        field_ops_set(&object->ops, op);
}

/* The rule that drops a column, or NULL. The last rule of the highest precedence decides. */
static const struct rule *column_drop(const struct plan *plan, const struct output_object *object,
                                      const char *column)
{
    const struct rule *best = NULL;
    AUTO_VEC rule_list rules = column_rules(plan, object);
    vec_each (rule, &rules) {
        if (text_equal((*rule)->selector.column, column) &&
            (!best || (*rule)->precedence >= best->precedence))
            best = *rule;
    }
    return best && best->kind == RULE_DROP ? best : NULL;
}

const struct rule *field_rules_dropped_by_user(const struct plan *plan,
                                               const struct output_object *object)
{
    AUTO_VEC rule_list rules = column_rules(plan, object);
    vec_each (each, &rules) {
        const struct rule *rule = *each;
        if (rule->kind == RULE_DROP && rule->precedence != FROM_PRESET &&
            column_drop(plan, object, rule->selector.column) == rule)
            return rule;
    }
    return NULL;
}

hid_t field_rules_kept_type(const struct plan *plan, const struct output_object *object,
                            struct bytes encoded)
{
    AUTO_H5 hid_t type = type_decode(encoded);
    unsigned count = H5Tget_class(type) == H5T_COMPOUND ? (unsigned)H5Tget_nmembers(type) : 0,
             kept = 0;
    AUTO_FREE hid_t *members = xcalloc(count, sizeof *members);
    for (unsigned i = 0; i < count; i++) {
        AUTO_FREE char *field = type_member_name(type, i);
        members[i] =
            column_drop(plan, object, field) ? H5I_INVALID_HID : H5Tget_member_type(type, i);
        kept += members[i] >= 0;
    }
    hid_t result = kept == count ? H5Tcopy(type) : type_with_members(type, members);
    for (unsigned i = 0; i < count; i++)
        h5_release(&members[i]);
    return result;
}

static bool has_field(struct bytes encoded_type, const char *field, int *member)
{
    AUTO_H5 hid_t type = type_decode(encoded_type);
    *member = H5Tget_class(type) == H5T_COMPOUND ? H5Tget_member_index(type, field) : -1;
    return *member >= 0;
}

static bool add_column(const struct plan *plan, struct output_object *object, hid_t type,
                       const struct rule *rule, struct error *error)
{
    const char *column = rule->selector.column;
    struct field_op op;
    int member;
    if (!op_from_rule(plan, object, rule, &op, error))
        return false;
    if (has_field(object->type, column, &member)) {
        op.member = member;
        field_ops_set(&object->ops, op);
        return true;
    }
    for_each_variant (variant, object->entry) {
        if (has_field(variant_info(plan->catalog, variant)->type, column, &member))
            return true; /* dropped */
    }

    /* The one axis of a dataset is its rows. They count as columns only in a reduction. */
    const struct object_info *info = object->info;
    int last = info->fields.rank - 1;
    bool is_rows = last == 0 && !info_is_value(info);
    int64_t width = last < 0 || (is_rows && rule_kind_places(object->rule_kind))
                        ? 0
                        : (int64_t)info->dims[last];
    if (is_rows && !rule_kind_places(object->rule_kind))
        width = (int64_t)(object->entry->variants->rows / object->entry->variants->inputs);
    if (!text_to_integer(column, 0, width - 1, &op.column))
        return info->fields.is_empty || rule->precedence == FROM_PRESET ||
               fail(error, "it has no column %s", column);
    if (rule->kind == RULE_DROP &&
        (object->action == ACTION_VALUE || object->rule_kind == RULE_TILE || object->axis == last ||
         !rule_kind_places(object->rule_kind)))
        return fail(error, "a numbered column can be dropped only where rows are concatenated");
    set_all_members(object, type, op);
    return true;
}

/* Half floats and odd integers are computed in the narrowest ordinary type that holds them. */
static bool check_numbers(struct plan *plan, struct output_object *object, hid_t type,
                          struct error *error)
{
    field_ops_bind(&object->ops, type);
    const hid_t ordinary[] = {H5T_NATIVE_INT32, H5T_NATIVE_INT64, H5T_NATIVE_FLOAT};
    vec_each (op, &object->ops) {
        for (size_t i = 0; field_op_computes(op) && !op->is_number && i < COUNT_OF(ordinary); i++) {
            AUTO_H5 hid_t common = type_common(ordinary[i], type);
            if (common >= 0 && H5Tequal(common, ordinary[i]) > 0)
                plan_set_type(plan, object, common);
        }
        if (field_op_computes(op) && !op->is_number) {
            AUTO_FREE char *name = type_text(type);
            return fail(error, "%s needs plain numbers, and this is %s", rule_kind_text(op->kind),
                        name);
        }
    }
    if (object->has_pointers && !rule_kind_places(object->rule_kind))
        return fail(error, "the columns of a type with strings or references cannot be folded");
    return true;
}

static bool plan_ops(struct plan *plan, struct output_object *object, const struct rule **culprit,
                     struct error *error)
{
    const struct rule *rule = *culprit = object->info->fields.is_moved ? NULL : object->rule;
    AUTO_VEC rule_list unordered = column_rules(plan, object);
    AUTO_VEC rule_list columns = {0};
    for (int precedence = FROM_PRESET; precedence <= FROM_OPTION; precedence++) {
        vec_each (column, &unordered) {
            if ((int)(*column)->precedence == precedence)
                vec_append(&columns, *column);
        }
    }
    bool computes = rule && rule->kind >= RULE_SUM && rule->kind <= RULE_OFFSET &&
                    !(rule->kind == RULE_SET && object->action == ACTION_VALUE) &&
                    !object_picks_text(object);
    if (object->rule_kind == RULE_TILE && object->entry->attribute)
        return fail(error, "an attribute cannot be tiled");
    if (!computes && !columns.count)
        return true;

    AUTO_H5 hid_t type = field_rules_kept_type(plan, object, object->type);
    *culprit = columns.count ? *vec_last(&columns) : rule;
    if (type < 0)
        return fail(error, "no field would be left; drop the whole of it");
    plan_set_type(plan, object, type);
    struct field_op rest = {.member = WHOLE_ELEMENT,
                            .column = EVERY_COLUMN,
                            .kind = object->rule_kind,
                            .base = NOT_FOUND};
    *culprit = rule;
    if (computes && !op_from_rule(plan, object, rule, &rest, error))
        return false;
    set_all_members(object, type, rest);
    vec_each (column, &columns) {
        *culprit = *column;
        if (!add_column(plan, object, type, *column, error))
            return false;
    }

    /* Dropping fields only changes the type, and needs no op. */
    bool works = false;
    vec_each (op, &object->ops)
        works |= field_op_computes(op) || op->kind != object->rule_kind;
    object->ops.count = works ? object->ops.count : 0;
    return !works || check_numbers(plan, object, type, error);
}

bool field_rules_plan(struct plan *plan, struct output_object *object, struct error *error)
{
    const struct entry *entry = object->entry;
    if (plan_is_seq(plan, object))
        return true;

    const struct rule *culprit;
    bool ok = plan_ops(plan, object, &culprit, error);
    if (ok && object_is_filled(object)) {
        culprit = object->rule;
        ok = fill_rule_plan(plan, object, error);
    }
    if (!ok)
        return fail(error, "%s: %s: %s; mend the rule '%s' (%s)",
                    plan_input(plan, entry->variants->first_input), entry->label, error->text,
                    culprit ? culprit->text : "", culprit ? culprit->source : "");
    if (object->action == ACTION_PLACE && !rule_kind_places(object->rule_kind) && object->ops.count)
        object->action = ACTION_REDUCE;
    return true;
}

#include "plan/unify.h"

#include <math.h>
#include <string.h>

#include "hdf5/type_convert.h"
#include "hdf5/type_promote.h"
#include "plan/field_rules.h"
#include "read/netcdf4_model.h"
#include "read/rule_match.h"
#include "util/paths.h"
#include "util/text.h"

const struct object_info *first_filled_info(const struct plan *plan,
                                            const struct output_object *object)
{
    if (info_is_of_boxes(object->info))
        return object->info;
    for_each_variant (variant, object->entry) {
        if (!variant_info(plan->catalog, variant)->fields.is_empty)
            return variant_info(plan->catalog, variant);
    }
    return variant_info(plan->catalog, object->entry->variants);
}

static const char *model_input(const struct plan *plan, const struct output_object *object)
{
    const struct variant *variant = object->entry->variants;
    while (variant_info(plan->catalog, variant) != object->info)
        variant++;
    return plan_input(plan, variant->first_input);
}

static bool is_ignored(const struct plan *plan, const struct output_object *object,
                       const struct variant *variant)
{
    bool only_first = object->rule_kind == RULE_FIRST || object->rule_kind == RULE_SET;
    return only_first && variant_info(plan->catalog, variant) != object->info &&
           !field_rules_imply_reduction(plan, object);
}

static const char *article(const struct object_info *info)
{
    return strchr("aeiou", *object_kind_text(info->fields.kind)) ? "an" : "a";
}

static bool check_kind(struct plan *plan, const struct output_object *object,
                       const struct variant *variant, struct error *error)
{
    const struct object_info *info = variant_info(plan->catalog, variant), *model = object->info;
    const char *input = plan_input(plan, variant->first_input), *label = object->entry->label;
    if (info->problem || info->fields.kind != model->fields.kind) {
        AUTO_FREE char *drop = suggest_rule(object->entry, RULE_DROP);
        if (info->problem)
            return fail(error, "%s: %s: %s, or leave it out with --rule %s", input, label,
                        info->problem, drop);
        return fail(error,
                    "%s: %s is %s %s here, but %s %s in %s; write them alike, or leave it out with "
                    "--rule %s",
                    input, label, article(info), object_kind_text(info->fields.kind),
                    article(model), object_kind_text(model->fields.kind), model_input(plan, object),
                    drop);
    }
    if (info->fields.kind == KIND_GROUP && info->value.size &&
        (info->fields.is_moved || !bytes_equal(info->value, model->value)))
        notices_add(plan->notices, label,
                    "%s: its user block is left out, since a file has only one: the first input's",
                    input);
    if (info->comment && !text_equal(info->comment, model->comment))
        notices_add(plan->notices, label,
                    "%s: %s has another comment than in %s, whose comment is kept", input, label,
                    model_input(plan, object));
    return true;
}

/* Of a value: whether it is numbers that a double, or else an int64, holds exactly. */
static bool fits_exactly(const struct object_info *info, bool is_real)
{
    AUTO_H5 hid_t type = type_decode(info->type);
    AUTO_BUFFER struct buffer wide = {0};
    H5T_class_t class = H5Tget_class(type);
    if (class != H5T_INTEGER && !(is_real && class == H5T_FLOAT))
        return false;
    size_t count = info->value.size / H5Tget_size(type);
    bool fits = convert_packed(type, H5T_NATIVE_LDOUBLE, count, info->value, &wide);
    for (size_t i = 0; fits && i < count; i++) {
        long double number;
        memcpy(&number, wide.data + i * sizeof number, sizeof number);
        fits = is_real ? isnan(number) || (double)number == number : number < 0x1p63L;
    }
    return fits;
}

/* Where types differ the catalog has all values (shared_catalog.h). A type need only hold those. */
static hid_t type_for_values(const struct plan *plan, const struct output_object *object)
{
    bool as_integer = object->action == ACTION_VALUE, as_real = as_integer;
    for_each_variant (variant, object->entry) {
        as_integer = as_integer && fits_exactly(variant_info(plan->catalog, variant), false);
        as_real = as_real && fits_exactly(variant_info(plan->catalog, variant), true);
    }
    if (!as_integer && !as_real)
        return H5I_INVALID_HID;
    return H5Tcopy(as_integer ? H5T_NATIVE_INT64 : H5T_NATIVE_DOUBLE);
}

/* Widens the object's type to hold this variant's values. */
static bool widen_type(struct plan *plan, struct output_object *object,
                       const struct variant *variant, struct error *error)
{
    const struct object_info *info = variant_info(plan->catalog, variant);
    if (bytes_equal(info->type, object->type))
        return true;
    AUTO_H5 hid_t so_far = field_rules_kept_type(plan, object, object->type);
    AUTO_H5 hid_t type = field_rules_kept_type(plan, object, info->type);
    AUTO_H5 hid_t common = type_common(so_far, type);
    if (common < 0)
        common = type_for_values(plan, object);

    /* netCDF's _Unsigned has readers take a negative number for a large one of the same width. */
    bool has_fixed_width = info->fields.unit_attributes & unit_attribute_bit("_Unsigned");
    if (common >= 0 && !(has_fixed_width && H5Tget_size(so_far) != H5Tget_size(type))) {
        plan_set_type(plan, object, common);
        return true;
    }
    AUTO_FREE char *field = NULL;
    AUTO_FREE char *here = NULL;
    AUTO_FREE char *before = NULL;
    type_conflict(type, so_far, &field, &here, &before);
    AUTO_FREE char *apart = suggest_apart(plan, object->entry);
    return fail(
        error,
        "%s: %s%s%s%s is %s here but %s from %s on, and no type holds both without loss; convert "
        "one, or %s",
        plan_input(plan, variant->first_input), field ? "the field " : "", field ? field : "",
        field ? " of " : "", object->entry->label, here, before, model_input(plan, object), apart);
}

/* A link has no values, so a rule for them works only if it names what the link leads to. */
static bool check_soft_link(const struct plan *plan, const struct output_object *object,
                            struct error *error)
{
    const struct output_object *linked = plan_follow_link(plan, object);
    if (!linked || object->info->fields.is_moved)
        return true;
    AUTO_VEC rule_list naming = rule_match_all(plan->rules, plan->catalog, object->entry);
    vec_each (each, &naming) {
        const struct rule *rule = *each;
        bool is_column = rule->selector.column != NULL;
        bool chooses_link = rule->kind == RULE_FIRST && object->entry->variant_count > 1;
        if (rule->precedence == FROM_PRESET || chooses_link ||
            (!is_column && rule != object->rule) ||
            rule_match_names(rule, plan->catalog, linked->entry))
            continue;
        if (is_column || rule->kind != (linked->rule ? linked->rule->kind : RULE_CONCAT))
            return fail(error,
                        "%s: %s is a soft link to %s, so the rule '%s' would do nothing; give the "
                        "rule to that path",
                        model_input(plan, object), object->entry->label, linked->entry->path,
                        rule->text);
    }
    return true;
}

static bool check_link(struct plan *plan, const struct output_object *object, struct error *error)
{
    const struct object_info *info = object->info;
    const char *input = model_input(plan, object), *label = object->entry->label;
    if (info->fields.kind == KIND_OUTSIDE_LINK)
        notices_add(
            plan->notices, label,
            "%s: the external link %s leads to %s:%s, which cannot be opened; it stays a link",
            input, label, info->link_file, info->link_target);
    if (info->fields.kind == KIND_SOFT_LINK)
        return check_soft_link(plan, object, error);
    if (info->fields.kind != KIND_HARD_LINK)
        return true;
    const struct output_object *linked = plan_follow_link(plan, object);
    const struct rule *rule = object->rule;
    bool has_own_rule = rule && text_equal(rule->selector.path, label) && !info->fields.is_moved;
    if (linked && linked->is_faulty)
        return true;
    if (!linked || linked->action == ACTION_DROP || linked->is_hidden ||
        (has_own_rule && rule->kind != linked->rule_kind))
        return fail(error, "%s: %s is a second name of %s; give both names the same rule", input,
                    label, info->link_target);
    return true;
}

static char *link_text(const struct object_info *info)
{
    return info->link_file ? text_format("%s:%s", info->link_file, info->link_target)
                           : xstrdup(info->link_target);
}

bool unify_name(struct plan *plan, struct output_object *object, struct error *error)
{
    const struct object_info *model = object->info;
    object->type = model->type;
    for_each_variant (variant, object->entry) {
        const struct object_info *info = variant_info(plan->catalog, variant);
        if (is_ignored(plan, object, variant) && model->fields.kind != KIND_GROUP)
            continue;
        if (!check_kind(plan, object, variant, error))
            return false;
        if (!widen_type(plan, object, variant, error))
            return false;
        if (text_equal(info->link_target, model->link_target) &&
            text_equal(info->link_file, model->link_file))
            continue;
        AUTO_FREE char *here = link_text(info);
        AUTO_FREE char *there = link_text(model);
        AUTO_FREE char *first = suggest_rule(object->entry, RULE_FIRST);
        return fail(error, "%s: the link %s leads to %s, but in %s to %s; choose with --rule %s",
                    plan_input(plan, variant->first_input), object->entry->label, here,
                    model_input(plan, object), there, first);
    }
    return check_link(plan, object, error);
}

/* Scales of plain HDF5 may have another name in each input, but then not that of another axis. */
static bool check_dimensions(const struct plan *plan, const struct output_object *object,
                             const struct variant *variant, struct error *error)
{
    const struct object_info *info = variant_info(plan->catalog, variant), *model = object->info;
    for (int axis = 0; axis < info->fields.rank && !bytes_equal(info->scales, model->scales);
         axis++) {
        const char *here = info_scale(info, axis), *there = info_scale(model, axis);
        if (!here || !there || info_axis_of(model, object->entry->path, here) == axis ||
            text_equal(here, there))
            continue;
        if (catalog_first_info(plan->catalog, here, NETCDF_DIMENSION_ID) ||
            info_axis_of(model, object->entry->path, here) >= 0)
            return fail(error,
                        "%s: axis %d of %s is the dimension %s here, but %s in %s; transpose or "
                        "rename it in one of them",
                        plan_input(plan, variant->first_input), axis, object->entry->label,
                        path_name(here), path_name(there), model_input(plan, object));
    }
    return true;
}

bool unify_values(struct plan *plan, struct output_object *object, struct error *error)
{
    const struct object_info *model = object->info;
    object->type = model->type;
    object->element_size = model->fields.element_size;
    object->has_pointers = model->fields.has_pointers;
    for_each_variant (variant, object->entry) {
        const struct object_info *info = variant_info(plan->catalog, variant);
        if (is_ignored(plan, object, variant))
            continue;
        if (!check_kind(plan, object, variant, error))
            return false;
        if (!object_counts(object, info) || (model->fields.is_empty && info->fields.is_empty))
            continue;
        if (info->fields.rank != model->fields.rank && !object->entry->attribute) {
            AUTO_FREE char *apart = suggest_apart(plan, object->entry);
            return fail(error, "%s: %s has %d axes here, but %d in %s; %s",
                        plan_input(plan, variant->first_input), object->entry->label,
                        info->fields.rank < 0 ? 0 : info->fields.rank, model->fields.rank,
                        model_input(plan, object), apart);
        }
        if (!check_dimensions(plan, object, variant, error))
            return false;
        if (!widen_type(plan, object, variant, error))
            return false;
    }
    if (object->has_pointers) {
        AUTO_H5 hid_t type = type_decode(object->type);
        plan->has_regions |= type_contains(type, H5T_STD_REF_DSETREG);
    }
    return true;
}

bool unit_attribute_packs(const struct plan *plan, const struct entry *attribute)
{
    bool is_packed = catalog_find(plan->catalog, attribute->path, "scale_factor") != NOT_FOUND ||
                     catalog_find(plan->catalog, attribute->path, "add_offset") != NOT_FOUND;
    return is_packed &&
           text_index_in("scale_factor, add_offset, _FillValue, missing_value, _Unsigned", ',',
                         attribute->attribute) >= 0;
}

bool unit_attribute_is_waived(const struct output_object *attribute)
{
    const struct rule *rule = attribute->rule;
    if (attribute->action == ACTION_DROP || attribute->info->fields.is_moved)
        return true;
    return rule && rule->selector.attribute && rule->kind != RULE_SAME &&
           (rule->precedence != FROM_PRESET || !strchr(rule->selector.attribute, '*'));
}

/* These have a value where they are absent, so any other makes the inputs' numbers differ. */
static bool departs_from_default(const char *name, const struct object_info *info)
{
    long double number;
    AUTO_FREE char *text = info_text(info);
    if (text_equal(name, "calendar"))
        return text && strcasecmp(text, "standard") != 0 && !strcasestr(text, "gregorian");
    if (text_equal(name, "scale_factor") || text_equal(name, "add_offset"))
        return info_numbers(info, &number, 1) && number != text_equal(name, "scale_factor");
    return false;
}

bool unify_unit_attributes(const struct plan *plan, const struct output_object *object,
                           struct error *error)
{
    for_each_variant (variant, object->entry) {
        const struct object_info *info = variant_info(plan->catalog, variant);
        uint32_t odd = info->fields.unit_attributes ^ object->info->fields.unit_attributes;
        /* An input that has no values may lack one, but must not give the others one. */
        if (is_ignored(plan, object, variant) || info->fields.is_empty)
            odd &= info->fields.unit_attributes;
        for (; odd; odd &= odd - 1) {
            const char *name = unit_attribute_names[__builtin_ctz(odd)];
            uint32_t id = catalog_find(plan->catalog, object->entry->path, name);
            if (id == NOT_FOUND || unit_attribute_is_waived(&plan->objects[id]))
                continue;
            const struct object_info *own = plan->objects[id].info;
            AUTO_FREE char *first = suggest_rule(plan->objects[id].entry, RULE_FIRST);
            AUTO_FREE char *value = info_value_text(own);
            bool differs = departs_from_default(name, own);
            const char *way_out = unit_attribute_packs(plan, plan->objects[id].entry)
                                      ? UNPACK_ADVICE
                                      : "rewrite the inputs so that they agree";
            return fail(
                error,
                "%s: %s@%s%s%s gives the values their meaning, and only one of this file and "
                "%s has it; %s%s",
                plan_input(plan, variant->first_input), object->entry->path, name,
                value ? " = " : "", value ? value : "", model_input(plan, object),
                differs ? way_out : "if the values mean the same, use --rule ",
                differs ? "" : first);
        }
    }
    return true;
}

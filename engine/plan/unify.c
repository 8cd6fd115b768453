#include "plan/unify.h"

#include <math.h>
#include <string.h>

#include "hdf5/type_convert.h"
#include "hdf5/type_promote.h"
#include "plan/field_rules.h"
#include "read/rule_match.h"
#include "util/text.h"

const struct form *first_filled_form(const struct plan *plan, const struct target *target)
{
    for_each_use (use, target->entry) {
        if (!use_form(plan->catalog, use)->facts.is_empty)
            return use_form(plan->catalog, use);
    }
    return use_form(plan->catalog, target->entry->uses);
}

static const char *model_input(const struct plan *plan, const struct target *target)
{
    const struct use *use = target->entry->uses;
    while (use_form(plan->catalog, use) != target->form)
        use++;
    return plan_input(plan, use->first_input);
}

static bool is_ignored(const struct plan *plan, const struct target *target, const struct use *use)
{
    bool only_first = target->verb == VERB_FIRST || target->verb == VERB_SET;
    return only_first && use_form(plan->catalog, use) != target->form &&
           !columns_imply_folding(plan, target);
}

static const char *article(const struct form *form)
{
    return strchr("aeiou", *kind_text(form->facts.kind)) ? "an" : "a";
}

static bool check_kind(struct plan *plan, const struct target *target, const struct use *use,
                       struct error *error)
{
    const struct form *form = use_form(plan->catalog, use), *model = target->form;
    const char *input = plan_input(plan, use->first_input), *label = target->entry->label;
    if (form->problem || form->facts.kind != model->facts.kind) {
        AUTO_FREE char *drop = target_suggest(target, VERB_DROP);
        if (form->problem)
            return fail(error, "%s: %s: %s, or leave it out with --rule %s", input, label,
                        form->problem, drop);
        return fail(error, "%s: %s is %s %s here, but %s %s in %s; leave it out with --rule %s",
                    input, label, article(form), kind_text(form->facts.kind), article(model),
                    kind_text(model->facts.kind), model_input(plan, target), drop);
    }
    if (form->facts.kind == KIND_GROUP && form->value.size &&
        (form->facts.is_moved || !bytes_equal(form->value, model->value)))
        plan_notice(plan,
                    "%s: its user block is left out, since a file has only one: the first input's",
                    input);
    if (form->comment && !text_equal(form->comment, model->comment))
        plan_notice(plan, "%s: %s has another comment than in %s, whose comment is kept", input,
                    label, model_input(plan, target));
    return true;
}

/* Of a value: whether it is numbers that a double, or else an int64, holds exactly. */
static bool fits_exactly(const struct form *form, bool is_real)
{
    AUTO_H5 hid_t type = type_decode(form->type);
    AUTO_BUFFER struct buffer wide = {0};
    H5T_class_t class = H5Tget_class(type);
    if (class != H5T_INTEGER && !(is_real && class == H5T_FLOAT))
        return false;
    size_t count = form->value.size / H5Tget_size(type);
    bool fits = convert_flat(type, H5T_NATIVE_LDOUBLE, count, form->value, &wide);
    for (size_t i = 0; fits && i < count; i++) {
        long double number;
        memcpy(&number, wide.data + i * sizeof number, sizeof number);
        fits = is_real ? isnan(number) || (double)number == number : number < 0x1p63L;
    }
    return fits;
}

/* The catalog has all the values of an attribute or a scalar, so a type need only hold those. */
static hid_t type_for_values(const struct plan *plan, const struct target *target)
{
    bool as_integer = target->action == ACTION_VALUE, as_real = as_integer;
    for_each_use (use, target->entry) {
        as_integer = as_integer && fits_exactly(use_form(plan->catalog, use), false);
        as_real = as_real && fits_exactly(use_form(plan->catalog, use), true);
    }
    if (!as_integer && !as_real)
        return H5I_INVALID_HID;
    return H5Tcopy(as_integer ? H5T_NATIVE_INT64 : H5T_NATIVE_DOUBLE);
}

/* Widens the target's type to hold what this use brings. */
static bool take_type(struct plan *plan, struct target *target, const struct use *use,
                      struct error *error)
{
    const struct form *form = use_form(plan->catalog, use);
    if (bytes_equal(form->type, target->type))
        return true;
    AUTO_H5 hid_t so_far = columns_kept_type(plan, target, target->type);
    AUTO_H5 hid_t type = columns_kept_type(plan, target, form->type);
    AUTO_H5 hid_t common = type_common(so_far, type);
    if (common < 0)
        common = type_for_values(plan, target);

    /* netCDF's _Unsigned has readers take a negative number for a large one of the same width. */
    bool has_fixed_width = form->facts.meanings & meaning_bit("_Unsigned");
    if (common >= 0 && !(has_fixed_width && H5Tget_size(so_far) != H5Tget_size(type))) {
        target_set_type(plan, target, common);
        return true;
    }
    AUTO_FREE char *here = type_text(type);
    AUTO_FREE char *before = type_text(so_far);
    AUTO_FREE char *apart = target_suggest(target, VERB_PER_RANK);
    return fail(error,
                "%s: %s is %s here but %s from %s on, and no type holds both without loss; convert "
                "one, or keep them apart with --rule %s",
                plan_input(plan, use->first_input), target->entry->label, here, before,
                model_input(plan, target), apart);
}

/* A link has no values, so a rule for them works only if it names what the link leads to. */
static bool check_soft_link(const struct plan *plan, const struct target *target,
                            struct error *error)
{
    const struct target *object = link_object(plan, target);
    if (!object || target->form->facts.is_moved)
        return true;
    vec_each (rule, &plan->rules->rules) {
        bool is_column = rule->selector.column != NULL;
        bool chooses_link = rule->verb == VERB_FIRST && target->entry->use_count > 1;
        if (rule->authority == FROM_PRESET || chooses_link ||
            (!is_column && rule != target->rule) ||
            !rule_names(rule, plan->catalog, target->entry) ||
            rule_names(rule, plan->catalog, object->entry))
            continue;
        if (is_column || rule->verb != (object->rule ? object->rule->verb : VERB_CONCAT))
            return fail(error,
                        "%s: %s is a soft link to %s, so the rule '%s' would do nothing; give the "
                        "rule to that path",
                        model_input(plan, target), target->entry->label, object->entry->path,
                        rule->text);
    }
    return true;
}

static bool check_link(struct plan *plan, const struct target *target, struct error *error)
{
    const struct form *form = target->form;
    const char *input = model_input(plan, target), *label = target->entry->label;
    if (form->facts.kind == KIND_OUTSIDE_LINK)
        plan_notice(
            plan,
            "%s: the external link %s leads to %s:%s, which cannot be opened; it stays a link",
            input, label, form->link_file, form->link_target);
    if (form->facts.kind == KIND_SOFT_LINK)
        return check_soft_link(plan, target, error);
    if (form->facts.kind != KIND_HARD_LINK)
        return true;
    const struct target *object = link_object(plan, target);
    const struct rule *rule = target->rule;
    bool has_own_rule = rule && text_equal(rule->selector.path, label) && !form->facts.is_moved;
    if (!object || object->action == ACTION_DROP || object->is_hidden ||
        (has_own_rule && rule->verb != object->verb))
        return fail(error, "%s: %s is a second name of %s; give both names the same rule", input,
                    label, form->link_target);
    return true;
}

static char *link_text(const struct form *form)
{
    return form->link_file ? text_format("%s:%s", form->link_file, form->link_target)
                           : xstrdup(form->link_target);
}

bool reconcile_name(struct plan *plan, struct target *target, struct error *error)
{
    const struct form *model = target->form;
    target->type = model->type;
    for_each_use (use, target->entry) {
        const struct form *form = use_form(plan->catalog, use);
        if (is_ignored(plan, target, use) && model->facts.kind != KIND_GROUP)
            continue;
        if (!check_kind(plan, target, use, error) || !take_type(plan, target, use, error))
            return false;
        if (text_equal(form->link_target, model->link_target) &&
            text_equal(form->link_file, model->link_file))
            continue;
        AUTO_FREE char *here = link_text(form);
        AUTO_FREE char *there = link_text(model);
        AUTO_FREE char *first = target_suggest(target, VERB_FIRST);
        return fail(error, "%s: the link %s leads to %s, but in %s to %s; choose with --rule %s",
                    plan_input(plan, use->first_input), target->entry->label, here,
                    model_input(plan, target), there, first);
    }
    return check_link(plan, target, error);
}

bool reconcile_values(struct plan *plan, struct target *target, struct error *error)
{
    const struct form *model = target->form;
    target->type = model->type;
    target->element_size = model->facts.element_size;
    target->is_variable = model->facts.is_variable;
    for_each_use (use, target->entry) {
        const struct form *form = use_form(plan->catalog, use);
        if (is_ignored(plan, target, use))
            continue;
        if (!check_kind(plan, target, use, error))
            return false;
        if (!target_counts(target, form) || (model->facts.is_empty && form->facts.is_empty))
            continue;
        if (form->facts.rank != model->facts.rank && !target->entry->attribute) {
            AUTO_FREE char *apart = target_suggest(target, VERB_PER_RANK);
            return fail(error,
                        "%s: %s has %d axes here, but %d in %s; keep them apart with --rule %s",
                        plan_input(plan, use->first_input), target->entry->label,
                        form->facts.rank < 0 ? 0 : form->facts.rank, model->facts.rank,
                        model_input(plan, target), apart);
        }
        if (!take_type(plan, target, use, error))
            return false;
    }
    if (target->is_variable) {
        AUTO_H5 hid_t type = type_decode(target->type);
        plan->has_regions |= type_contains(type, H5T_STD_REF_DSETREG);
    }
    return true;
}

bool meaning_is_waived(const struct target *attribute)
{
    const struct rule *rule = attribute->rule;
    if (attribute->action == ACTION_DROP || attribute->form->facts.is_moved)
        return true;
    return rule && rule->selector.attribute && rule->verb != VERB_SAME &&
           (rule->authority != FROM_PRESET || !strchr(rule->selector.attribute, '*'));
}

bool reconcile_meanings(const struct plan *plan, const struct target *target, struct error *error)
{
    for_each_use (use, target->entry) {
        const struct form *form = use_form(plan->catalog, use);
        uint32_t odd = form->facts.meanings ^ target->form->facts.meanings;
        /* An input that brings no values may lack one, but must not lend one to the others. */
        if (is_ignored(plan, target, use) || form->facts.is_empty)
            odd &= form->facts.meanings;
        for (; odd; odd &= odd - 1) {
            const char *name = meaning_attributes[__builtin_ctz(odd)];
            uint32_t id = catalog_find(plan->catalog, target->entry->path, name);
            if (id == NOT_FOUND || meaning_is_waived(&plan->targets[id]))
                continue;
            AUTO_FREE char *first = target_suggest(&plan->targets[id], VERB_FIRST);
            return fail(error,
                        "%s: %s@%s gives the values their meaning, and only one of this file and "
                        "%s has it; if the values mean the same, use --rule %s",
                        plan_input(plan, use->first_input), target->entry->path, name,
                        model_input(plan, target), first);
        }
    }
    return true;
}

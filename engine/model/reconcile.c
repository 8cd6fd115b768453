#include "model/reconcile.h"

#include <string.h>

#include "base/text.h"
#include "model/columns.h"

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

static bool check_kind(struct plan *plan, const struct target *target, const struct use *use,
                       struct error *error)
{
    const struct form *form = use_form(plan->catalog, use), *model = target->form;
    const char *input = plan_input(plan, use->first_input), *label = target->entry->label;
    if (form->problem)
        return fail(error, "%s: %s: %s, or leave it out with --rule '%s=drop'", input, label,
                    form->problem, label);
    if (form->facts.kind != model->facts.kind)
        return fail(error,
                    "%s: %s is a %s here, but a %s in %s; leave it out with --rule '%s=drop'",
                    input, label, kind_text(form->facts.kind), kind_text(model->facts.kind),
                    model_input(plan, target), label);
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

    /* netCDF's _Unsigned has readers take a negative number for a large one of the same width. */
    bool has_fixed_width = form->facts.meanings & meaning_bit("_Unsigned");
    if (common >= 0 && !(has_fixed_width && H5Tget_size(so_far) != H5Tget_size(type))) {
        target_set_type(plan, target, common);
        return true;
    }
    AUTO_FREE char *here = type_text(type);
    AUTO_FREE char *before = type_text(so_far);
    return fail(error,
                "%s: %s is %s here but %s from %s on, and no type holds both without loss; "
                "convert one, or keep them apart with --rule '%s=per-rank'",
                plan_input(plan, use->first_input), target->entry->label, here, before,
                model_input(plan, target), target->entry->label);
}

static bool check_link(struct plan *plan, const struct target *target, struct error *error)
{
    const struct form *form = target->form;
    const char *input = model_input(plan, target), *label = target->entry->label;
    if (form->facts.kind == KIND_OUTSIDE_LINK)
        plan_notice(plan,
                    "%s: the external link %s leads to %s:%s, which cannot be opened; it stays "
                    "a link",
                    input, label, form->link_file, form->link_target);
    if (form->facts.kind != KIND_HARD_LINK)
        return true;
    uint32_t object = catalog_find(plan->catalog, form->link_target, NULL);
    const struct rule *rule = target->rule;
    bool has_own_rule = rule && text_equal(rule->selector.path, label) && !form->facts.is_moved &&
                        (object == NOT_FOUND || rule->verb != plan->targets[object].verb);
    if (object == NOT_FOUND || plan->targets[object].action == ACTION_DROP || has_own_rule)
        return fail(error, "%s: %s is a second name of %s; give both names the same rule", input,
                    label, form->link_target);
    return true;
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
        if (!text_equal(form->link_target, model->link_target) ||
            !text_equal(form->link_file, model->link_file))
            return fail(error,
                        "%s: the link %s leads to %s, but in %s to %s; choose with --rule "
                        "'%s=first'",
                        plan_input(plan, use->first_input), target->entry->label, form->link_target,
                        model_input(plan, target), model->link_target, target->entry->label);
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
        if (form->facts.rank != model->facts.rank && !target->entry->attribute)
            return fail(error,
                        "%s: %s has %d axes here, but %d in %s; keep them apart with --rule "
                        "'%s=per-rank'",
                        plan_input(plan, use->first_input), target->entry->label,
                        form->facts.rank < 0 ? 0 : form->facts.rank, model->facts.rank,
                        model_input(plan, target), target->entry->label);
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
            return fail(error,
                        "%s: %s@%s gives the values their meaning, and only one of this file "
                        "and %s has it; if the values mean the same, use --rule '%s@%s=first'",
                        plan_input(plan, use->first_input), target->entry->path, name,
                        model_input(plan, target), target->entry->path, name);
        }
    }
    return true;
}

#include "plan/default_rules.h"

#include <string.h>

#include "plan/field_rules.h"
#include "plan/rule_operands.h"
#include "plan/unify.h"
#include "util/text.h"

/* Whether this use is the very object that another input's link leads to. */
static bool is_origin(const struct plan *plan, const struct entry *entry, const struct use *use,
                      const char *origin)
{
    const char *file = plan->set->inputs.at[use->first_input].absolute_path;
    if (use->inputs > 1 || !file || !text_starts_with(origin, file) || origin[strlen(file)] != ':')
        return false;
    AUTO_FREE char *path = path_beside("/", origin + strlen(file) + 1);
    return text_equal(path, entry->path);
}

/* Links in all inputs may lead to one object, such as a shared geometry. */
static bool is_borrowed_by_all(const struct plan *plan, const struct target *target)
{
    const char *origin = NULL;
    for_each_use (use, target->entry)
        origin = origin ? origin : use_form(plan->catalog, use)->borrowed_from;
    for_each_use (use, target->entry) {
        const char *own = use_form(plan->catalog, use)->borrowed_from;
        if (!origin ||
            !(own ? text_equal(own, origin) : is_origin(plan, target->entry, use, origin)))
            return false;
    }
    return true;
}

static bool was_kept_once(const struct plan *plan, const struct target *target)
{
    const char *path = target->entry->path;
    return intern_find(&plan->set->earlier_singles, path, strlen(path)) != NOT_FOUND;
}

/* Readers take a dimension scale's name for one string. */
static bool names_scale(const struct plan *plan, const struct entry *entry)
{
    return text_equal(entry->attribute, "NAME") &&
           plan->targets[entry->parent].form->facts.is_scale;
}

/* What the datasets that a dimension scale labels do along that axis. */
enum {
    AXIS_STAYS = 1,
    AXIS_GROWS = 2
};

enum verb verb_for(const struct plan *plan, const struct target *target, uint32_t scale_axes)
{
    const struct rule *rule = target->rule;
    if (target->form->facts.is_moved || target->verb == VERB_PER_RANK ||
        target_labels_stack(plan, target))
        return VERB_FIRST;
    if (target->entry->attribute && meaning_bit(target->entry->attribute) &&
        !meaning_is_waived(target) && plan->targets[target->entry->parent].verb != VERB_FIRST)
        return VERB_SAME;
    if (rule && rule->verb == VERB_OFFSET)
        return rule->owners ? VERB_SUM : VERB_CONCAT;
    if (rule && rule->verb == VERB_TILE && !target->entry->attribute && form_is_value(target->form))
        return VERB_SAME;
    if (rule)
        return rule->verb;
    if (target->extends_stack)
        return VERB_STACK;
    if (columns_imply_folding(plan, target) || scale_axes == AXIS_STAYS)
        return VERB_SAME;
    if (form_is_value(target->form))
        return names_scale(plan, target->entry) ? VERB_FIRST : VERB_NONE;
    if (was_kept_once(plan, target))
        return VERB_SAME;
    /* What one input alone borrows is a column like any other. Unless rows move, that is the same.
     */
    const struct use *use = target->entry->uses;
    if (options_move_rows(plan->options) && target->entry->use_count == 1 && use->inputs == 1)
        return VERB_CONCAT;
    return is_borrowed_by_all(plan, target) ? VERB_FIRST : VERB_CONCAT;
}

bool verb_choose_axis(const struct plan *plan, struct target *target, struct error *error)
{
    const struct rule *rule = target->rule;
    if (!rule || rule->verb != VERB_CONCAT || !rule->argument)
        return true;
    long double axis = (long double)rule->axis.constant;
    const struct form *form = term_first_form(&rule->axis, plan->catalog, target->entry->path);
    if (!rule->axis.given)
        axis = target->unlimited ? __builtin_ctz(target->unlimited) : 0;
    else if (rule->axis.choice_count && (!form || !form_numbers(form, &axis, 1)))
        axis = -1;
    if (!(axis >= 0 && axis < (target->rank > 0 ? target->rank : 1)) ||
        (axis > 0 && target->action == ACTION_VALUE))
        return fail(error, "%s: %s has no axis %s to concatenate along; mend the rule at %s",
                    target_first_input(plan, target), target->entry->label, rule->argument,
                    rule->source);
    target->axis = (int)axis;
    return true;
}

/* The axis that a dataset is going to be concatenated along, or -1. Works on a copy. */
static int growing_axis(const struct plan *plan, struct target target)
{
    struct error unused;
    target.rule = target.action == ACTION_DROP ? NULL : target.rule;
    target.extends_stack = target.form->facts.stack_height > 0;
    target.form = first_filled_form(plan, &target);
    target.rank = target.form->facts.rank;
    target.unlimited = target.form->facts.unlimited;
    return verb_for(plan, &target, 0) == VERB_CONCAT && verb_choose_axis(plan, &target, &unused)
               ? target.axis
               : -1;
}

/* Marks each dimension scale with AXIS_STAYS, AXIS_GROWS or both. */
uint32_t *verbs_find_scale_axes(const struct plan *plan)
{
    uint32_t *axes = xcalloc(plan->target_count, sizeof *axes);
    for_each_target (target, plan) {
        for_each_use (use, target->entry) {
            for (struct bytes rest = use_form(plan->catalog, use)->scales; rest.size;) {
                int axis = (int)get_u64(&rest);
                uint32_t scale = catalog_find(plan->catalog, get_string(&rest), NULL);
                if (scale != NOT_FOUND)
                    axes[scale] |= axis == growing_axis(plan, *target) ? AXIS_GROWS : AXIS_STAYS;
            }
        }
    }
    return axes;
}

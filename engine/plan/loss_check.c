#include "plan/loss_check.h"

#include <inttypes.h>

#include "plan/field_rules.h"
#include "util/text.h"

static bool check_omitted(struct plan *plan, const strings *omitted, struct error *error)
{
    const struct options *options = plan->options;
    if (options->job_folder)
        plan_warn(plan, "left out as asked, and not saved from the buffer", omitted);
    AUTO_FREE char *list = text_list(omitted);
    return !omitted->count || !options->remove_inputs || options->force ||
           fail(error,
                "%s: the merge drops %s, so --remove-inputs would delete the only copy; add "
                "--force if that is meant",
                plan_input(plan, 0), list);
}

/* A dataset speaks for its attributes. */
static bool is_excluded_data(const struct plan *plan, const struct target *target)
{
    const struct form_facts *facts = &target->form->facts;
    if (facts->kind != KIND_ATTRIBUTE)
        return target->is_excluded && facts->kind == KIND_DATASET && !facts->is_derived;
    const struct target *owner = &plan->targets[target->entry->parent];
    return owner->is_excluded && owner->form->facts.kind != KIND_DATASET;
}

/* What a rule of the user's drops of a dataset, or NULL. To be freed. */
static char *dropped_by_rule(const struct plan *plan, const struct target *target)
{
    if (target->form->facts.kind != KIND_DATASET || target->form->facts.is_derived)
        return NULL;
    bool is_whole = target->action == ACTION_DROP;
    const struct rule *rule = is_whole ? target->rule : columns_dropped_by_user(plan, target);
    if (!rule || rule->authority == FROM_PRESET)
        return NULL;
    return text_format("%s%s (by the rule '%s')", is_whole ? "" : "a column of ",
                       target->entry->path, rule->text);
}

static void warn_of_dangling_offsets(struct plan *plan)
{
    AUTO_STRINGS strings dangling = {0};
    for_each_target (target, plan) {
        vec_each (lane, &target->lanes) {
            if (lane->base == NOT_FOUND || lane->is_key || !plan->targets[lane->base].is_excluded)
                continue;
            vec_append(&dangling, text_format("%s into %s", target->entry->path,
                                              plan->targets[lane->base].entry->path));
            break;
        }
    }
    plan_warn(plan, "offsets lead to rows that are left out", &dangling);
}

bool omissions_check_datasets(struct plan *plan, struct error *error)
{
    AUTO_STRINGS strings omitted = {0};
    for_each_target (target, plan) {
        if (is_excluded_data(plan, target))
            vec_append(&omitted, xstrdup(target->entry->label));
    }
    if (plan->rules->preset)
        plan_warn(plan,
                  "the headers are not changed, so this format's readers may miss what is left out",
                  &omitted);
    for_each_target (target, plan) {
        char *dropped = target->is_excluded ? NULL : dropped_by_rule(plan, target);
        if (dropped)
            vec_append(&omitted, dropped);
    }
    warn_of_dangling_offsets(plan);
    return check_omitted(plan, &omitted, error);
}

bool omissions_check_rows(const struct mapping *mapping, struct error *error)
{
    AUTO_STRINGS strings omitted = {0};
    AUTO_STRINGS strings emptied = {0};
    vec_each (table, &mapping->tables) {
        uint64_t kept = table_kept_rows(mapping, table);
        if (table->is_counts || kept == table->rows)
            continue;
        vec_append(&omitted,
                   text_format("%" PRIu64 " of the %s of %s", table->rows - kept,
                               label_count(table->rows, "row").text, table->group->entry->path));
        if (kept == 0 && table_is_filtered(table))
            vec_append(&emptied, xstrdup(table->group->entry->path));
    }
    plan_warn(mapping->plan, "no row is kept in these groups", &emptied);
    return check_omitted(mapping->plan, &omitted, error);
}

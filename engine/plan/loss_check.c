#include "plan/loss_check.h"

#include "plan/field_rules.h"
#include "util/text.h"

bool loss_check(const struct plan *plan, const struct options *options, const strings *omitted,
                struct error *error)
{
    if (options->reversible)
        return true;
    if (options->job_folder)
        notices_warn(plan->notices, "left out as asked, and not saved from the buffer", omitted);
    AUTO_FREE char *list = text_list(omitted);
    return !omitted->count || !options->remove_inputs || options->force ||
           fail(error,
                "%s: the merge drops %s, so --remove-inputs would delete the only copy; add "
                "--force if that is meant",
                plan_input(plan, 0), list);
}

/* A dataset speaks for its attributes. */
static bool is_excluded_data(const struct plan *plan, const struct output_object *object)
{
    const struct object_fields *fields = &object->info->fields;
    if (fields->kind != KIND_ATTRIBUTE)
        return object->is_excluded && fields->kind == KIND_DATASET && !fields->is_derived;
    const struct output_object *owner = &plan->objects[object->entry->parent];
    return owner->is_excluded && owner->info->fields.kind != KIND_DATASET;
}

/* What a rule of the user's drops of a dataset, or NULL. To be freed. */
static char *dropped_by_rule(const struct plan *plan, const struct output_object *object)
{
    if (object->is_faulty || object->info->fields.kind != KIND_DATASET ||
        object->info->fields.is_derived)
        return NULL;
    bool is_whole = object->action == ACTION_DROP;
    const struct rule *rule = is_whole ? object->rule : field_rules_dropped_by_user(plan, object);
    if (!rule || rule->precedence == FROM_PRESET)
        return NULL;
    return text_format("%s%s (by the rule '%s')", is_whole ? "" : "a column of ",
                       object->entry->path, rule->text);
}

static void warn_of_dangling_offsets(const struct plan *plan)
{
    AUTO_STRINGS strings dangling = {0};
    for_each_object (object, plan) {
        vec_each (op, &object->ops) {
            if (op->base == NOT_FOUND || op->is_key || !plan->objects[op->base].is_excluded)
                continue;
            vec_append(&dangling, text_format("%s into %s", object->entry->path,
                                              plan->objects[op->base].entry->path));
            break;
        }
    }
    notices_warn(plan->notices, "offsets lead to rows that are left out", &dangling);
}

bool loss_check_datasets(const struct plan *plan, const struct options *options,
                         struct error *error)
{
    AUTO_STRINGS strings omitted = {0};
    for_each_object (object, plan) {
        if (is_excluded_data(plan, object))
            vec_append(&omitted, xstrdup(object->entry->label));
    }
    if (plan->rules->preset)
        notices_warn(
            plan->notices,
            "the headers are not changed, so this format's readers may miss what is left out",
            &omitted);
    for_each_object (object, plan) {
        char *dropped = object->is_excluded ? NULL : dropped_by_rule(plan, object);
        if (dropped)
            vec_append(&omitted, dropped);
    }
    warn_of_dangling_offsets(plan);
    return loss_check(plan, options, &omitted, error);
}

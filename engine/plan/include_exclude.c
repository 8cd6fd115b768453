#include "plan/include_exclude.h"

#include "util/paths.h"
#include "util/text.h"

struct standing {
    bool is_included, is_excluded; /* itself, or with a group above it */
    bool holds_data;               /* it is, or leads to, a dataset or a link */
    bool stays;
};

static bool is_object(const struct target *target)
{
    return !target->entry->attribute && target->entry->parent != NOT_FOUND;
}

static bool is_made_by_key(const struct plan *plan, const struct target *target)
{
    const char *name = path_name(target->entry->path);
    return text_equal(name, plan->options->key.seq) || text_equal(name, plan->options->key.counts);
}

/* A glob that matches nothing is a typo, and would keep or lose data that it was not meant to. */
static bool mark_matches(const struct plan *plan, const struct glob *glob,
                         struct standing *standings, struct error *error)
{
    bool matched = false;
    for_each_target (target, plan) {
        struct standing *own = &standings[target_id(plan, target)];
        if (!selector_matches(&glob->selector, target->entry->path, target->entry->attribute))
            continue;
        *(glob->excludes ? &own->is_excluded : &own->is_included) = true;
        matched = true;
    }
    return matched || fail(error,
                           "--%s '%s' matches nothing in %s or any other input; --dry-run without "
                           "it lists the paths",
                           glob->excludes ? "exclude" : "include", glob->text, plan_input(plan, 0));
}

/* Axes come with their datasets. netCDF cannot open a file that lacks one. */
static bool keep_scales(const struct plan *plan, const struct target *target,
                        struct standing *standings, struct error *error)
{
    for_each_use (use, target->entry) {
        for (struct bytes rest = use_form(plan->catalog, use)->scales; rest.size;) {
            get_u64(&rest);
            const struct target *scale = plan_find_kept(plan, get_string(&rest));
            if (!scale)
                continue;
            struct standing *own = &standings[target_id(plan, scale)];
            own->stays = !own->is_excluded;
            if (!own->stays &&
                catalog_find(plan->catalog, scale->entry->path, "_Netcdf4Dimid") != NOT_FOUND)
                return fail(
                    error,
                    "%s: %s has the netCDF dimension %s, which is excluded; keep both or neither",
                    target_first_input(plan, target), target->entry->path, scale->entry->path);
        }
    }
    return true;
}

static void inherit_choices(const struct plan *plan, struct standing *standings)
{
    standings->is_included |= !plan->options->includes.count;
    for_each_target (target, plan) {
        if (!is_object(target))
            continue;
        struct standing *own = &standings[target_id(plan, target)];
        own->is_included |= standings[target->entry->parent].is_included;
        own->is_excluded |= standings[target->entry->parent].is_excluded;
        own->stays = own->is_included && !own->is_excluded && target->action != ACTION_DROP;
        own->holds_data =
            target->form->facts.kind != KIND_GROUP && target->form->facts.kind != KIND_TYPE;
    }
}

static void keep_surroundings(const struct plan *plan, struct standing *standings)
{
    standings->stays = true;
    for (size_t id = plan->target_count; id-- > 1;) {
        struct standing *parent = &standings[plan->targets[id].entry->parent];
        parent->stays |= standings[id].stays;
        parent->holds_data |= standings[id].holds_data;
    }
    /* Headers, named types and keys need no --include: they stay if their group does. */
    for_each_target (target, plan) {
        struct standing *own = &standings[target_id(plan, target)];
        if (is_object(target) && (!own->holds_data || is_made_by_key(plan, target)))
            own->stays |= standings[target->entry->parent].stays && !own->is_excluded;
    }
}

static bool check_links(const struct plan *plan, struct error *error)
{
    for_each_target (link, plan) {
        const struct target *object = link_object(plan, link);
        if (link->action != ACTION_DROP && object && object->is_excluded)
            return fail(error, "%s: %s is a link to %s, which is left out; keep both or neither",
                        target_first_input(plan, link), link->entry->path, object->entry->path);
    }
    return true;
}

bool subset_choose(struct plan *plan, struct error *error)
{
    const struct selection *selection = &plan->options->selection;
    if (!selection->globs.count)
        return true;
    AUTO_FREE struct standing *standings = xcalloc(plan->target_count, sizeof *standings);
    vec_each (glob, &selection->globs) {
        if (!mark_matches(plan, glob, standings, error))
            return false;
    }
    inherit_choices(plan, standings);
    for_each_target (target, plan) {
        if (standings[target_id(plan, target)].stays &&
            !keep_scales(plan, target, standings, error))
            return false;
    }
    keep_surroundings(plan, standings);
    bool has_data = false;
    for_each_target (target, plan) {
        has_data |=
            standings[target_id(plan, target)].stays && target->form->facts.kind == KIND_DATASET;
        if (is_object(target) && target->action != ACTION_DROP &&
            !standings[target_id(plan, target)].stays) {
            target->action = ACTION_DROP;
            target->is_excluded = true;
        }
    }
    if (!has_data)
        plan_notice(plan, "--include and --exclude leave no dataset");
    return check_links(plan, error);
}

static void hide(struct target *target)
{
    if (!target || target->action != ACTION_DROP || target->form->facts.kind != KIND_DATASET)
        return;
    if (target->verb == VERB_DROP) {
        target->verb = VERB_NONE;
        target->rule = NULL;
    }
    target->action = ACTION_NAME;
    target->is_hidden = target->is_excluded = true;
}

void subset_hide_deciders(struct plan *plan)
{
    const struct options *options = plan->options;
    vec_each (condition, &options->selection.conditions)
        hide(plan_find(plan, condition->path));
    if (!options->key.table || !options_move_rows(options))
        return;
    for_each_target (target, plan) {
        if (!is_object(target) || !text_equal(path_name(target->entry->path), options->key.seq))
            continue;
        const struct target *group = &plan->targets[target->entry->parent];
        if (group->action != ACTION_DROP || text_equal(group->entry->path, options->key.table))
            hide(target);
    }
}

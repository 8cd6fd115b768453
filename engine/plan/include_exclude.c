#include "plan/include_exclude.h"

#include "util/paths.h"
#include "util/text.h"

struct inclusion {
    bool is_included, is_excluded; /* itself, or with a group above it */
    bool holds_data;               /* it is, or leads to, a dataset or a link */
    bool stays;
};

static bool is_object(const struct output_object *object)
{
    return !object->entry->attribute && object->entry->parent != NOT_FOUND;
}

static bool is_made_by_join(const struct plan *plan, const struct output_object *object)
{
    const char *name = path_name(object->entry->path);
    return text_equal(name, plan->key->seq) || text_equal(name, plan->key->counts) ||
           info_is_of_boxes(object->info);
}

/* A glob that matches nothing is a typo, and would keep or lose data that it was not meant to. */
static bool mark_matches(const struct plan *plan, const struct glob *glob,
                         struct inclusion *inclusions, struct error *error)
{
    bool matched = false;
    for_each_object (object, plan) {
        struct inclusion *own = &inclusions[object->id];
        if (!selector_matches(&glob->selector, object->entry->path, object->entry->attribute))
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
static bool keep_scales(const struct plan *plan, const struct output_object *object,
                        struct inclusion *inclusions, struct error *error)
{
    for_each_variant (variant, object->entry) {
        for (struct bytes rest = variant_info(plan->catalog, variant)->scales; rest.size;) {
            get_u64(&rest);
            const struct output_object *scale = plan_find_kept(plan, get_string(&rest));
            if (!scale)
                continue;
            struct inclusion *own = &inclusions[scale->id];
            own->stays = !own->is_excluded;
            if (!own->stays &&
                catalog_find(plan->catalog, scale->entry->path, "_Netcdf4Dimid") != NOT_FOUND)
                return fail(
                    error,
                    "%s: %s has the netCDF dimension %s, which is excluded; keep both or neither",
                    plan_first_input(plan, object), object->entry->path, scale->entry->path);
        }
    }
    return true;
}

static void inherit_choices(const struct plan *plan, struct inclusion *inclusions)
{
    bool has_includes = false;
    vec_each (glob, &plan->filter->globs)
        has_includes |= !glob->excludes;
    inclusions->is_included |= !has_includes;
    for_each_object (object, plan) {
        if (!is_object(object))
            continue;
        struct inclusion *own = &inclusions[object->id];
        own->is_included |= inclusions[object->entry->parent].is_included;
        own->is_excluded |= inclusions[object->entry->parent].is_excluded;
        own->stays = own->is_included && !own->is_excluded && object->action != ACTION_DROP;
        own->holds_data =
            object->info->fields.kind != KIND_GROUP && object->info->fields.kind != KIND_TYPE;
    }
}

static void keep_surroundings(const struct plan *plan, struct inclusion *inclusions)
{
    inclusions->stays = true;
    for (size_t id = plan->object_count; id-- > 1;) {
        struct inclusion *parent = &inclusions[plan->objects[id].entry->parent];
        parent->stays |= inclusions[id].stays;
        parent->holds_data |= inclusions[id].holds_data;
    }
    /* Headers, named types and joins need no --include: they stay if their group does. */
    for_each_object (object, plan) {
        struct inclusion *own = &inclusions[object->id];
        if (is_object(object) && (!own->holds_data || is_made_by_join(plan, object)))
            own->stays |= inclusions[object->entry->parent].stays && !own->is_excluded;
    }
}

static bool check_links(const struct plan *plan, struct error *error)
{
    for_each_object (link, plan) {
        const struct output_object *linked = plan_follow_link(plan, link);
        if (link->action != ACTION_DROP && linked && linked->is_excluded)
            return fail(error, "%s: %s is a link to %s, which is left out; keep both or neither",
                        plan_first_input(plan, link), link->entry->path, linked->entry->path);
    }
    return true;
}

bool include_exclude_choose(struct plan *plan, struct error *error)
{
    const struct filter_spec *filter_spec = plan->filter;
    if (!filter_spec->globs.count)
        return true;
    AUTO_FREE struct inclusion *inclusions = xcalloc(plan->object_count, sizeof *inclusions);
    vec_each (glob, &filter_spec->globs) {
        if (!mark_matches(plan, glob, inclusions, error))
            return false;
    }
    inherit_choices(plan, inclusions);
    for_each_object (object, plan) {
        if (inclusions[object->id].stays && !keep_scales(plan, object, inclusions, error))
            return false;
    }
    keep_surroundings(plan, inclusions);
    bool has_data = false;
    for_each_object (object, plan) {
        has_data |= inclusions[object->id].stays && object->info->fields.kind == KIND_DATASET;
        if (is_object(object) && object->action != ACTION_DROP && !inclusions[object->id].stays) {
            object->action = ACTION_DROP;
            object->is_excluded = true;
        }
    }
    if (!has_data)
        notices_add(plan->notices, "", "--include and --exclude leave no dataset");
    return check_links(plan, error);
}

static void hide(struct output_object *object)
{
    if (!object || object->action != ACTION_DROP || object->info->fields.kind != KIND_DATASET)
        return;
    if (object->rule_kind == RULE_DROP) {
        object->rule_kind = RULE_NONE;
        object->rule = NULL;
    }
    object->action = ACTION_NAME;
    object->is_hidden = object->is_excluded = true;
}

void include_exclude_hide_filter_columns(struct plan *plan)
{
    vec_each (condition, &plan->conditions)
        hide(plan_find(plan, (*condition)->path));
    if (!plan->key->table || !plan->moves_rows)
        return;
    for_each_object (object, plan) {
        if (!is_object(object) || !text_equal(path_name(object->entry->path), plan->key->seq))
            continue;
        const struct output_object *group = &plan->objects[object->entry->parent];
        if (group->action != ACTION_DROP || text_equal(group->entry->path, plan->key->table))
            hide(object);
    }
}

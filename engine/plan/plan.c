#include "plan/plan.h"

#include <string.h>

#include "read/size_limits.h"
#include "util/paths.h"
#include "util/text.h"

size_t plan_file_count(const struct plan *plan)
{
    size_t earlier = plan->set->earlier_inputs;
    return plan->set->inputs.count + (earlier ? earlier - 1 : 0);
}

void plan_fault(struct plan *plan, struct output_object *object, const struct error *error)
{
    bool is_refused = object->rule_kind == RULE_REFUSE; /* with all else that the rule matches */
    notices_fault(plan->notices, is_refused ? object->rule->text : object->entry->label,
                  error->text);
    object->is_faulty = true;
    object->action = ACTION_DROP;
    object->ops.count = 0;
}

struct output_object *plan_find(const struct plan *plan, const char *path)
{
    uint32_t id = catalog_find(plan->catalog, path, NULL);
    return id == NOT_FOUND ? NULL : &plan->objects[id];
}

const struct output_object *plan_find_kept(const struct plan *plan, const char *path)
{
    const struct output_object *object = plan_find(plan, path);
    return object && object->action != ACTION_DROP ? object : NULL;
}

static bool is_link(const struct output_object *object)
{
    return object && object->info->link_target && !object->info->link_file;
}

/* The object at `path`, or else the nearest above it, and the rest of the path. */
static const struct output_object *find_nearest(const struct plan *plan, const char *path,
                                                const char **rest)
{
    for (*rest = path + strlen(path);; *rest = memrchr(path, '/', (size_t)(*rest - path))) {
        AUTO_FREE char *head = xstrndup(path, (size_t)(*rest - path));
        const struct output_object *found = plan_find(plan, head);
        if (found || *rest == path)
            return found;
    }
}

const struct output_object *plan_follow_link(const struct plan *plan,
                                             const struct output_object *link)
{
    AUTO_FREE char *path = NULL;
    const char *rest = "";
    for (int hop = 0; is_link(link) && hop < MAX_LINK_HOPS; hop++) {
        AUTO_FREE char *onward = text_format("%s%s", link->info->link_target, rest);
        free(path);
        path = path_beside(link->entry->path, onward);
        link = find_nearest(plan, path, &rest);
        if (link && (link->is_excluded || (!*rest && !is_link(link))))
            return link;
    }
    return NULL;
}

void plan_set_type(struct plan *plan, struct output_object *object, hid_t type)
{
    struct buffer encoded = {0};
    type_encode(type, &encoded);
    object->type = arena_adopt_buffer(&plan->arena, &encoded);
    object->element_size = H5Tget_size(type);
    object->has_pointers = type_has_pointers(type);
    field_ops_bind(&object->ops, type);
}

bool object_counts(const struct output_object *object, const struct object_info *info)
{
    /* Codes write an empty array with whatever type and shape comes to hand. */
    bool may_be_empty = object->rule_kind == RULE_CONCAT || object->rule_kind == RULE_TILE ||
                        (object->rule_kind == RULE_NONE && !object->entry->attribute);
    return !(may_be_empty && info->fields.is_empty && !object->info->fields.is_empty);
}

bool object_takes_first(const struct output_object *object)
{
    vec_each (op, &object->ops) {
        if (op->kind != RULE_FIRST && op->kind != RULE_SET)
            return false;
    }
    return object->rule_kind == RULE_FIRST || object->rule_kind == RULE_SET;
}

bool object_picks_text(const struct output_object *object)
{
    if (object->action != ACTION_VALUE ||
        (object->rule_kind != RULE_MIN && object->rule_kind != RULE_MAX))
        return false;
    AUTO_FREE char *text = info_text(object->info);
    return text && shape_volume(object->info->fields.rank, object->info->dims) == 1;
}

bool object_labels_stack(const struct plan *plan, const struct output_object *object)
{
    if (!text_equal(object->entry->attribute, "DIMENSION_LABELS"))
        return false;
    const struct output_object *owner = &plan->objects[object->entry->parent];
    return owner->action == ACTION_PLACE && owner->rule_kind == RULE_STACK;
}

bool plan_is_seq(const struct plan *plan, const struct output_object *object)
{
    return object->action == ACTION_PLACE && !object->info->fields.is_moved &&
           text_equal(path_name(object->entry->path), plan->key->seq);
}

char *suggest_rule(const struct entry *entry, enum rule_kind rule_kind)
{
    return selector_suggest(entry->path, entry->attribute, rule_kind_text(rule_kind));
}

/* A format's readers would not find what per-rank has moved. */
char *suggest_apart(const struct plan *plan, const struct entry *entry)
{
    bool has_readers = plan->rules->preset != NULL;
    AUTO_FREE char *rule = suggest_rule(entry, has_readers ? RULE_DROP : RULE_PER_RANK);
    return text_format("%s with --rule %s", has_readers ? "leave it out" : "keep them apart", rule);
}

void plan_free(struct plan *plan)
{
    for_each_object (object, plan)
        free(object->ops.at);
    free(plan->objects);
    free(plan->formulas.at);
    free(plan->conditions.at);

    arena_free(&plan->arena);
}

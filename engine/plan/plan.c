#include "plan/plan.h"

#include <inttypes.h>
#include <string.h>

#include "read/size_limits.h"
#include "util/text.h"

void plan_notice(struct plan *plan, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vec_append(&plan->notices, text_vformat(format, arguments));
    va_end(arguments);
}

void plan_warn(struct plan *plan, const char *text, const strings *items)
{
    AUTO_FREE char *list = text_list(items);
    if (items->count)
        vec_append(&plan->warnings, text_format("%s: %s", text, list));
}

size_t plan_file_count(const struct plan *plan)
{
    size_t earlier = plan->set->earlier_inputs;
    return plan->set->inputs.count + (earlier ? earlier - 1 : 0);
}

void plan_notice_short_stack(struct plan *plan, const struct output_object *object)
{
    if (object->dims[0] < plan_file_count(plan))
        plan_notice(plan,
                    "%s is in only %" PRIu64
                    " of the %zu inputs, so its stack has no entry for the others",
                    object->entry->label, (uint64_t)object->dims[0], plan_file_count(plan));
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

const struct output_object *link_object(const struct plan *plan, const struct output_object *link)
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

void object_set_type(struct plan *plan, struct output_object *object, hid_t type)
{
    struct buffer encoded = {0};
    type_encode(type, &encoded);
    object->type = (struct bytes){arena_adopt(&plan->arena, encoded.data), encoded.size};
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

bool object_labels_stack(const struct plan *plan, const struct output_object *object)
{
    if (!text_equal(object->entry->attribute, "DIMENSION_LABELS"))
        return false;
    const struct output_object *owner = &plan->objects[object->entry->parent];
    return owner->action == ACTION_PLACE && owner->rule_kind == RULE_STACK;
}

char *object_suggest(const struct output_object *object, enum rule_kind rule_kind)
{
    return selector_suggest(object->entry->path, object->entry->attribute,
                            rule_kind_text(rule_kind));
}

char *object_rule_text(const struct output_object *object)
{
    const struct rule *rule = object->rule;
    if (object->action == ACTION_DROP)
        return xstrdup(rule_kind_text(RULE_DROP));
    if (object->info->fields.is_moved)
        return xstrdup(rule_kind_text(RULE_PER_RANK));
    if (object->action == ACTION_NAME)
        return xstrdup(kind_text(object->info->fields.kind));
    if (object_is_key(object))
        return xstrdup("key");

    struct buffer text = {0};
    bool has_argument = rule && rule->argument && rule->kind != RULE_TILE;
    buffer_append_text(&text, rule_kind_text(has_argument ? rule->kind : object->rule_kind));
    buffer_append_text(&text, has_argument ? ":" : "");
    buffer_append_text(&text, has_argument ? rule->argument : "");
    const struct rule *named = rule;
    vec_each (op, &object->ops) {
        if (op->rule && op->rule != named && op->rule->selector.column) {
            named = op->rule;
            AUTO_FREE char *column =
                text_format(",[%s]=%s%s%s", named->selector.column, rule_kind_text(named->kind),
                            named->argument ? ":" : "", named->argument ? named->argument : "");
            buffer_append_text(&text, column);
        }
    }
    return buffer_take_text(&text);
}

void plan_free(struct plan *plan)
{
    for_each_object (object, plan)
        free(object->ops.at);
    free(plan->objects);
    strings_free(&plan->notices);
    strings_free(&plan->warnings);
    arena_free(&plan->arena);
}

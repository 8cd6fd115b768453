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

void plan_notice_short_stack(struct plan *plan, const struct target *target)
{
    if (target->dims[0] < plan_file_count(plan))
        plan_notice(plan,
                    "%s is in only %" PRIu64
                    " of the %zu inputs, so its stack has no entry for the others",
                    target->entry->label, (uint64_t)target->dims[0], plan_file_count(plan));
}

struct target *plan_find(const struct plan *plan, const char *path)
{
    uint32_t id = catalog_find(plan->catalog, path, NULL);
    return id == NOT_FOUND ? NULL : &plan->targets[id];
}

const struct target *plan_find_kept(const struct plan *plan, const char *path)
{
    const struct target *target = plan_find(plan, path);
    return target && target->action != ACTION_DROP ? target : NULL;
}

static bool is_link(const struct target *target)
{
    return target && target->form->link_target && !target->form->link_file;
}

/* The object at `path`, or else the nearest above it, and the rest of the path. */
static const struct target *find_nearest(const struct plan *plan, const char *path,
                                         const char **rest)
{
    for (*rest = path + strlen(path);; *rest = memrchr(path, '/', (size_t)(*rest - path))) {
        AUTO_FREE char *head = xstrndup(path, (size_t)(*rest - path));
        const struct target *found = plan_find(plan, head);
        if (found || *rest == path)
            return found;
    }
}

const struct target *link_object(const struct plan *plan, const struct target *link)
{
    AUTO_FREE char *path = NULL;
    const char *rest = "";
    for (int hop = 0; is_link(link) && hop < MAX_LINK_HOPS; hop++) {
        AUTO_FREE char *onward = text_format("%s%s", link->form->link_target, rest);
        free(path);
        path = path_beside(link->entry->path, onward);
        link = find_nearest(plan, path, &rest);
        if (link && (link->is_excluded || (!*rest && !is_link(link))))
            return link;
    }
    return NULL;
}

void target_set_type(struct plan *plan, struct target *target, hid_t type)
{
    struct buffer encoded = {0};
    type_encode(type, &encoded);
    target->type = (struct bytes){arena_adopt(&plan->arena, encoded.data), encoded.size};
    target->element_size = H5Tget_size(type);
    target->is_variable = type_is_variable(type);
    lanes_bind(&target->lanes, type);
}

bool target_counts(const struct target *target, const struct form *form)
{
    /* Codes write an empty array with whatever type and shape comes to hand. */
    bool may_be_empty = target->verb == VERB_CONCAT || target->verb == VERB_TILE ||
                        (target->verb == VERB_NONE && !target->entry->attribute);
    return !(may_be_empty && form->facts.is_empty && !target->form->facts.is_empty);
}

bool target_takes_first(const struct target *target)
{
    vec_each (lane, &target->lanes) {
        if (lane->verb != VERB_FIRST && lane->verb != VERB_SET)
            return false;
    }
    return target->verb == VERB_FIRST || target->verb == VERB_SET;
}

bool target_labels_stack(const struct plan *plan, const struct target *target)
{
    if (!text_equal(target->entry->attribute, "DIMENSION_LABELS"))
        return false;
    const struct target *owner = &plan->targets[target->entry->parent];
    return owner->action == ACTION_PLACE && owner->verb == VERB_STACK;
}

char *target_suggest(const struct target *target, enum verb verb)
{
    return selector_suggest(target->entry->path, target->entry->attribute, verb_text(verb));
}

char *target_rule_text(const struct target *target)
{
    const struct rule *rule = target->rule;
    if (target->action == ACTION_DROP)
        return xstrdup(verb_text(VERB_DROP));
    if (target->form->facts.is_moved)
        return xstrdup(verb_text(VERB_PER_RANK));
    if (target->action == ACTION_NAME)
        return xstrdup(kind_text(target->form->facts.kind));
    if (target_is_key(target))
        return xstrdup("key");

    struct buffer text = {0};
    bool has_argument = rule && rule->argument && rule->verb != VERB_TILE;
    buffer_append_text(&text, verb_text(has_argument ? rule->verb : target->verb));
    buffer_append_text(&text, has_argument ? ":" : "");
    buffer_append_text(&text, has_argument ? rule->argument : "");
    const struct rule *named = rule;
    vec_each (lane, &target->lanes) {
        if (lane->rule && lane->rule != named && lane->rule->selector.column) {
            named = lane->rule;
            AUTO_FREE char *column =
                text_format(",[%s]=%s%s%s", named->selector.column, verb_text(named->verb),
                            named->argument ? ":" : "", named->argument ? named->argument : "");
            buffer_append_text(&text, column);
        }
    }
    return buffer_take_text(&text);
}

void plan_free(struct plan *plan)
{
    for_each_target (target, plan)
        free(target->lanes.at);
    free(plan->targets);
    strings_free(&plan->notices);
    strings_free(&plan->warnings);
    arena_free(&plan->arena);
}

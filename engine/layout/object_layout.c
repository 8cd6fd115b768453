#include "layout/object_layout.h"

#include "util/text.h"

char *object_rule_text(const struct object_layout *object)
{
    const struct rule *rule = object->planned->rule;
    if (object->action == ACTION_DROP)
        return xstrdup(rule_kind_text(RULE_DROP));
    if (object->info->fields.is_moved)
        return xstrdup(rule_is(rule, FORM_APART) ? rule_name(rule) : rule_kind_text(RULE_PER_RANK));
    if (object->action == ACTION_NAME)
        return xstrdup(object_kind_text(object->info->fields.kind));
    if (object_is_key(object))
        return xstrdup("key");
    if (object->info->fields.is_derived == DERIVED_PAIRS)
        return xstrdup(PAIRS_RULE);

    struct buffer text = {0};
    bool has_argument =
        rule && rule->argument && rule->kind != RULE_TILE && rule->kind != RULE_SAME;
    buffer_append_text(&text,
                       has_argument || (rule && rule->form && object->rule_kind == RULE_CONCAT)
                           ? rule_name(rule)
                           : rule_kind_text(object->rule_kind));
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

bool object_has_references(const struct object_layout *object)
{
    if (!object->has_pointers)
        return false;
    AUTO_H5 hid_t type = type_decode(object->type);
    return type_has_references(type);
}

#include "layout/idle_tile_settings.h"

#include "layout/tile_numbers.h"
#include "plan/rule_operands.h"
#include "util/text.h"

static bool is_present(const struct expression *expression, const struct locator *locator, int axis)
{
    if (expression->operation == OPERATION_VALUE)
        return operand_info(expression, locator->view, locator->path,
                            tile_axis_scale(locator, axis));
    if (expression->operation < OPERATION_ELSE)
        return true;
    bool has_left = is_present(expression->left, locator, axis),
         has_right = is_present(expression->right, locator, axis);
    return expression->operation == OPERATION_ELSE ? has_left || has_right : has_left && has_right;
}

static bool is_used(const struct layout *layout, const struct rule *rule,
                    const struct tile_setting *setting)
{
    bool has_tiles = false;
    for_each_object (object, layout) {
        if (object->planned->rule != rule || !object_is_array(object))
            continue;
        has_tiles = true;
        const struct locator locator = {.path = object->entry->path,
                                        .info = object->info,
                                        .view = &(struct input_view){.catalog = layout->catalog}};
        for (int axis = 0; axis < object->info->fields.rank; axis++) {
            if ((!setting->axis || tile_setting_names(setting, &locator, axis)) &&
                is_present(setting->value, &locator, axis))
                return true;
        }
    }
    return !has_tiles;
}

/* Tiles that have an origin overlap or leave holes if a setting fails, so those are only doubted.
 */
static void tell(const struct layout *layout, const struct rule *rule,
                 const struct tile_setting *setting)
{
    AUTO_FREE char *text = text_format(
        "%s '%s': %s%s%s%s= gives no number for any axis of the tiles in %s; check its spelling, "
        "or leave it out",
        rule->source, rule->text, setting->key, setting->axis ? "[" : "",
        setting->axis ? setting->axis : "", setting->axis ? "]" : "", layout_input(layout, 0));
    if (rule->tiling.settings[TILE_INDEX] || (setting->axis && rule->precedence == FROM_OPTION))
        notices_fault(layout->notices, rule->text, text);
    else
        notices_doubt(layout->notices, rule->text, "%s", text);
}

void idle_tile_settings_find(const struct layout *layout)
{
    vec_each (rule, &layout->plan->rules->rules) {
        if (rule->kind != RULE_TILE || rule->precedence == FROM_PRESET)
            continue;
        for (enum tile_number which = 0; which < TILE_NUMBERS; which++) {
            for (const struct tile_setting *each = rule->tiling.settings[which]; each;
                 each = each->earlier) {
                bool is_told_anyway = which <= TILE_INDEX && !each->axis;
                if (!is_told_anyway && !is_used(layout, rule, each))
                    tell(layout, rule, each);
            }
        }
    }
}

#include "rows/earlier_offsets.h"

#include "comm/comm.h"
#include "plan/field_rules.h"
#include "read/rule_match.h"
#include "util/text.h"
#include "verify/manifest_json.h"

/* Whether this merge has a rule for all of it, or shifts the column that `earlier` names. */
static bool is_settled(const struct object_layout *object, const struct rule *earlier)
{
    vec_each (op, &object->ops) {
        if (op->kind == RULE_OFFSET &&
            text_equal(op->rule->selector.column, earlier->selector.column))
            return true;
    }
    return object->planned->rule && object->planned->rule->precedence != FROM_PRESET;
}

static bool check_rule(const struct layout *layout, const struct input *input,
                       const struct rule *rule, struct error *error)
{
    for_each_object (object, layout) {
        if (!object_is_array(object) || object->planned->is_hidden ||
            !rule_match_names(rule, layout->catalog, object->entry) || is_settled(object, rule))
            continue;
        uint32_t base = field_rules_find_dataset(layout->plan, object->planned, rule->argument);
        if (base == NOT_FOUND || !layout->objects[base].rows_move)
            continue;
        AUTO_FREE char *again = text_quote(rule->text);
        AUTO_FREE char *concat = suggest_rule(object->entry, RULE_CONCAT);
        return fail(error,
                    "%s: %s counts rows of %s, says its manifest, and those would move; give "
                    "--rule %s again, or --rule %s to keep its numbers as they are",
                    input->label, object->entry->path, layout->objects[base].entry->path, again,
                    concat);
    }
    return true;
}

static bool check_input(const struct layout *layout, const struct input *input, struct error *error)
{
    AUTO(manifest_free) struct manifest manifest = {0};
    AUTO_FREE char *path = manifest_beside(input->path);
    if (!manifest_read(path, &manifest))
        return true;
    AUTO(rule_set_free) struct rule_set earlier = {0};
    struct error unused;
    vec_each (text, &manifest.rules)
        rule_set_add(&earlier, *text, FROM_FILE, path, &unused);
    vec_each (rule, &earlier.rules) {
        if (rule->kind == RULE_OFFSET && !check_rule(layout, input, rule, error))
            return false;
    }
    return true;
}

bool earlier_offsets_check(const struct layout *layout, struct error *error)
{
    vec_each (input, &layout->set->inputs) {
        if (input_scan_rank(input, comm_topology()) == comm_rank() &&
            !check_input(layout, input, error))
            return false;
    }
    return true;
}

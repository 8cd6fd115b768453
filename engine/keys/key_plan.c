/* What keys change in the plan, and which plans they refuse. */
#include "keys/keys.h"

#include "util/paths.h"
#include "util/text.h"

/* A .seq holds rows of one input's event table, so it shifts like any index. */
static bool plan_seq(struct plan *plan, struct output_object *object, uint32_t event_seq,
                     struct error *error)
{
    AUTO_H5 hid_t type = type_decode(object->type);
    if (object->rule_kind != RULE_CONCAT || object->axis != 0 || H5Tget_class(type) != H5T_INTEGER)
        return fail(error,
                    "%s: %s: keys need integer rows that are concatenated; leave out -k, or the "
                    "rule for this group",
                    plan_first_input(plan, object), object->entry->label);
    vec_append(&object->ops, (struct field_op){.member = WHOLE_ELEMENT,
                                               .column = EVERY_COLUMN,
                                               .kind = RULE_OFFSET,
                                               .base = event_seq,
                                               .is_key = true});
    plan_set_type(plan, object, H5T_NATIVE_INT64);
    return true;
}

static bool plan_seqs(struct plan *plan, const char *key_text, struct error *error)
{
    AUTO_FREE char *path = path_join(plan->key->table, plan->key->seq);
    uint32_t event_seq = catalog_find(plan->catalog, path, NULL);
    if (event_seq == NOT_FOUND)
        return fail(error,
                    "%s: neither this nor any other input has the key %s in the group %s; name the "
                    "event table's column, as in -k /GROUP/NAME",
                    plan_input(plan, 0), key_text, plan->key->table);
    for_each_object (object, plan) {
        if (plan_is_seq(plan, object) && !plan_seq(plan, object, event_seq, error))
            return false;
    }
    return true;
}

/* A .seq that is not that of -k would point at the wrong events in the merged file. */
static bool check_other_seqs(const struct plan *plan, struct error *error)
{
    bool is_noticed = false;
    for_each_object (object, plan) {
        const char *path = object->entry->path;
        if (object->action != ACTION_PLACE || object->rule || object->ops.count ||
            !text_ends_with(path, ".seq") || plan->set->inputs.count == 1)
            continue;
        const char *input = plan_first_input(plan, object);
        const struct variant *variant = object->entry->variants;
        if (plan->set->inputs.at[variant->first_input].is_earlier_output &&
            object->entry->variant_count == 1 && variant->inputs == 1)
            return fail(error,
                        "%s: %s would have no keys for the new rows; give the -k that made it",
                        input, path);
        if (!is_noticed)
            notices_add(plan->notices, path,
                        "%s: the keys in %s will be wrong in the merged file; give the -k that "
                        "made them, and they are renumbered",
                        input, path);
        is_noticed = true;
    }
    return true;
}

/* No input stores .seq_cnt or a column of --key-from, so no rule can work on their values. */
static bool plan_computed(struct plan *plan, struct output_object *object, struct error *error)
{
    for_each_variant (variant, object->entry) {
        enum derivation how = variant_info(plan->catalog, variant)->fields.is_derived;
        if (how != DERIVED_COLUMN && how != DERIVED_COUNTS)
            continue;
        if (object->rule_kind != RULE_CONCAT || object->axis != 0 || object->ops.count)
            return fail(error,
                        "%s: %s is made for the keys, so it can only be concatenated or "
                        "dropped; leave out the rule for it",
                        plan_input(plan, variant->first_input), object->entry->path);
        if (how == DERIVED_COUNTS)
            plan_set_type(plan, object, H5T_NATIVE_INT64);
    }
    return true;
}

bool keys_plan(struct plan *plan, const struct key_options *options, struct error *error)
{
    if (plan->key->table && !notices_check(plan->notices, false, error))
        return false; /* keys cannot do without what a fault has dropped */
    if (plan->key->table && !plan_seqs(plan, options->text, error))
        return false;
    for_each_object (object, plan) {
        if (object->action != ACTION_DROP && !plan_computed(plan, object, error))
            return false;
    }
    return check_other_seqs(plan, error);
}

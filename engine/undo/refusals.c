#include "undo/refusals.h"

#define WAY_OUT "or merge with --no-reversible"

bool refuse_problem(const char *input, const char *label, const struct object_info *info,
                    struct error *error)
{
    return fail(error, "%s: %s cannot be kept, so the merge could not be undone: %s, " WAY_OUT,
                input, label, info->problem);
}

bool refuse_undecodable(const char *input, const char *label, const struct object_info *info,
                        struct error *error)
{
    AUTO_FREE char *missing = pipeline_missing_filter(info->filters);
    return fail(error,
                "%s: %s cannot be kept without the plugin of %s, so the merge could not be undone; "
                "name its folder in HDF5_PLUGIN_PATH on every node, " WAY_OUT,
                input, label, missing ? missing : "its filter");
}

/* The chunks that were never written must read as they did, too. */
static bool are_all_chunks_copied(const struct object_layout *object,
                                  const struct object_info *info)
{
    bool is_own_place = rule_kind_places(object->rule_kind) || entry_inputs(object->entry) == 1;
    return object->is_undecodable && is_own_place && bytes_equal(info->fill, object->fill);
}

bool refusals_check(const struct layout *layout, struct error *error)
{
    for_each_object (object, layout) {
        for_each_variant (variant, object->entry) {
            const struct object_info *info = variant_info(layout->catalog, variant);
            const char *input = layout_input(layout, variant->first_input);
            if (info->linked_from) /* it stays where it is */
                continue;
            if (info->problem)
                return refuse_problem(input, object->entry->label, info, error);
            if (info->missing_filter && !info->fields.is_empty &&
                !are_all_chunks_copied(object, info))
                return refuse_undecodable(input, object->entry->label, info, error);
        }
    }
    return true;
}

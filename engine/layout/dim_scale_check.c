#include "layout/dim_scale_check.h"

#include <inttypes.h>

#include "util/text.h"

static uint64_t length_in_input(const struct layout *layout, const struct input_entry *input_entry,
                                int axis)
{
    return axis ? layout->catalog->infos.at[input_entry->info].dims[axis] : input_entry->rows;
}

/* Allowing it would put a netCDF variable's values under the wrong coordinates. */
static char *way_out(const struct layout *layout, const struct object_layout *object,
                     const struct object_layout *scale, int axis)
{
    bool is_absent = entry_inputs(object->entry) < entry_inputs(scale->entry);
    if (is_absent && axis == 0 && object_is_column(object) && object_is_column(scale)) {
        AUTO_FREE char *selector = selector_of(object->entry->path, NULL);
        AUTO_FREE char *fill = selector_suggest_with(selector, "fill", scale->entry->path);
        return text_format(
            "fill it where it is absent with --rule %s, or, if other files hold other "
            "variables for the same times, merge each variable's files first",
            fill);
    }
    return xstrdup(
        layout->plan->rules->preset
            ? "mend the input that is short, or give them rules that match"
            : "mend the input that is short, give them rules that match, or give --allow-ragged");
}

static uint64_t final_length(const struct object_layout *object, int axis)
{
    axis += object->rule_kind == RULE_STACK;
    return axis < object->rank ? object->dims[axis] : 0;
}

/*
 * Only lengths that agree in this input bind the output. That leaves out the empty scale that
 * netCDF writes for an unlimited dimension with no variable.
 */
static bool check_axes(const struct layout *layout, const struct input_entry *input_entry,
                       const struct input_entry *const *by_entry, struct error *error)
{
    const struct object_layout *object = &layout->objects[input_entry->entry];
    for (struct bytes rest = layout->catalog->infos.at[input_entry->info].scales; rest.size;) {
        int axis = (int)get_u64(&rest);
        uint32_t id = catalog_find(layout->catalog, get_string(&rest), NULL);
        if (id == NOT_FOUND || !by_entry[id])
            continue;
        const struct object_layout *scale = &layout->objects[id];
        if (!object_is_array(scale) || scale->mismatch || !by_entry[id]->rows ||
            by_entry[id]->rows != length_in_input(layout, input_entry, axis) ||
            final_length(object, axis) == final_length(scale, 0))
            continue;
        AUTO_FREE char *advice = way_out(layout, object, scale, axis);
        return fail(error,
                    "%s: axis %d of %s is as long as its dimension scale %s here, but merged "
                    "they would have %" PRIu64 " (by %s) and %" PRIu64 " (by %s); %s",
                    layout_input(layout, input_entry->input), axis, object->entry->path,
                    scale->entry->path, final_length(object, axis),
                    rule_kind_text(object->rule_kind), final_length(scale, 0),
                    rule_kind_text(scale->rule_kind), advice);
    }
    return true;
}

void dim_scale_check(const struct layout *layout, const input_entry_list *input_entries)
{
    if (layout->allow_ragged)
        return;
    AUTO_FREE bool *is_told = xcalloc(layout->object_count, sizeof *is_told);
    const struct input_entry *all = input_entries->at;
    for_each_input (own, layout->catalog, input_entries) {
        for (size_t i = own.first; i < own.end; i++) {
            const struct object_layout *object = &layout->objects[all[i].entry];
            struct error error;
            if (!object_is_array(object) || object->mismatch || is_told[object->id] ||
                check_axes(layout, &all[i], own.view.input_entries, &error))
                continue;
            notices_fault(layout->notices, object->entry->label, error.text);
            is_told[object->id] = true;
        }
    }
}

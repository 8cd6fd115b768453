#include "layout/dim_scale_check.h"

#include <inttypes.h>

static uint64_t length_in_input(const struct plan *plan, const struct holding *holding, int axis)
{
    return axis ? plan->catalog->forms.at[holding->form].dims[axis] : holding->rows;
}

static uint64_t final_length(const struct target *target, int axis)
{
    axis += target->verb == VERB_STACK;
    return axis < target->rank ? target->dims[axis] : 0;
}

/*
 * Only lengths that agree in this input bind the output. That leaves out the empty scale that
 * netCDF writes for an unlimited dimension with no variable.
 */
static bool check_axes(const struct plan *plan, const struct holding *holding,
                       const struct holding *const *held, struct error *error)
{
    const struct target *target = &plan->targets[holding->entry];
    for (struct bytes rest = plan->catalog->forms.at[holding->form].scales; rest.size;) {
        int axis = (int)get_u64(&rest);
        uint32_t id = catalog_find(plan->catalog, get_string(&rest), NULL);
        if (id == NOT_FOUND || !held[id] || held[id]->input != holding->input)
            continue;
        const struct target *scale = &plan->targets[id];
        if (target_is_array(scale) && held[id]->rows &&
            held[id]->rows == length_in_input(plan, holding, axis) &&
            final_length(target, axis) != final_length(scale, 0))
            return fail(error,
                        "%s: axis %d of %s is as long as its dimension scale %s here, but merged "
                        "they would have %" PRIu64 " (by %s) and %" PRIu64
                        " (by %s); mend the input that is short, give them rules that match, or "
                        "give --allow-ragged",
                        plan_input(plan, holding->input), axis, target->entry->path,
                        scale->entry->path, final_length(target, axis), verb_text(target->verb),
                        final_length(scale, 0), verb_text(scale->verb));
    }
    return true;
}

bool scales_check(const struct plan *plan, const holding_list *holdings, struct error *error)
{
    if (plan->options->allow_ragged)
        return true;
    AUTO_FREE const struct holding **held = xcalloc(plan->target_count, sizeof(struct holding *));
    const struct holding *all = holdings->at;
    for (size_t first = 0, end = 0; first < holdings->count; first = end) {
        for (; end < holdings->count && all[end].input == all[first].input; end++)
            held[all[end].entry] = &all[end];
        for (size_t i = first; i < end; i++) {
            if (target_is_array(&plan->targets[all[i].entry]) &&
                !check_axes(plan, &all[i], held, error))
                return false;
        }
    }
    return true;
}

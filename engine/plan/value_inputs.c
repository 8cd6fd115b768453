#include "plan/value_inputs.h"

#include "hdf5/packed_values.h"

/* `entry` has the shape of one entry, and the values of all. */
static void add_entries(struct plan *plan, struct form entry, uint64_t height, share_list *shares)
{
    AUTO_H5 hid_t type = type_decode(entry.type);
    uint64_t volume = shape_volume(entry.facts.rank, entry.dims);
    AUTO_FREE size_t *sizes = flat_element_sizes(type, height * volume, entry.value);
    for (uint64_t i = 0; i < height; i++) {
        entry.value.size = 0;
        for (uint64_t element = 0; element < volume; element++)
            entry.value.size += sizes[i * volume + element];
        vec_append(shares, (struct share){0, arena_copy(&plan->arena, &entry, sizeof entry)});
        if (entry.value.size)
            entry.value.data += entry.value.size;
    }
}

/* The manifest lists stacked datasets. A stacked attribute shows by its one axis too many. */
static bool is_stacked_attribute(const struct plan *plan, const struct target *target,
                                 const struct form *earlier, const struct form *next)
{
    if (!target->entry->attribute || earlier->facts.rank < 1 ||
        earlier->dims[0] > plan->set->earlier_inputs)
        return false;
    if (target->verb == VERB_NONE)
        return next && earlier->facts.rank == next->facts.rank + 1 && earlier->dims[0] > 1;
    if (target->verb == VERB_CONCAT)
        return next && earlier->facts.rank == 1 && next->facts.rank == 0 && earlier->dims[0] > 0;
    return target->verb == VERB_STACK && earlier->dims[0] > 0 &&
           (!next || earlier->facts.rank == next->facts.rank + 1);
}

/* `next` is the form in the first new input that has the entry, or NULL. */
static void add_earlier(struct plan *plan, const struct target *target, const struct form *earlier,
                        const struct form *next, share_list *shares)
{
    struct form entry = *earlier;
    if (earlier->facts.stack_height) {
        add_entries(plan, entry, earlier->facts.stack_height, shares);
    } else if (is_stacked_attribute(plan, target, earlier, next)) {
        entry.facts.rank--;
        entry.dims++;
        add_entries(plan, entry, earlier->dims[0], shares);
    } else {
        /* Where a value stays only if all agree, each of the earlier files had it. */
        bool was_agreed = target->verb == VERB_NONE || target->verb == VERB_STACK;
        do
            vec_append(shares, (struct share){0, earlier});
        while (was_agreed && shares->count < plan->set->earlier_inputs);
    }
}

void shares_list(struct plan *plan, const struct target *target, const struct holding *holdings,
                 size_t count, share_list *shares)
{
    AUTO_VEC share_list given = {0};
    for (size_t i = 0; i < count; i++) {
        const struct form *form = &plan->catalog->forms.at[holdings[i].form];
        if (target_counts(target, form))
            vec_append(&given, (struct share){holdings[i].input, form});
    }
    const struct use *first = target->entry->uses;
    if (!given.count)
        vec_append(&given, (struct share){first->first_input, use_form(plan->catalog, first)});

    vec_each (share, &given) {
        if (plan->set->inputs.at[share->input].is_earlier_output)
            add_earlier(plan, target, share->form, given.count > 1 ? given.at[1].form : NULL,
                        shares);
        else
            vec_append(shares, *share);
    }
    if (target_takes_first(target))
        shares->count = 1;
}

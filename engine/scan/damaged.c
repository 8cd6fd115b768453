#include "scan/damaged.h"

#include "comm/comm.h"

bool damaged_set_aside(struct input_set *set, const struct options *options, struct buffer *damage,
                       struct error *error)
{
    if (error->code != ERROR_DAMAGED_INPUT)
        return false;
    if (!options->skip_damaged) {
        if (set->inputs.count > 1)
            error_set(error, "%s, or merge the others with --skip-damaged", error->text);
        return false;
    }

    put_u64(damage, error->input);
    put_string(damage, error->text);
    comm_allgather(damage);
    for (struct bytes rest = buffer_bytes(damage); rest.size;) {
        struct input *input = &set->inputs.at[get_u64(&rest)];
        free(input->damage);
        input->damage = xstrdup(get_string(&rest));
    }
    damage->size = 0;

    size_t kept = 0;
    vec_each (input, &set->inputs) {
        if (input->damage)
            vec_append(&set->skipped, *input);
        else
            set->inputs.at[kept++] = *input;
    }
    set->inputs.count = kept;
    return kept > options_update_in_place(options) ||
           fail(error, "no input is left to merge: %s", error->text);
}

#include "keys/key_from.h"

#include <inttypes.h>
#include <string.h>

#include "util/arith.h"
#include "util/paths.h"
#include "util/text.h"

#define STRIDE_BYTES (4 * MIB)

static const char *lender_of(const struct key *key, const struct target *target)
{
    size_t column = 0;
    while (!key->lenders.at[column] ||
           !text_equal(key->columns.at[column], path_name(target->entry->path)))
        column++;
    return key->lenders.at[column];
}

bool lender_fill(const struct plan *plan, struct reader *reader, struct parcel *parcel,
                 struct error *error)
{
    const struct part *part = &parcel->part;
    const struct target *target = &plan->targets[part->head.target];
    const char *lender = lender_of(&plan->options->key, target);
    const struct description *description = reader_open(reader, part->head.input, lender, error);
    if (!description)
        return false;

    /* An input's first part also sees to it that there is only one value. */
    uint64_t size = target->element_size, rows = part->source[0] == 0 ? description->rows : 1;
    AUTO_BUFFER struct buffer room = {0};
    struct box box;
    box_set(&box, target->rank, NULL, part->box.count);
    for (; box.start[0] < rows; box.start[0] += box.count[0]) {
        box.count[0] = min_u64(rows - box.start[0], divide_up(STRIDE_BYTES, size));
        unsigned char *values = buffer_resize(&room, box.count[0] * size);
        if (!reader_finish(reader, reader_read(reader, &box, target->type, values, error), error))
            return false;
        if (box.start[0] == 0)
            memcpy(parcel->values, values, size);
        for (uint64_t row = 0; row < box.count[0]; row++) {
            if (memcmp(parcel->values, values + row * size, size) != 0)
                return fail(
                    error,
                    "%s: %s changes in row %" PRIu64 ", so it has no one value for all events; use "
                    "--key-from on files that have one each",
                    plan_input(plan, part->head.input), lender, (uint64_t)box.start[0] + row);
        }
    }
    for (uint64_t row = 1; row < part->box.count[0]; row++)
        memcpy(parcel->values + row * size, parcel->values, size);
    return true;
}

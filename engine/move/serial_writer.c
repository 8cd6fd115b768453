#include "move/serial_writer.h"

#include "hdf5/checksum.h"
#include "hdf5/library.h"
#include "read/reference_read.h"

static bool write_box(struct output *output, const struct target *target, const struct box *box,
                      hid_t type, const void *values, struct error *error)
{
    hid_t dataset = output_object(output, target);
    AUTO_H5 hid_t from = h5_space(box->rank, box->count, 0), to = h5_select(dataset, box);
    return output_check(output,
                        H5Dwrite(dataset, type, from, to, H5P_DEFAULT, values) >= 0 ||
                            output_refused(output, target, error),
                        error);
}

static bool blame(const struct relay *relay, const struct part *part, struct error *error)
{
    const struct plan *plan = relay->output->plan;
    return fail(error, "%s: %s: %s", plan_input(plan, part->head.input),
                plan->targets[part->head.target].entry->path, error->text);
}

/* Only here is it known where a region has moved to. */
static bool sum_regions(struct relay *relay, struct target *target, const struct box *box,
                        hid_t type, const void *values, struct error *error)
{
    relay->self.file = relay->output->file;
    struct references references =
        references_in(&(struct reference_reader){&relay->self, relay->self.file});
    AUTO_BUFFER struct buffer flat = {0};
    if (!flat_pack(type, box_volume(box), values, &references, &flat, error))
        return false;
    target->checksum += checksum_variable(target->dims, box, type, buffer_bytes(&flat));
    return true;
}

static bool write_variable(struct relay *relay, struct target *target, const struct parcel *parcel,
                           hid_t type, struct error *error)
{
    struct output *output = relay->output;
    const struct box *box = &parcel->part.box;
    AUTO_FREE void *values = xcalloc(box_volume(box), target->element_size);
    struct references references =
        references_into(&(struct reference_writer){output->file, output->plan, output->blocks});
    struct arena pieces = {0};
    bool ok = (flat_unpack(type, box_volume(box), buffer_bytes(&parcel->flat), &references, values,
                           &pieces, error) ||
               blame(relay, &parcel->part, error)) &&
              write_box(output, target, box, type, values, error) &&
              (!type_contains(type, H5T_STD_REF_DSETREG) ||
               sum_regions(relay, target, box, type, values, error));
    arena_free(&pieces);
    target->checksum_is_partial |= target->has_holes;
    return ok;
}

bool relay_write(struct relay *relay, const struct parcel *parcel, bool ends_fold,
                 struct error *error)
{
    struct target *target = &relay->output->plan->targets[parcel->part.head.target];
    const struct box *box = &parcel->part.box;
    AUTO_H5 hid_t type = type_decode(target->type);
    if (target->is_variable)
        return write_variable(relay, target, parcel, type, error);

    if (!fold_add(&relay->fold, &target->lanes, box, parcel->values, target->element_size, error) ||
        (ends_fold && !fold_finish(&relay->fold, &target->lanes, box, target->element_size, error)))
        return blame(relay, &parcel->part, error);
    if (!ends_fold)
        return true;
    target->checksum +=
        checksum_fixed(target->dims, box, relay->fold.result.data, target->element_size);
    return write_box(relay->output, target, box, type, relay->fold.result.data, error);
}

void relay_free(struct relay *relay)
{
    fold_free(&relay->fold);
    object_names_free(&relay->self.names);
}

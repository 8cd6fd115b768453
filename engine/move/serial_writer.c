#include "move/serial_writer.h"

#include "hdf5/checksum.h"
#include "hdf5/library.h"
#include "read/reference_read.h"

static bool write_box(struct output *output, const struct output_object *object,
                      const struct box *box, hid_t type, const void *values, struct error *error)
{
    hid_t dataset = output_open_object(output, object);
    AUTO_H5 hid_t from = h5_space(box->rank, box->count, 0), to = h5_select(dataset, box);
    return output_check(output,
                        H5Dwrite(dataset, type, from, to, H5P_DEFAULT, values) >= 0 ||
                            output_refused(output, object, error),
                        error);
}

static bool blame(const struct serial_writer *serial_writer, const struct piece *piece,
                  struct error *error)
{
    const struct plan *plan = serial_writer->output->plan;
    return fail(error, "%s: %s: %s", plan_input(plan, piece->head.input),
                plan->objects[piece->head.object].entry->path, error->text);
}

/* Only here is it known where a region has moved to. */
static bool sum_regions(struct serial_writer *serial_writer, struct output_object *object,
                        const struct box *box, hid_t type, const void *values, struct error *error)
{
    serial_writer->self.file = serial_writer->output->file;
    struct references references =
        references_in(&(struct reference_reader){&serial_writer->self, serial_writer->self.file});
    AUTO_BUFFER struct buffer packed = {0};
    if (!packed_encode(type, box_volume(box), values, &references, &packed, error))
        return false;
    object->checksum += checksum_variable(object->dims, box, type, buffer_bytes(&packed));
    return true;
}

static bool write_variable(struct serial_writer *serial_writer, struct output_object *object,
                           const struct piece_data *data, hid_t type, struct error *error)
{
    struct output *output = serial_writer->output;
    const struct box *box = &data->piece.box;
    AUTO_FREE void *values = xcalloc(box_volume(box), object->element_size);
    struct references references =
        references_into(&(struct reference_writer){output->file, output->plan, output->blocks});
    struct arena pieces = {0};
    bool ok = (packed_decode(type, box_volume(box), buffer_bytes(&data->packed), &references,
                             values, &pieces, error) ||
               blame(serial_writer, &data->piece, error)) &&
              write_box(output, object, box, type, values, error) &&
              (!type_contains(type, H5T_STD_REF_DSETREG) ||
               sum_regions(serial_writer, object, box, type, values, error));
    arena_free(&pieces);
    object->checksum_is_partial |= object->has_holes;
    return ok;
}

bool serial_writer_write(struct serial_writer *serial_writer, const struct piece_data *data,
                         bool ends_reduction, struct error *error)
{
    struct output_object *object = &serial_writer->output->plan->objects[data->piece.head.object];
    const struct box *box = &data->piece.box;
    AUTO_H5 hid_t type = type_decode(object->type);
    if (object->has_pointers)
        return write_variable(serial_writer, object, data, type, error);

    if (!reduction_add(&serial_writer->reduction, &object->ops, box, data->values,
                       object->element_size, error) ||
        (ends_reduction && !reduction_finish(&serial_writer->reduction, &object->ops, box,
                                             object->element_size, error)))
        return blame(serial_writer, &data->piece, error);
    if (!ends_reduction)
        return true;
    object->checksum += checksum_fixed(object->dims, box, serial_writer->reduction.result.data,
                                       object->element_size);
    return write_box(serial_writer->output, object, box, type, serial_writer->reduction.result.data,
                     error);
}

void serial_writer_free(struct serial_writer *serial_writer)
{
    reduction_free(&serial_writer->reduction);
    object_names_free(&serial_writer->self.names);
}

#include "move/serial_writer.h"

#include "hdf5/library.h"
#include "move/reference_write.h"

static bool write_box(struct output *output, const struct object_layout *object,
                      const struct box *box, hid_t type, const void *values, struct error *error)
{
    hid_t dataset = output_open_object(output, object);
    AUTO_H5 hid_t from = h5_space(box->rank, box->count, 0), to = h5_select(dataset, box);
    bool ok = H5Dwrite(dataset, type, from, to, H5P_DEFAULT, values) >= 0 ||
              output_refused(output, object, error);
    if (!output_check(output, ok, error))
        return false;
    return output_sum_written(output, object, box, values, error);
}

static bool blame(const struct layout *layout, const struct piece *piece, struct error *error)
{
    return fail(error, "%s: %s: %s", layout_input(layout, piece->head.input),
                layout->objects[piece->head.object].entry->path, error->text);
}

static bool write_variable(struct output *output, const struct object_layout *object,
                           const struct piece_data *data, hid_t type, struct error *error)
{
    const struct box *box = &data->piece.box;
    AUTO_FREE void *values = xcalloc(box_volume(box), object->element_size);
    struct references references =
        references_into(&(struct reference_writer){.file = output->file, .layout = output->layout});
    AUTO(arena_free) struct arena memory = {0};
    if (!packed_decode(type, box_volume(box), buffer_bytes(&data->packed), &references, values,
                       &memory, error))
        return blame(output->layout, &data->piece, error);
    return write_box(output, object, box, type, values, error);
}

bool serial_writer_write(struct serial_writer *writer, const struct piece_data *data,
                         bool ends_reduction, struct error *error)
{
    const struct layout *layout = writer->output->layout;
    const struct object_layout *object = &layout->objects[data->piece.head.object];
    const struct box *box = &data->piece.box;
    AUTO_H5 hid_t type = type_decode(object->type);
    if (object->has_pointers)
        return write_variable(writer->output, object, data, type, error);

    if (!reduction_add(&writer->reduction, &object->ops, box, data->values, object->element_size,
                       error))
        return blame(layout, &data->piece, error);
    if (!ends_reduction)
        return true;
    if (!reduction_finish(&writer->reduction, &object->ops, box, object->element_size, error))
        return blame(layout, &data->piece, error);
    return write_box(writer->output, object, box, type, writer->reduction.result.data, error);
}

void serial_writer_free(struct serial_writer *writer)
{
    reduction_free(&writer->reduction);
}

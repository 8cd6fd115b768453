#include "move/serial_writer.h"

#include "hdf5/library.h"
#include "move/reference_write.h"

bool serial_writer_write(struct output *output, const struct piece_data *data, struct error *error)
{
    const struct object_layout *object = &output->layout->objects[data->piece.head.object];
    const struct box *box = &data->piece.box;
    AUTO_H5 hid_t type = type_decode(object->type);
    AUTO_FREE void *values = xcalloc(box_volume(box), object->element_size);
    struct references references =
        references_into(&(struct reference_writer){.file = output->file, .layout = output->layout});
    AUTO(arena_free) struct arena memory = {0};
    if (!packed_decode(type, box_volume(box), buffer_bytes(&data->packed), &references, values,
                       &memory, error))
        return piece_blame(output->layout, &data->piece, error);

    hid_t dataset = output_open_object(output, object);
    AUTO_H5 hid_t from = h5_space(box->rank, box->count, 0), to = h5_select(dataset, box);
    bool ok = H5Dwrite(dataset, type, from, to, H5P_DEFAULT, values) >= 0 ||
              output_refused(output, object, error);
    return output_check(output, ok, error) &&
           output_sum_written(output, object, box, values, error);
}

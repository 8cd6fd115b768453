#include "move/contiguous_writer.h"

#include <errno.h>
#include <fcntl.h>

#include "comm/comm.h"
#include "util/fs.h"

void contiguous_writer_locate(struct output *output)
{
    const struct layout *layout = output->layout;
    if (!layout->is_contiguous)
        return;
    output->array_offsets = xcalloc(layout->object_count, sizeof *output->array_offsets);
    for_each_object (object, layout) {
        if (!comm_is_root() || !object_is_array(object) || object->has_pointers)
            continue;
        output->array_offsets[object->id] = output->plain
                                                ? output_reserve(output, object_bytes(object))
                                                : H5Dget_offset(output_open_object(output, object));
    }
    comm_allreduce_sum(output->array_offsets, layout->object_count);
}

bool contiguous_writer_write(const struct output *output, const struct object_layout *object,
                             const struct box *box, const unsigned char *values,
                             struct error *error)
{
    uint64_t start = output->array_offsets[object->id], size = object->element_size;
    if (start == 0 || start == HADDR_UNDEF)
        return output_refused(output, object, error);

    struct box whole;
    box_set(&whole, object->rank, NULL, object->dims);
    struct box_rows rows;
    box_rows_start(&rows, box, &whole);
    do {
        for (uint64_t run = 0, length = rows.length * size; run < rows.count;
             run++, values += length) {
            uint64_t offset = start + (rows.position + run * rows.stride) * size;
            if (!write_at(output->fd, values, length, offset))
                return output_cannot_write(output, errno, error);
            /* So that little is left for the fsync, where a failure shows. */
            if (length >= MIB / 2)
                sync_file_range(output->fd, (off_t)offset, (off_t)length, SYNC_FILE_RANGE_WRITE);
        }
    } while (box_rows_next(&rows));
    return true;
}

#include "move/contiguous_writer.h"

#include <errno.h>
#include <fcntl.h>

#include "comm/comm.h"
#include "layout/schedule.h"
#include "util/fs.h"

void contiguous_writer_locate(struct output *output)
{
    const struct layout *layout = output->layout;
    if (!layout->is_contiguous)
        return;
    output->array_offsets = xcalloc(layout->object_count, sizeof *output->array_offsets);
    for_each_object (object, layout) {
        if (comm_is_root() && object_is_array(object) && route_of(object) == ROUTE_CONTIGUOUS)
            output->array_offsets[object->id] = H5Dget_offset(output_open_object(output, object));
    }
    comm_allreduce_sum(output->array_offsets, layout->object_count);
}

/* The position in `whole` of the element that comes at `index` in `box`. */
static uint64_t index_in_whole(const struct box *whole, const struct box *box, uint64_t index)
{
    hsize_t at[MAX_RANK];
    for (int axis = box->rank - 1; axis >= 0; axis--) {
        at[axis] = box->start[axis] + index % box->count[axis];
        index /= box->count[axis];
    }
    return box_index(whole, at);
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
    uint64_t run = box_run_length(box, &whole);
    for (uint64_t done = 0; done < box_volume(box); done += run) {
        uint64_t offset = start + index_in_whole(&whole, box, done) * size;
        if (!write_at(output->fd, values + done * size, run * size, offset))
            return output_cannot_write(output, errno, error);
        /* So that little is left for the fsync, where a failure shows. */
        if (run * size >= MIB / 2)
            sync_file_range(output->fd, (off_t)offset, (off_t)(run * size), SYNC_FILE_RANGE_WRITE);
    }
    return true;
}

#include "read/reference_read.h"

#include <string.h>

#include "hdf5/library.h"

static bool put_selection(struct buffer *name, hid_t space)
{
    H5S_sel_type type = H5Sget_select_type(space);
    int rank = H5Sget_simple_extent_ndims(space);
    bool is_points = type == H5S_SEL_POINTS;
    hssize_t count = is_points                    ? H5Sget_select_elem_npoints(space)
                     : type == H5S_SEL_HYPERSLABS ? H5Sget_select_hyper_nblocks(space)
                                                  : H5Sget_select_npoints(space) > 0;
    if (rank < 0 || count < 0)
        return false;
    size_t corners = (size_t)count * (is_points ? 1 : 2);
    put_u64(name, is_points ? SELECT_POINTS : SELECT_BOXES);
    put_u64(name, corners);
    hsize_t *at = (hsize_t *)buffer_extend(name, corners * (size_t)rank * sizeof *at);
    if (count == 0 || rank == 0)
        return true;
    if (is_points)
        return H5Sget_select_elem_pointlist(space, 0, (hsize_t)count, at) >= 0;
    return type == H5S_SEL_HYPERSLABS
               ? H5Sget_select_hyper_blocklist(space, 0, (hsize_t)count, at) >= 0
               : H5Sget_select_bounds(space, at, at + rank) >= 0;
}

bool region_select(hid_t space, enum region_shape shape, size_t corner_count, hsize_t *corners)
{
    int rank = H5Sget_simple_extent_ndims(space);
    if (rank == 0 && corner_count)
        return H5Sselect_all(space) >= 0;
    if (shape == SELECT_POINTS && corner_count)
        return H5Sselect_elements(space, H5S_SELECT_SET, corner_count, corners) >= 0;
    bool ok = H5Sselect_none(space) >= 0;
    for (size_t i = 0; ok && i < corner_count; i += 2) {
        hsize_t *first = corners + i * (size_t)rank, *count = first + rank;
        for (int axis = 0; axis < rank; axis++)
            count[axis] += 1 - first[axis];
        ok = H5Sselect_hyperslab(space, i ? H5S_SELECT_OR : H5S_SELECT_SET, first, NULL, count,
                                 NULL) >= 0;
    }
    return ok;
}

bool region_select_packed(hid_t space, struct bytes selection)
{
    enum region_shape shape = (enum region_shape)get_u64(&selection);
    size_t corner_count = get_u64(&selection);
    AUTO_BUFFER struct buffer corners = {0};
    buffer_append(&corners, selection.data, selection.size);
    return region_select(space, shape, corner_count, (hsize_t *)corners.data);
}

/* HDF5 joins boxes that touch. Once it has, a region that is written again reads the same. */
static bool join_boxes(hid_t space)
{
    AUTO_BUFFER struct buffer selection = {0};
    return put_selection(&selection, space) &&
           region_select_packed(space, buffer_bytes(&selection));
}

static bool name_reference(void *context, H5R_type_t kind, const void *reference,
                           struct buffer *name, struct error *error)
{
    const struct reference_reader *reader = context;
    haddr_t address;
    memcpy(&address, reference, sizeof address);
    if (address == 0 || address == HADDR_UNDEF)
        return true;

    bool is_region = kind == H5R_DATASET_REGION;
    AUTO_H5 hid_t dataset =
        is_region ? H5Rdereference2(reader->holder, H5P_DEFAULT, kind, reference) : 0;
    AUTO_FREE char *path = is_region ? hdf5_file_name_of(reader->file, dataset)
                                     : hdf5_file_name_at(reader->file, reader->holder, address);
    if (!path)
        return reader->file->forgives_dangling ||
               fail(error, "a reference in it points at an object that has no name; mend that");
    put_string(name, path);
    if (!is_region)
        return true;
    put_u64(name, reader->file->owner ? reader->file->owner->number : 0);
    AUTO_H5 hid_t space = H5Rget_region(reader->holder, kind, reference);
    bool ok = !hdf5_file_is_read_verbatim(reader->file) || join_boxes(space);
    return (ok && put_selection(name, space)) ||
           fail(error, "a region in it cannot be read (%s)", h5_reason());
}

struct references references_in(struct reference_reader *reader)
{
    return (struct references){.name = name_reference, .file = reader};
}

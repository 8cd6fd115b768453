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
        return fail(error, "a reference in it points at an object that has no name; mend that");
    put_string(name, path);
    if (!is_region)
        return true;
    put_u64(name, reader->file->owner ? reader->file->owner->number : 0);
    AUTO_H5 hid_t space = H5Rget_region(reader->holder, kind, reference);
    return put_selection(name, space) ||
           fail(error, "a region in it cannot be read (%s)", h5_reason());
}

struct references references_in(struct reference_reader *reader)
{
    return (struct references){.name = name_reference, .file = reader};
}

/* Finds objects by their paths. Listing a group once costs less than asking HDF5 for each member.
 */
#pragma once

#include "read/hdf5_object.h"
#include "util/id_table.h"

/* All but the first two starts as zeros. */
struct directory {
    hid_t file;
    struct vfd_file *raw;

    struct id_table groups; /* by path */
    VEC(link_list) listings;
    size_t links, longest_listing;
    struct object_header header;
};
void directory_free(struct directory *directory);

/* The address of a header. HADDR_UNDEF unless hard links lead to it all the way. */
haddr_t directory_find(struct directory *directory, const char *path);

/* Lists a group from its symbol table or link messages. See the specification, III.A to III.D. */
#pragma once

#include "format/object_header.h"

struct link {
    char *name;
    H5L_info_t info;
};
typedef VEC(struct link) link_list;
void links_free(link_list *links);

/*
 * Fills an empty list, in order of name. False, with none, unless the group is sound, has only hard
 * links, at most `most`, and does not keep them in a fractal heap. The caller then asks HDF5.
 */
bool links_read(struct vfd_file *file, const struct object_header *header, size_t most,
                link_list *links);

void links_sort_by_name(link_list *links);

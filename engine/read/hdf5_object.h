/* An object of an input, which HDF5 opens only if its header does not tell enough. */
#pragma once

#include "format/links.h"

/* The first three are set once; the others start as zeros. */
struct hdf5_object {
    hid_t near;           /* any open object of its file */
    struct vfd_file *raw; /* NULL if that file is not ours to parse */
    haddr_t address;

    struct object_header *header;
    hid_t id;
};

/* Parses its header into `room`, where that stays until the room is used again. */
void hdf5_object_read(struct hdf5_object *object, struct object_header *room);

/* Negative if it cannot be opened. */
hid_t hdf5_object_id(struct hdf5_object *object);
void hdf5_object_close(struct hdf5_object *object);

/* Lists a group in order of name. It stops at one more than MAX_OBJECTS. */
bool hdf5_object_list(struct hdf5_object *group, link_list *links);

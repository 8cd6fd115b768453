/* An HDF5 file that is open for reading, and the names of the objects in it. */
#pragma once

#include "hdf5/file_signature.h"
#include "hdf5/vfd.h"
#include "read/directory.h"
#include "read/input_file.h"
#include "read/traverse.h"

/* The state of an input_file. With `id` alone, it names the objects of the output. */
struct hdf5_file {
    const struct input_file *owner; /* NULL unless it is an input */
    hid_t id;
    struct vfd_file *raw; /* NULL if its addresses have an unusual size */
    struct file_signature signature;
    struct object_names names; /* filled on first need */
    struct directory directory;
    bool has_regions;       /* in what has been inspected */
    bool forgives_dangling; /* a reference to nothing reads as a null one */
};

static inline bool hdf5_file_is_read_verbatim(const struct hdf5_file *file)
{
    return file->owner && file->owner->input->is_read_verbatim;
}

/* As an input_format's `open` and `close`. */
bool hdf5_file_open(struct input_file *owner, int *fd, bool allow_unclosed, struct error *error);
void hdf5_file_close(struct input_file *owner);

/* False for an object that an external link has led to. */
bool hdf5_file_holds(const struct hdf5_file *file, hid_t object);

/* The output's path for the object at an address, in the file that holds `near`; or NULL. */
char *hdf5_file_name_at(struct hdf5_file *file, hid_t near, haddr_t address);

/* The same for an open object. */
char *hdf5_file_name_of(struct hdf5_file *file, hid_t object);

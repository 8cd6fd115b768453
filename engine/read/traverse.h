/* Visits every name in an HDF5 file once: parents first, and the rest in order of creation. */
#pragma once

#include "read/hdf5_object.h"
#include "read/object_info.h"
#include "util/id_table.h"

/* The first path of each object that a traversal has met. Starts as zeros. */
struct object_names {
    struct id_table addresses; /* each with its file's number */
    strings paths;             /* by the address's id */
    VEC(hid_t) linked;  /* in other files; held open, so that their files keep their numbers */
    bool stays_in_file; /* external links are not followed */
};
const char *object_names_find(const struct object_names *names, unsigned long file_number,
                              haddr_t address);
void object_names_free(struct object_names *names);

struct traverse_visitor {
    /* `info` has the kind, and all that belongs to the link. A mere link has no `object`. */
    bool (*visit)(void *context, const char *path, struct hdf5_object *object,
                  struct object_info *info, struct error *error);
    void *context;
};

/* Sets the error for an object, or an attribute of it, that HDF5 has just failed to read. */
bool traverse_unreadable(const char *path, const char *attribute, struct error *error);

/* `raw` and `visitor` may be NULL. An error names the object, but not the file. */
bool traverse_file(hid_t file, struct vfd_file *raw, struct object_names *names,
                   const struct traverse_visitor *visitor, struct error *error);

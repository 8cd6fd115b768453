/* Visits every name in a file once: parents first, and siblings in the order of their creation. */
#ifndef H5CONCAT_IO_WALK_H
#define H5CONCAT_IO_WALK_H

#include "base/intern.h"
#include "model/form.h"

/* The first path of each object that a walk has met. Starts as zeros. */
struct object_names {
    struct intern places;
    strings paths;
    VEC(hid_t) borrowed; /* held open, so that their files keep their numbers */
};
const char *object_name(const struct object_names *names, unsigned long file_number,
                        haddr_t address);
void object_names_free(struct object_names *names);

/* `form` has the kind, and all that belongs to the link. `object` is negative for a mere link. */
typedef bool visitor(void *context, const char *path, hid_t object, struct form *form,
                     struct error *error);

/* `visit` may be NULL. An error names the object, but not the file. */
bool walk_file(hid_t file, struct object_names *names, visitor *visit, void *context,
               struct error *error);

#endif

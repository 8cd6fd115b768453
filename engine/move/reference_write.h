/* Turns references, which travel as paths (read/reference_read.h), into those of the output. */
#pragma once

#include "layout/layout.h"
#include "read/reference_read.h"

/* All objects must exist in `file`. If the plan has regions, the root rank has every block. */
struct reference_writer {
    hid_t file;
    const struct layout *layout;
};
struct references references_into(struct reference_writer *writer);

/* For a file whose objects are where they were when the references were read. */
struct references references_unmoved(hid_t *file);

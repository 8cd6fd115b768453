/* Writes a fractal heap from all its objects at once. See the specification, III.G. */
#pragma once

#include "hdf5/vfd.h"
#include "util/memory.h"

enum {
    FRACTAL_ID_BYTES = 7,
    MAX_FRACTAL_OBJECT_BYTES = 4096,
};

/* Appends the heap, which is to lie at `address`, and to `ids` that of each object. */
void fractal_heap_put(const struct bytes *objects, size_t count, haddr_t address, struct buffer *to,
                      struct buffer *ids);

/*
 * How a header spells a type, a fill value and filters is left to HDF5 and its plugins. They make
 * one dataset of each kind, whose messages then serve for all the others.
 */
#pragma once

#include "hdf5/element_layout.h"
#include "read/object_info.h"
#include "util/id_table.h"

struct prototype {
    haddr_t address;
    struct element_layout *element;
    struct bytes type, fill, filters; /* bodies of messages; the last may be empty */
};

/* Starts as zeros. */
struct prototypes {
    struct id_table kinds;
    VEC(struct prototype) all; /* by kind */
    struct arena memory;
};
void prototypes_free(struct prototypes *prototypes);

struct object_builder;

/* Returns the number of its kind, or NOT_FOUND if HDF5 refuses it. `flags` are build_flags. */
uint32_t prototypes_add(struct prototypes *prototypes, struct object_builder *builder,
                        const struct object_info *info, unsigned flags);

/* One that was added. */
const struct prototype *prototypes_find(const struct prototypes *prototypes,
                                        const struct object_info *info, unsigned flags);

/* Once HDF5 has closed the file: reads their messages. A failure leaves errno. */
bool prototypes_read(struct prototypes *prototypes, const char *path, uint64_t base);

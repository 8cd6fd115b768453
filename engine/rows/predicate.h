/* A condition of --where, bound to the merged type of its dataset. */
#pragma once

#include "layout/layout.h"

struct predicate {
    const struct object_layout *object;
    unsigned relations;
    long double bound;
    struct numeric_field field; /* within a row */
    hid_t stored;               /* its type */
};

/* Free it in any case. */
bool predicate_bind(struct predicate *predicate, const struct layout *layout,
                    const struct object_layout *object, const struct condition *condition,
                    struct error *error);
void predicate_free(struct predicate *predicate);

/* Clears `kept` for the rows where it does not hold. */
void predicate_apply(const struct predicate *predicate, const unsigned char *values, uint64_t rows,
                     bool *kept);

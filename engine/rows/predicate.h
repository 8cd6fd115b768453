/* A formula of --where, bound to the merged types of its datasets. */
#pragma once

#include "layout/layout.h"

/* The values of some rows in a column. Any of variable length are as HDF5 has them in memory. */
struct column_values {
    const struct object_layout *object;
    const unsigned char *at;
};
typedef VEC(struct column_values) column_value_list;

/* The column must be among them. */
const unsigned char *values_of(const column_value_list *columns,
                               const struct object_layout *object);

struct predicate {
    enum connective connective;
    struct predicate *left, *right;

    /* Of a condition. */
    const struct object_layout *object;
    unsigned relations;
    long double bound;
    const char *text;           /* in place of the bound */
    struct numeric_field field; /* within a row; of a text, only its offset and size */
    hid_t stored;               /* its type */
};

/* Free it in any case. Each condition must name a column. */
bool predicate_bind(struct predicate *predicate, const struct layout *layout,
                    const struct formula *formula, struct error *error);
void predicate_free(struct predicate *predicate);

/* Clears `kept` for the rows where it does not hold. */
void predicate_apply(const struct predicate *predicate, const column_value_list *columns,
                     uint64_t rows, bool *kept);

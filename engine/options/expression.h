/* Arithmetic on the numbers that an input holds, as rules write it. docs/rules.md is the reference.
 */
#pragma once

#include "options/object_selector.h"

enum operation {
    /* The leaves. */
    OPERATION_NUMBER,
    OPERATION_VALUE,      /* of an attribute or a scalar dataset */
    OPERATION_OWN_LENGTH, /* "length" */
    OPERATION_LENGTH,     /* "length(DATASET)" */

    OPERATION_ELSE,
    OPERATION_EQUAL,
    OPERATION_UNEQUAL,
    OPERATION_LESS,
    OPERATION_GREATER,
    OPERATION_ADD,
    OPERATION_SUBTRACT,
    OPERATION_MULTIPLY,
    OPERATION_DIVIDE,
    OPERATION_QUOTIENT,
    OPERATION_REMAINDER,
    OPERATION_MIN,
    OPERATION_MAX,
};

struct expression {
    enum operation operation;
    const struct expression *left, *right;

    /* Of a leaf. */
    const char *text;
    long double number;
    struct selector selector;
    int index; /* the selector's column, or -1 */
};

/* NULL on failure. */
const struct expression *expression_parse(const char *text, struct arena *arena,
                                          struct error *error);

/* Whether the first = of a condition, if it has one, belongs to a comparison. */
bool expression_is_comparison(const char *text);

/* As find_unescaped, for a comma that no parentheses enclose. */
const char *expression_find_comma(const char *text);

/* The value of a leaf other than a number, or NaN if there is no such thing. */
typedef long double leaf_lookup(void *context, const struct expression *leaf);

/* NaN if something that it needs is absent. A comparison gives 0 or 1. */
long double expression_value(const struct expression *expression, leaf_lookup *lookup,
                             void *context);

/* The first leaf that names an attribute or a scalar, or NULL. */
const struct expression *expression_first_value(const struct expression *expression);

/* Whether it does more than choose among its leaves. */
bool expression_computes(const struct expression *expression);

/* The syntax of --where: conditions, joined by and, or, not and parentheses. */
#pragma once

#include "util/error.h"
#include "util/memory.h"

/* A bit for each way that a value can lie to a bound. */
enum relation {
    BELOW = 1,
    EQUAL = 2,
    ABOVE = 4,
    UNORDERED = 8, /* NaN, or another text */
};

struct condition {
    const char *text; /* of the whole --where */
    const char *path;
    const char *column; /* a field, an index, or NULL */
    unsigned relations; /* under which it holds */
    long double bound;
    const char *label; /* in place of the bound: a text, or an enum's name */
};
typedef VEC(const struct condition *) condition_list;

enum connective {
    NO_CONNECTIVE,
    CONNECTIVE_NOT,
    CONNECTIVE_AND,
    CONNECTIVE_OR
};

struct formula {
    enum connective connective;
    const struct formula *left, *right; /* not has only the first */
    struct condition condition;         /* if there is no connective */
};

/* Both return NULL on failure. To the second, "and", blanks and parentheses are parts of a name. */
const struct formula *formula_parse(const char *text, struct arena *arena, struct error *error);
const struct formula *formula_parse_literally(const char *text, struct arena *arena,
                                              struct error *error);

void formula_list_conditions(const struct formula *formula, condition_list *conditions);

/* The syntax of --include, --exclude, --rows and --where. docs/recipes.md is the reference. */
#pragma once

#include "options/object_selector.h"

/* One --include or --exclude. */
struct glob {
    const char *text;
    bool excludes;
    struct selector selector;
};

struct span {
    uint64_t start, end;
};

/* One --rows. */
struct row_choice {
    const char *text, *group;
    VEC(struct span) spans; /* those to keep: ascending, apart, and maybe beyond the last row */
};

/* A bit for each way that a value can lie to a bound. */
enum relation {
    BELOW = 1,
    EQUAL = 2,
    ABOVE = 4,
    UNORDERED = 8, /* NaN */
};

/* One --where. */
struct condition {
    const char *text, *path;
    const char *column; /* a field, an index, or NULL */
    unsigned relations; /* under which it holds */
    long double bound;
};

/* Starts as zeros. The texts that are added must outlive it. */
struct filter_spec {
    VEC(struct glob) globs;
    VEC(struct row_choice) choices;
    VEC(struct condition) conditions;
    struct arena arena;
};

bool filter_spec_add_glob(struct filter_spec *filter_spec, const char *text, bool excludes,
                          struct error *error);
bool filter_spec_add_rows(struct filter_spec *filter_spec, const char *text, struct error *error);
bool filter_spec_add_condition(struct filter_spec *filter_spec, const char *text,
                               struct error *error);
void filter_spec_free(struct filter_spec *filter_spec);

/* The syntax of --include, --exclude, --rows, --where and --table; see docs/recipes.md. */
#pragma once

#include "options/formula.h"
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

/* One --where. If the inputs have a dataset of the literal name, that is the meaning. */
struct where {
    const struct formula *formula, *literal; /* the second may be NULL */
};

/* One --table. */
struct joint_table {
    const char *text;
    word_list groups;
};

/* Starts as zeros. The texts that are added must outlive it. */
struct filter_spec {
    VEC(struct glob) globs;
    VEC(struct row_choice) choices;
    VEC(struct where) wheres;
    VEC(struct joint_table) tables;
    struct arena arena;
};

bool filter_spec_add_glob(struct filter_spec *filter_spec, const char *text, bool excludes,
                          struct error *error);
bool filter_spec_add_rows(struct filter_spec *filter_spec, const char *text, struct error *error);
bool filter_spec_add_where(struct filter_spec *filter_spec, const char *text, struct error *error);
bool filter_spec_add_table(struct filter_spec *filter_spec, const char *text, struct error *error);
void filter_spec_free(struct filter_spec *filter_spec);

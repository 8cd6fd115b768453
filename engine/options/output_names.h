/*
 * The names of the outputs of --parts and --split. A returned `char *` is the caller's to free.
 *
 * Each output of a merge is a part, numbered from 0 through all splits. Under --split the fields
 * are first bound, as in "{split:train,val}{part:2}.h5", so that the text alone names every part.
 */
#pragma once

#include <stdint.h>

#include "util/error.h"
#include "util/memory.h"

#define PART_FIELD "{part}"
#define MAX_PARTS 100000
#define WHOLE_SHARE UINT64_C(1000000000)

struct split_share {
    const char *name;
    uint64_t start; /* the shares of those before it, of WHOLE_SHARE */
};

/* Starts as zeros, but for the first. */
struct division {
    int64_t parts; /* of each split; 0 if not given */
    VEC(struct split_share) splits;
    struct arena arena;
};
bool division_parse_splits(struct division *division, const char *text, struct error *error);
void division_free(struct division *division);

/* How many outputs there are, or 0 with neither option. */
int64_t division_count(const struct division *division);

/* Where a part starts if `count` things are divided. A split's first parts take what is over. */
uint64_t division_start(const struct division *division, uint64_t count, uint32_t part);

/* Whether -o, which is NULL if not given, goes with the division. */
bool output_names_check(const struct division *division, const char *output, struct error *error);
char *output_names_bind(const struct division *division, const char *output);

bool output_names_has_part(const char *names);
bool output_names_has_split(const char *names);

/* "out.{part}.h5" for "out.h5", or the like with bound fields. */
char *output_names_add_fields(const struct division *division, const char *output);

/* Beyond the last part, it gives the names that a merge with more --parts would have. */
char *output_names_fill(const char *names, uint32_t part);

/* The name of a part's split, or NULL. */
char *output_names_split_of(const char *names, uint32_t part);

/* From the first component that has a field: what stays the same when the parts are moved. */
const char *output_names_relative(const char *names);

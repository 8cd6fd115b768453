/*
 * Where the elements of one dataset came from: its blocks, and what then became of its rows and
 * columns. docs/undo-format.md defines the bytes.
 */
#pragma once

#include "hdf5/box.h"
#include "options/filter_spec.h"

enum {
    ORIGINS_VERSION = 1
};

/* As an input: the output that -a added to, which has a map of its own. */
#define EARLIER_OUTPUT UINT64_MAX

struct spans {
    const struct span *at; /* those that were kept; none for all */
    size_t count;
};

struct origin_head {
    int rank;
    uint64_t first_row;           /* of this part, among those of all parts */
    uint64_t shuffled_rows, seed; /* the first is 0 if the rows are in order */
    struct spans rows, columns;
};

struct origin_block {
    uint64_t input; /* its place in the manifest */
    int added_axes; /* the first ones, which the input's dataset lacks */
    hsize_t origin[MAX_RANK], source[MAX_RANK], count[MAX_RANK];
};

/* Starts as zeros. */
struct origin_map {
    struct buffer bytes;
    int rank;
    struct origin_block last;
};

/* Each starts the map again. The first is for a dataset that cannot be traced. */
void origin_map_set_unknown(struct origin_map *map, const char *reason);
void origin_map_start(struct origin_map *map, const struct origin_head *head);
void origin_map_add(struct origin_map *map, const struct origin_block *block);

/* An element, or with fewer indexes than axes, a row or a plane. */
struct element {
    uint64_t input;
    int count;
    hsize_t index[MAX_RANK];
};

enum trace {
    TRACE_FOUND,
    TRACE_UNKNOWN, /* for the reason that the map gives */
    TRACE_HOLE,
    TRACE_SEVERAL,
    TRACE_DAMAGED,
};

/* Replaces an element of the output by that of an input. */
enum trace origin_map_trace(struct bytes map, struct element *element, const char **reason);

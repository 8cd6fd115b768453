/*
 * One object or attribute of an input, and how to get its values back. Those of an attribute or a
 * scalar are in its `info`. Of an array, one box may be taken from the output. All else was kept,
 * in a frame for each band that has any.
 */
#pragma once

#include "read/object_info.h"
#include "undo/recipe.h"

/* What the input's checksum covers of an array. */
enum item_check {
    CHECK_VALUES,
    CHECK_CHUNKS,      /* as stored, since the merge copied them and never saw the values */
    CHECK_UNDECODABLE, /* the same, and it could not have */
    CHECK_SPARSE,      /* the values that are not its fill value; only written chunks have any */
};

/* The box that the output has, and where. */
struct taken {
    const char *path; /* NULL if it has none */
    struct box box;   /* in the input */
    int rank;
    hsize_t origin[MAX_RANK];
    hsize_t dims[MAX_RANK]; /* as they were then; the first plays no part in a checksum */
    struct bytes type;      /* empty if it was the input's */
    struct bytes shifts;    /* as put_shift writes them; empty if there were none */
};

/* Starts as zeros, and can be used again. It points into itself. */
struct item {
    const char *path, *attribute;
    struct object_info info; /* whose dims include the rows */
    struct taken taken;
    enum item_check check;
    uint32_t unused_filters; /* a mask of the plugins that none of its chunks went through */
    struct bytes gaps;       /* if sparse: how many unwritten chunks precede each written one */
    bool has_kept;
    hsize_t band[MAX_RANK]; /* with the next, if it has */
    uint64_t first_kept;    /* among the recipe's kept frames */

    hsize_t dims[MAX_RANK], max_dims[MAX_RANK], chunk[MAX_RANK];
    struct buffer filters;
};
void item_free(struct item *item);

/* Starts again, with nothing taken or kept. */
void item_set(struct item *item, const char *path, const char *attribute,
              const struct object_info *info, uint64_t rows);

/* The rule offset added `amount` to this member and column, as a field op names them. */
void put_shift(struct buffer *shifts, int member, int64_t column, uint64_t amount);

/* That of its line. It points into `scratch`. */
struct bytes item_name(const struct item *item, struct buffer *scratch);

/* The line points into `scratch`, and the item into the line. */
struct recipe_line item_encode(const struct item *item, struct buffer *scratch);
bool item_decode(const struct recipe_line *line, struct item *item);

/* Whether it is a dataset with axes and elements. */
static inline bool item_is_array(const struct item *item)
{
    return item->info.fields.kind == KIND_DATASET && item->info.fields.rank > 0 &&
           shape_volume(item->info.fields.rank, item->dims) > 0;
}

static inline struct box item_box(const struct item *item)
{
    struct box whole;
    box_set(&whole, item->info.fields.rank, NULL, item->dims);
    return whole;
}

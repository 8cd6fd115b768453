/*
 * A recipe says how to write one input again: a line for each object and attribute (item.h),
 * parents first. Inputs are mostly alike, so it is stored as its differences from a model, which is
 * the recipe of the merge's first input. docs/undo-format.md defines the bytes.
 */
#pragma once

#include "util/id_table.h"
#include "verify/annex.h"

enum {
    UNDO_VERSION = 1
};

/* The first bytes of OUTPUT.undo, so no frame is at position 0. */
#define UNDO_SIGNATURE "h5concat undo 1\n"

struct recipe_line {
    struct bytes name, form, details;
};

enum recipe_format {
    RECIPE_HDF5,
    RECIPE_NETCDF3, /* its root's value is the header, and only its variables have lines */
};

/* Starts as zeros. */
struct recipe {
    enum recipe_format format;
    unsigned superblock_version, mode;
    VEC(struct recipe_line) lines;
    VEC(uint64_t) kept; /* the positions of frames of values */

    /* Once it is stored. */
    uint64_t position, hash;
    struct arena arena;
};
typedef VEC(struct recipe) recipe_list;
void recipe_free(struct recipe *recipe);

/* Stores a recipe a line at a time. All but `model`, which may be empty, starts as zeros. */
struct recipe_encoder {
    const struct recipe *model;
    struct id_table model_names;
    size_t expected; /* the model's line after that which was used last */
    struct buffer steps, names, forms, details, last_name;
};
void recipe_encoder_free(struct recipe_encoder *encoder);
void recipe_encoder_add(struct recipe_encoder *encoder, const struct recipe_line *line);

/* Takes all but the lines from `recipe`. The encoder can then start on another. */
void recipe_encoder_finish(struct recipe_encoder *encoder, const struct recipe *recipe,
                           struct buffer *frame);

/* Fills an empty recipe, which then points into the frame and the model. */
bool recipe_decode(struct bytes frame, const struct recipe *model, struct recipe *recipe);

/* Reads one, and its model unless that is among `models`. A failure leaves errno. */
bool recipe_read(struct annex_reader *undo, uint64_t position, recipe_list *models,
                 struct recipe *recipe);

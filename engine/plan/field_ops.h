/*
 * Arithmetic on the values that pass through a merge. A lane is the part of an array that one rule
 * works on: a field of a compound or the whole element, in one column or in all. The lanes of all
 * columns cover an element; a lane of one column takes the place of theirs.
 */
#ifndef H5CONCAT_MODEL_LANE_H
#define H5CONCAT_MODEL_LANE_H

#include "hdf5/box.h"
#include "hdf5/datatype.h"
#include "options/rule_syntax.h"

enum {
    WHOLE_ELEMENT = -1,
    EVERY_COLUMN = -1
};

struct lane {
    int member;
    int64_t column; /* along the last axis */
    enum verb verb;
    const struct rule *rule; /* may be NULL */
    long double value;       /* of set */
    uint32_t base;           /* the entry whose rows an offset counts */
    bool is_key;             /* a value beyond those rows stands for no event */

    /* Set by lanes_bind. */
    size_t offset, size;
    enum {
        NO_NUMBER,
        SIGNED,
        UNSIGNED,
        REAL
    } format;
    bool swapped;
};
typedef VEC(struct lane) lane_list;

/* What one input brings to one lane. */
struct lane_facts {
    uint64_t rows, rows_before; /* of the base, in this input and in those before */
    double least, most;
};

/* What a lane will have to hold. */
struct range {
    long double least, most;
};

/* Gives `lane`'s member and column to it; EVERY_COLUMN also clears that member's single columns. */
void lanes_set(lane_list *lanes, struct lane lane);

/* Finds the lanes in `type`. */
void lanes_bind(lane_list *lanes, hid_t type);

bool lane_computes(const struct lane *lane);

/* Whether results could outgrow the type while a wider one exists, so inputs need a survey. */
bool lane_may_widen(const struct lane *lane);

/* Narrows nothing: extends each lane's facts to the values that an array holds of `box`. */
void lanes_survey(const lane_list *lanes, const struct box *box, const void *values,
                  size_t element_size, struct lane_facts *facts);

/* Adds what the next input brings to the range of the lane's results, which starts as zeros. */
void lane_extend_range(const struct lane *lane, const struct lane_facts *facts,
                       struct range *range);

/* A type like `type` in which every lane holds its range. */
hid_t lanes_widen(const lane_list *lanes, hid_t type, const struct range *ranges);

/* Applies offset and set in place. `box` says which columns of the input these are. */
bool lanes_apply(const lane_list *lanes, const struct box *box, void *values, size_t element_size,
                 const struct lane_facts *facts, struct error *error);

/* Makes one array of several, in the order that they are added. Starts as zeros. */
struct fold {
    struct buffer result;
    struct buffer totals; /* sums keep extra digits until the end */
    uint64_t inputs;
};
bool fold_add(struct fold *fold, const lane_list *lanes, const struct box *box, const void *values,
              size_t element_size, struct error *error);
bool fold_finish(struct fold *fold, const lane_list *lanes, const struct box *box,
                 size_t element_size, struct error *error);
void fold_free(struct fold *fold);

#endif

/*
 * Arithmetic on the values that pass through a merge. A field op is one rule at work on one part of
 * an array: a field of a compound or the whole element, in one column or in all. Together, the ops
 * for all columns cover an element; an op for one column takes their place there.
 */
#pragma once

#include "hdf5/box.h"
#include "hdf5/datatype.h"
#include "options/rule_syntax.h"

enum {
    WHOLE_ELEMENT = -1,
    EVERY_COLUMN = -1
};

struct field_op {
    int member;
    int64_t column; /* along the last axis */
    enum rule_kind kind;
    const struct rule *rule; /* may be NULL */
    long double value;       /* of set */
    uint32_t base;           /* the entry whose rows an offset counts */
    bool is_key;             /* a value beyond those rows stands for no event */

    /* Set by field_ops_bind. */
    struct numeric_field field;
    bool is_number; /* one that the rules can compute with */
};
typedef VEC(struct field_op) field_op_list;

/* What one input brings to one op. */
struct field_stats {
    uint64_t rows, rows_before; /* of the base, in this input and in those before */
    double least, most;
};

/* What an op will have to hold. */
struct value_range {
    long double least, most;
};

/* Gives `op`'s member and column to it; EVERY_COLUMN also clears that member's single columns. */
void field_ops_set(field_op_list *ops, struct field_op op);

/* Finds each op's field in `type`. */
void field_ops_bind(field_op_list *ops, hid_t type);

bool field_op_computes(const struct field_op *op);

/* Whether results could outgrow the type, so that the inputs' range must be known first. */
bool field_op_may_widen(const struct field_op *op);

/* Extends each op's least and most value to those in `values`, which holds `box`. */
void field_ops_survey(const field_op_list *ops, const struct box *box, const void *values,
                      size_t element_size, struct field_stats *stats);

/* Adds what the next input brings to the range of the op's results, which starts as zeros. */
void field_op_extend_range(const struct field_op *op, const struct field_stats *stats,
                           struct value_range *range);

/* A type like `type` in which every op holds its range. */
hid_t field_ops_widen(const field_op_list *ops, hid_t type, const struct value_range *ranges);

/* Applies offset and set in place. `box` says which columns of the input these are. */
bool field_ops_apply(const field_op_list *ops, const struct box *box, void *values,
                     size_t element_size, const struct field_stats *stats, struct error *error);

/* The same for packed values of an encoded type. */
bool field_ops_apply_packed(const field_op_list *ops, const struct box *box, struct buffer *packed,
                            struct bytes type, const struct field_stats *stats,
                            struct error *error);

/* Takes back what offset has added. `amounts` is by op, and the ops' kinds play no part. */
void field_ops_unshift(const field_op_list *ops, const uint64_t *amounts, const struct box *box,
                       void *values, size_t element_size);

/* Makes one array of several, in the order that they are added. Starts as zeros. */
struct reduction {
    struct buffer result;
    struct buffer totals; /* sums keep extra digits until the end */
    uint64_t inputs;
};
bool reduction_add(struct reduction *reduction, const field_op_list *ops, const struct box *box,
                   const void *values, size_t element_size, struct error *error);
bool reduction_finish(struct reduction *reduction, const field_op_list *ops, const struct box *box,
                      size_t element_size, struct error *error);
void reduction_free(struct reduction *reduction);

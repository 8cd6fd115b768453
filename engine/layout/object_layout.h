/* One object of the output as it will be written: its final type, shape and storage. */
#pragma once

#include "codec/filters.h"
#include "hdf5/element_layout.h"
#include "plan/plan.h"

/* Why an array could not be laid out. */
enum mismatch {
    MISMATCH_NONE,
    MISMATCH_OTHER, /* and its message has the way out */
    MISMATCH_SHAPE,
    MISMATCH_VALUES,
    MISMATCH_ROUNDING, /* of a coordinate */
    MISMATCH_PIECES,   /* each input has another range of a coordinate */
};

struct object_layout {
    const struct output_object *planned;
    uint32_t id; /* these three are the plan's */
    const struct entry *entry;
    const struct object_info *info;

    /* These start as planned. The inputs' values can still stack an attribute, or widen a sum. */
    enum action action;
    enum rule_kind rule_kind;
    field_op_list ops;
    struct bytes type;
    size_t element_size;
    bool has_pointers;
    int rank;
    uint32_t unlimited;

    /* From placement.h, or for an attribute or a scalar from value_merge.h. */
    hsize_t *dims;
    struct bytes value;       /* packed, and on the root rank alone */
    uint32_t *stacked_inputs; /* likewise: the input of each entry, if values were stacked */
    int decomposed_axes;      /* of a grid whose rule names them; else 0 */
    hsize_t *tile;            /* the largest block */
    /* Its chunks line up with the output's and can be copied as they are. May be NULL. */
    const struct object_info *chunk_source;
    uint64_t sparse_chunk_bytes;
    enum mismatch mismatch;
    bool has_holes;
    bool is_sparse; /* what its inputs never wrote is passed over; see sparse.h */

    bool rows_move; /* so it has no tasks here; they come from another task source */

    /* From chunking.h. */
    hsize_t *chunk; /* NULL for contiguous */
    struct bytes filters, fill;
    struct bytes sparse_fill; /* that, but spelt out if it is the default */
    struct pipeline pipeline;
    struct element_layout *element; /* if it has pointers */
    bool is_undecodable;            /* copied under a filter whose plugin is missing */
};

/* What the manifest says of the results of --points. */
#define PAIRS_RULE "boxes"

/* "concat", "offset:/hits", ..., for the caller to free. */
char *object_rule_text(const struct object_layout *object);

bool object_has_references(const struct object_layout *object);

static inline bool object_is_array(const struct object_layout *object)
{
    return object->action == ACTION_PLACE || object->action == ACTION_REDUCE;
}

/* Whether it has the rows of its inputs, one after the other. */
static inline bool object_is_column(const struct object_layout *object)
{
    return object->action == ACTION_PLACE && object->rule_kind == RULE_CONCAT &&
           object->planned->axis == 0;
}

/* Whether it is a .seq of -k. */
static inline bool object_is_key(const struct object_layout *object)
{
    return object->ops.count && object->ops.at->is_key;
}

/* How many leading axes it has that this input's dataset lacks. */
static inline int object_added_axes(const struct object_layout *object, uint32_t input)
{
    return object->rule_kind == RULE_STACK && !(object->planned->extends_stack && input == 0);
}

/* Of an element in the file. */
static inline size_t object_stored_size(const struct object_layout *object)
{
    return object->element ? object->element->stored_size : object->element_size;
}

static inline uint64_t object_bytes(const struct object_layout *object)
{
    return shape_volume(object->rank, object->dims) * object->element_size;
}

static inline uint64_t object_row_bytes(const struct object_layout *object)
{
    return shape_volume(object->rank - 1, object->dims + 1) * object->element_size;
}

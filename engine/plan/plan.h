/*
 * The plan: for each entry of the catalog, what the output gets. All ranks hold the same one, and
 * making it takes no I/O. It is filled in steps:
 *
 *   planner.h        rules and types, from the catalog alone
 *   placement.h      shapes, from the blocks of every input
 *   mapping.h        other shapes, where rows are dropped or split among parts
 *   storage.h        chunks and filters
 *   values.h         attributes and scalars, on the rank that writes them
 */
#pragma once

#include "codec/filters.h"
#include "comm/input_set.h"
#include "options/options.h"
#include "plan/field_ops.h"
#include "read/catalog.h"

enum action {
    ACTION_DROP,
    ACTION_NAME,   /* a group, a link or a named type */
    ACTION_VALUE,  /* an attribute or a scalar, made from values in the catalog */
    ACTION_PLACE,  /* an array assembled from blocks that lie side by side */
    ACTION_REDUCE, /* an array computed from blocks that lie on top of each other */
};

struct output_object {
    const struct entry *entry;
    const struct object_info *info; /* the model for all that is not decided here */
    const struct rule *rule;        /* NULL by default */
    enum action action;
    enum rule_kind rule_kind;
    int axis;           /* of concat */
    bool extends_stack; /* input 0 is an earlier output, where it is stacked already */
    field_op_list ops;
    uint32_t owners; /* the entry that offset's by= names, or NOT_FOUND */

    bool is_excluded; /* by --include or --exclude */
    bool is_hidden;   /* excluded, but laid out all the same, since it decides where rows go */

    struct bytes type;
    size_t element_size;
    bool has_pointers;
    int rank;
    hsize_t *dims;
    uint32_t unlimited;

    /* From placement. */
    hsize_t *tile; /* the largest block */
    const struct object_info
        *chunk_source; /* its chunks line up with the output's and can be copied, or NULL */
    bool has_holes;

    /* From the mapping. */
    uint32_t table, column; /* the table is NOT_FOUND if its rows stay as they are */

    /* From storage. */
    hsize_t *chunk; /* NULL for contiguous */
    struct bytes filters, fill;
    struct pipeline pipeline;
    bool is_undecodable; /* copied under a filter that we cannot decode */

    struct bytes value; /* flat */

    /* From the move: what this rank adds to the checksum, and whether that leaves values out. */
    uint64_t checksum;
    bool checksum_is_partial;
};

struct plan {
    const struct options *options;
    const struct input_set *set;
    const struct catalog *catalog;
    const struct rule_set *rules;
    struct output_object *objects; /* by entry */
    size_t object_count;
    bool has_regions; /* some value is a region reference */
    strings notices, warnings;
    struct arena arena;
};

void plan_free(struct plan *plan);

void plan_notice(struct plan *plan, const char *format, ...) PRINTF_LIKE(2);

/*
 * The notice "TEXT: a, b, c", unless there are no items. It is shown however many others there are,
 * so it is for what is lost or out of step.
 */
void plan_warn(struct plan *plan, const char *text, const strings *items);

/* The object at a path, or NULL; for the second, also if it is dropped. */
struct output_object *plan_find(const struct plan *plan, const char *path);
const struct output_object *plan_find_kept(const struct plan *plan, const char *path);

/*
 * What a soft or a hard link leads to in the end, or the first excluded object on the way. NULL for
 * anything else, or if it leads nowhere.
 */
const struct output_object *link_object(const struct plan *plan, const struct output_object *link);

/* Gives a target another type, and keeps its lanes in step. */
void object_set_type(struct plan *plan, struct output_object *object, hid_t type);

/* Whether the output takes anything from an input where the entry has this form. */
bool object_counts(const struct output_object *object, const struct object_info *info);

/* Whether it takes all from the first such input, with no look at the others. */
bool object_takes_first(const struct output_object *object);

/* Whether it is the attribute that names the axes of a dataset, and that gains an axis. */
bool object_labels_stack(const struct plan *plan, const struct output_object *object);

/* A rule for it, as a shell word for a message. The caller frees it. */
char *object_suggest(const struct output_object *object, enum rule_kind rule_kind);

/* "concat", "offset:/hits", ..., for the caller to free. */
char *object_rule_text(const struct output_object *object);

/* How many files the output is made from. Under -a, input 0 stands for several. */
size_t plan_file_count(const struct plan *plan);

/* For a stack of fewer entries than that. */
void plan_notice_short_stack(struct plan *plan, const struct output_object *object);

static inline const char *plan_input(const struct plan *plan, uint32_t input)
{
    return plan->set->inputs.at[input].label;
}

static inline const char *object_first_input(const struct plan *plan,
                                             const struct output_object *object)
{
    return plan_input(plan, object->entry->variants->first_input);
}

static inline uint32_t object_id(const struct plan *plan, const struct output_object *object)
{
    return (uint32_t)(object - plan->objects);
}

static inline bool object_is_array(const struct output_object *object)
{
    return object->action == ACTION_PLACE || object->action == ACTION_REDUCE;
}

/* Whether it has the rows of its inputs, one after the other. */
static inline bool object_is_column(const struct output_object *object)
{
    return object->action == ACTION_PLACE && object->rule_kind == RULE_CONCAT && object->axis == 0;
}

/* Whether it is a .seq of -k. */
static inline bool object_is_key(const struct output_object *object)
{
    return object->ops.count && object->ops.at->is_key;
}

static inline bool object_is_mapped(const struct output_object *object)
{
    return object->table != NOT_FOUND;
}

/* How many leading axes the target has that this input's dataset lacks. */
static inline int object_added_axes(const struct output_object *object, uint32_t input)
{
    return object->rule_kind == RULE_STACK && !(object->extends_stack && input == 0);
}

static inline uint64_t object_bytes(const struct output_object *object)
{
    return shape_volume(object->rank, object->dims) * object->element_size;
}

static inline uint64_t object_row_bytes(const struct output_object *object)
{
    return shape_volume(object->rank - 1, object->dims + 1) * object->element_size;
}

#define for_each_object(item, plan)                                                                \
    for (struct output_object * (item) = (plan)->objects;                                          \
         (item) < (plan)->objects + (plan)->object_count; (item)++)

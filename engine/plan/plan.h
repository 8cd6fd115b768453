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
#ifndef H5CONCAT_MODEL_PLAN_H
#define H5CONCAT_MODEL_PLAN_H

#include "codec/filters.h"
#include "comm/input_set.h"
#include "options/options.h"
#include "plan/field_ops.h"
#include "read/catalog.h"

enum action {
    ACTION_DROP,
    ACTION_NAME,  /* a group, a link or a named type */
    ACTION_VALUE, /* an attribute or a scalar, made from values in the catalog */
    ACTION_PLACE, /* an array assembled from blocks that lie side by side */
    ACTION_FOLD,  /* an array computed from blocks that lie on top of each other */
};

struct target {
    const struct entry *entry;
    const struct form *form; /* the model for all that is not decided here */
    const struct rule *rule; /* NULL by default */
    enum action action;
    enum verb verb;
    int axis;           /* of concat */
    bool extends_stack; /* input 0 is an earlier output, where it is stacked already */
    lane_list lanes;
    uint32_t owners; /* the entry that offset's by= names, or NOT_FOUND */

    bool is_excluded; /* by --include or --exclude */
    bool is_hidden;   /* excluded, but laid out all the same, since it decides where rows go */

    struct bytes type;
    size_t element_size;
    bool is_variable;
    int rank;
    hsize_t *dims;
    uint32_t unlimited;

    /* From placement. */
    hsize_t *tile;            /* the largest block */
    const struct form *donor; /* its chunks line up with the output's and can be copied, or NULL */
    bool has_holes;

    /* From the mapping. */
    uint32_t table, column; /* the table is NOT_FOUND if its rows stay as they are */

    /* From storage. */
    hsize_t *chunk; /* NULL for contiguous */
    struct bytes filters, fill;
    struct pipeline pipeline;
    bool is_opaque; /* copied under a filter that we cannot decode */

    struct bytes value; /* flat */

    /* From the move: what this rank adds to the checksum, and whether that leaves values out. */
    uint64_t checksum;
    bool checksum_is_partial;
};

struct plan {
    const struct options *options;
    const struct input_set *set;
    const struct catalog *catalog;
    const struct rule_book *rules;
    struct target *targets; /* by entry */
    size_t target_count;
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
struct target *plan_find(const struct plan *plan, const char *path);
const struct target *plan_find_kept(const struct plan *plan, const char *path);

/*
 * What a soft or a hard link leads to in the end, or the first excluded object on the way. NULL for
 * anything else, or if it leads nowhere.
 */
const struct target *link_object(const struct plan *plan, const struct target *link);

/* Gives a target another type, and keeps its lanes in step. */
void target_set_type(struct plan *plan, struct target *target, hid_t type);

/* Whether the output takes anything from an input where the entry has this form. */
bool target_counts(const struct target *target, const struct form *form);

/* Whether it takes all from the first such input, with no look at the others. */
bool target_takes_first(const struct target *target);

/* Whether it is the attribute that names the axes of a dataset, and that gains an axis. */
bool target_labels_stack(const struct plan *plan, const struct target *target);

/* A rule for it, as a shell word for a message. The caller frees it. */
char *target_suggest(const struct target *target, enum verb verb);

/* "concat", "offset:/hits", ..., for the caller to free. */
char *target_rule_text(const struct target *target);

/* How many files the output is made from. Under -a, input 0 stands for several. */
size_t plan_file_count(const struct plan *plan);

/* For a stack of fewer entries than that. */
void plan_notice_short_stack(struct plan *plan, const struct target *target);

static inline const char *plan_input(const struct plan *plan, uint32_t input)
{
    return plan->set->inputs.at[input].label;
}

static inline const char *target_first_input(const struct plan *plan, const struct target *target)
{
    return plan_input(plan, target->entry->uses->first_input);
}

static inline uint32_t target_id(const struct plan *plan, const struct target *target)
{
    return (uint32_t)(target - plan->targets);
}

static inline bool target_is_array(const struct target *target)
{
    return target->action == ACTION_PLACE || target->action == ACTION_FOLD;
}

/* Whether it has the rows of its inputs, one after the other. */
static inline bool target_is_column(const struct target *target)
{
    return target->action == ACTION_PLACE && target->verb == VERB_CONCAT && target->axis == 0;
}

/* Whether it is a .seq of -k. */
static inline bool target_is_key(const struct target *target)
{
    return target->lanes.count && target->lanes.at->is_key;
}

static inline bool target_is_mapped(const struct target *target)
{
    return target->table != NOT_FOUND;
}

/* How many leading axes the target has that this input's dataset lacks. */
static inline int target_added_axes(const struct target *target, uint32_t input)
{
    return target->verb == VERB_STACK && !(target->extends_stack && input == 0);
}

static inline uint64_t target_bytes(const struct target *target)
{
    return shape_volume(target->rank, target->dims) * target->element_size;
}

static inline uint64_t target_row_bytes(const struct target *target)
{
    return shape_volume(target->rank - 1, target->dims + 1) * target->element_size;
}

#define for_each_target(item, plan)                                                                \
    for (struct target * (item) = (plan)->targets;                                                 \
         (item) < (plan)->targets + (plan)->target_count; (item)++)

#endif

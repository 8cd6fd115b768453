/*
 * The plan says, for each entry of the catalog, whether the output gets it, by which rule, and in
 * which type. It follows from the scan alone, with no I/O, so all ranks make the same one.
 */
#pragma once

#include "plan/field_ops.h"
#include "scan/scan.h"
#include "util/notices.h"

enum action {
    ACTION_DROP,
    ACTION_NAME,   /* a group, a link or a named type */
    ACTION_VALUE,  /* an attribute or a scalar, made from values in the catalog */
    ACTION_PLACE,  /* an array assembled from blocks that lie side by side */
    ACTION_REDUCE, /* an array computed from blocks that lie on top of each other */
};

struct output_object {
    uint32_t id; /* its index in the catalog, the plan and every later stage's result */
    const struct entry *entry;
    const struct object_info *info; /* the model for all that is not decided here */
    const struct rule *rule;        /* NULL by default */
    enum action action;
    enum rule_kind rule_kind;
    int axis;           /* of concat */
    bool extends_stack; /* input 0 is an earlier output, where it is stacked already */
    field_op_list ops;
    uint32_t owners; /* the entry that offset's by= names, or NOT_FOUND */

    /* For the rule fill. */
    struct output_object *next_column; /* of its table, in a ring */
    const struct output_object *like;  /* the dataset that the rule names, or NULL */
    struct bytes fill;                 /* packed; empty for the dataset's own */

    bool is_faulty;   /* and so dropped, while the merge looks for more faults */
    bool is_excluded; /* by --include or --exclude */
    bool is_hidden;   /* excluded, but laid out all the same, since it decides where rows go */

    struct bytes type; /* holds the values of every input */
    size_t element_size;
    bool has_pointers;
    int rank;
    uint32_t unlimited; /* a bit for each axis */
};

/* Starts as zeros. */
struct plan {
    const struct scan_result *scan;
    const struct input_set *set; /* these three are the scan's */
    const struct catalog *catalog;
    const struct rule_set *rules;
    const struct filter_spec *filter;
    VEC(const struct formula *) formulas; /* what each --where means for these inputs */
    condition_list conditions;            /* of all those */
    const struct key_spec *key;           /* all zeros without -k */
    bool moves_rows, drops_rows;
    struct notices *notices;

    struct output_object *objects;
    size_t object_count;
    const struct output_object *stack_dimension; /* of netCDF, or NULL */
    bool has_regions;                            /* some value is a region reference */
    struct arena arena;
};
void plan_free(struct plan *plan);

/* Keeps the error among the notices, and leaves the object out of all that follows. */
void plan_fault(struct plan *plan, struct output_object *object, const struct error *error);

/* The object at a path, or NULL; for the second, also if it is dropped. */
struct output_object *plan_find(const struct plan *plan, const char *path);
const struct output_object *plan_find_kept(const struct plan *plan, const char *path);

/*
 * What a soft or a hard link leads to in the end, or the first excluded object on the way. NULL for
 * anything else, or if it leads nowhere.
 */
const struct output_object *plan_follow_link(const struct plan *plan,
                                             const struct output_object *link);

/* Gives an object another type, and binds its field ops to that. */
void plan_set_type(struct plan *plan, struct output_object *object, hid_t type);

/* How many files the output is made from. Under -a, input 0 stands for several. */
size_t plan_file_count(const struct plan *plan);

/* Whether it is a .seq of -k. The rules for fields leave those to the keys. */
bool plan_is_seq(const struct plan *plan, const struct output_object *object);

/* Whether the output takes anything from an input that has the entry as `info` describes it. */
bool object_counts(const struct output_object *object, const struct object_info *info);

/* Whether it takes all from the first such input, with no look at the others. */
bool object_takes_first(const struct output_object *object);

/* Whether it is one text under min or max, which go by the order of names. */
bool object_picks_text(const struct output_object *object);

/* Whether it is the attribute that names the axes of a dataset, and that gains an axis. */
bool object_labels_stack(const struct plan *plan, const struct output_object *object);

/* A rule for an entry, as a shell word for a message. The caller frees it. */
char *suggest_rule(const struct entry *entry, enum rule_kind rule_kind);

/* The way out for an object whose inputs do not fit together, likewise. */
char *suggest_apart(const struct plan *plan, const struct entry *entry);

/* What messages call an input, and the first input that has an object. */
static inline const char *plan_input(const struct plan *plan, uint32_t input)
{
    return plan->set->inputs.at[input].label;
}

static inline const char *plan_first_input(const struct plan *plan,
                                           const struct output_object *object)
{
    return plan_input(plan, object->entry->variants->first_input);
}

/* Of a plan or a layout. */
#define for_each_object(item, holder)                                                              \
    for (__typeof__(*(holder)->objects) *(item) = (holder)->objects;                               \
         (item) < (holder)->objects + (holder)->object_count; (item)++)

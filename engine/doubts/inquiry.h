/* What the searches for doubts share. Each search is collective. */
#pragma once

#include "layout/layout.h"

struct inquiry {
    const struct layout *layout;
    const input_entry_list *input_entries; /* of the inputs that this rank scanned */
    const struct options *options;
    struct reader *reader;
    bool *is_doubted;    /* by object: a search before has a better explanation */
    struct buffer found; /* by this rank */
};

/*
 * The notice reads "LABEL `evidence`; `condition`, use --rule 'LABEL`rule`'`otherwise`". Those with
 * one condition are told together, with the evidence of the first.
 */
struct doubt {
    const struct object_layout *object;
    const char *evidence, *condition;
    const char *rule;      /* what follows the selector, such as "=same" */
    const char *otherwise; /* may be NULL */
};
void inquiry_add(struct inquiry *inquiry, struct doubt doubt);

/*
 * Whether a read failed for damage. That is no evidence, and no reason to stop: the merge may not
 * need those values, as under --rows, and reports the damage itself if it does.
 */
static inline bool inquiry_met_damage(const struct error *error)
{
    return error->code == ERROR_DAMAGED_INPUT;
}

/* Whether the merge itself makes it, for the keys, so that it says nothing about the inputs. */
bool inquiry_is_derived(const struct layout *layout, const struct object_layout *object);

/* Whether its rows are appended for no better reason than that it has no rule. */
bool inquiry_is_guessed(const struct inquiry *inquiry, const struct object_layout *object);

/*
 * Datasets whose names differ only in their digits and their groups are mostly of one kind. Of the
 * candidates of each kind, this marks a few, and returns those marks. Both arrays are by object.
 */
bool *inquiry_pick_samples(const struct inquiry *inquiry, const bool *is_candidate);

/* Leaves those candidates that are of a kind in which `is_hit` marks one. */
void inquiry_keep_kinds(const struct inquiry *inquiry, const bool *is_hit, bool *is_candidate);

bool doubt_index_pointers(struct inquiry *inquiry, struct error *error);
bool doubt_equal_arrays(struct inquiry *inquiry, struct error *error);
bool doubt_times(struct inquiry *inquiry, struct error *error);
bool doubt_row_counts(struct inquiry *inquiry, struct error *error);
bool doubt_absent_columns(struct inquiry *inquiry, struct error *error);
bool doubt_referenced_objects(struct inquiry *inquiry, struct error *error);

/* No doubt, since the user asked for it, but found in the same way. */
bool warn_of_discarded_values(struct inquiry *inquiry, struct error *error);

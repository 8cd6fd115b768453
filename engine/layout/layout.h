/*
 * Stage 3: gives every object its shape and its storage, and every rank its tasks.
 *
 * Each array has a layout rank, which gets the array's blocks from the ranks that scanned the
 * inputs, places them, and cuts the array into tasks. So no rank knows what every input has of
 * every array.
 */
#pragma once

#include "layout/block.h"

/* Starts as zeros. */
struct layout {
    const struct plan *plan;
    const struct input_set *set; /* these three are the plan's */
    const struct catalog *catalog;
    struct notices *notices;
    const struct storage_options *storage;
    bool is_contiguous; /* by -c, or by the rules */
    bool allow_ragged;
    struct resources resources;
    const char *scratch; /* a folder; NULL in a dry run */

    struct object_layout *objects; /* the same on all ranks, but for attributes and scalars */
    size_t object_count;
    block_list blocks;   /* of the arrays whose layout rank this is */
    struct buffer queue; /* the tasks that this rank owns */
    struct arena arena;
};
void layout_free(struct layout *layout);

/*
 * The three steps, in order. All are collective, and their notices end up on the root rank. Inputs
 * that do not fit together are faults among those, so call notices_check before the third.
 * `input_entries` are the scan's, or those with entries of a feature's own.
 */
bool layout_place(struct layout *layout, const struct plan *plan,
                  const input_entry_list *input_entries, const struct options *options,
                  struct error *error);
void layout_merge_values(struct layout *layout, const input_entry_list *input_entries);
void layout_schedule(struct layout *layout);

/* For the values of its inputs. */
struct reader *layout_new_reader(const struct layout *layout, unsigned threads);

/* Gives an object another type, and binds its field ops to that. */
void layout_set_type(struct layout *layout, struct object_layout *object, hid_t type);

/* Says so if a stack has no entry for some inputs. */
void layout_notice_short_stack(const struct layout *layout, const struct object_layout *object);

/* These answer as the plan's functions of the same names do. */
struct object_layout *layout_find(const struct layout *layout, const char *path);
const struct object_layout *layout_find_kept(const struct layout *layout, const char *path);
const struct object_layout *layout_follow_link(const struct layout *layout,
                                               const struct object_layout *link);

static inline const char *layout_input(const struct layout *layout, uint32_t input)
{
    return plan_input(layout->plan, input);
}

static inline const char *object_first_input(const struct layout *layout,
                                             const struct object_layout *object)
{
    return plan_first_input(layout->plan, object->planned);
}

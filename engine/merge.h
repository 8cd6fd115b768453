/* The merge of one set of inputs into one output, from taking the lock to removing the inputs. */
#pragma once

#include "verify/manifest.h"

struct merge_request {
    const struct options *options;
    struct input_set *set;

    /*
     * These two are for a command that updates its output in place, and are otherwise NULL. The
     * first is collective: once the output is locked, it fills `earlier` and adds to the set. The
     * second completes the new manifest, on the root rank.
     */
    bool (*open_earlier)(const struct options *options, struct input_set *set,
                         struct manifest *earlier, struct error *error);
    void (*carry_over)(struct manifest *manifest, const struct manifest *earlier);
};

/*
 * Collective on the ranks of comm_use. It reports its own failures, and leaves nothing behind in
 * the process, so any number of sets can follow.
 */
bool merge_set(const struct merge_request *request);

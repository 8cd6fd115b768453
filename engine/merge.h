/* The merge of one set of inputs into one output, from taking the lock to removing the inputs. */
#pragma once

#include "publish/output_lock.h"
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

    /* If not NULL, a rule to try when the inputs are refused under the options' own. */
    const char *fallback_rule;

    /* Collective. If not NULL, it takes the place of removal_finish. */
    bool (*finish)(const struct merge_request *request, struct output_lock *lock,
                   const struct manifest *manifest, struct error *error);
};

/* For a plain merge, or -a. */
struct merge_request merge_request_for(const struct options *options, struct input_set *set);

/*
 * Collective. It reports its own failures, and leaves nothing behind in
 * the process, so any number of sets can follow.
 */
bool merge_set(const struct merge_request *request);

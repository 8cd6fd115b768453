/*
 * The exclusive right to write one output, or all parts of one. It is a hidden file beside the
 * output, which is locked, and also holds the journal.
 */
#pragma once

#include "comm/signals.h"
#include "publish/journal.h"

struct output_lock {
    const char *output;
    bool has_parts; /* `output` has a {part} to fill in */
    locked_file_list files;
    bool has_unfinished_removal; /* of the file being updated; on the root rank */
    bool is_published;           /* by this run, or by the same command before it was killed */

    /* For publish/ alone. */
    uint64_t merge_id;
    char *path;
    bool is_exclusive;      /* on all nodes, and not just this one */
    struct journal journal; /* only the root rank has it open */
    struct cleanup_files cleanup_files;
};

/* Collective. Whether a merge to this output was killed, or is running. */
bool output_lock_is_pending(const struct options *options, const char *output);

/*
 * Collective. Locks the output and recovers from a killed merge. Unless that leaves the output
 * published, it checks that each file may be written, and makes empty temp files. The lock must not
 * be moved, and must be released even after a failure.
 */
bool output_lock_take(struct output_lock *lock, const struct options *options,
                      const struct input_set *set, struct error *error);

/* Collective. Finishes or undoes a killed merge, whose inputs have gone with their buffer. */
bool output_lock_settle(const struct options *options, const char *output, struct error *error);

/* Deletes the temp files that are left, and the lock file unless a later merge needs it. */
void output_lock_release(struct output_lock *lock);

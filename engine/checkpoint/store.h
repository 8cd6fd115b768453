/* The merged checkpoints in a job's DIR. Every function works on this rank alone. */
#pragma once

#include "options/checkpoint_spec.h"
#include "verify/manifest.h"

struct stored_checkpoint {
    char *path;
    char *fields; /* what the pattern's matched, with slashes between */
    bool is_partial;

    /* From its manifest. All are 0 unless that is of a merge of this checkpoint's files. */
    uint64_t file_count, tasks, written_ns, size, fingerprint;
};
typedef VEC(struct stored_checkpoint) checkpoint_list;

/* The newest first, by their fields. Fails if the folder is there, but cannot be listed. */
bool checkpoint_store_list(const struct checkpoint_spec *spec, checkpoint_list *list,
                           struct error *error);
void checkpoint_list_free(checkpoint_list *list);

/* Appends the names of those whose merge was killed, or is running. */
void checkpoint_store_list_pending(const struct checkpoint_spec *spec, strings *paths);

/* Whether their fields differ only in numbers, so that these tell which is newer. */
bool checkpoints_are_of_one_series(const struct stored_checkpoint *a,
                                   const struct stored_checkpoint *b);

/* How many files the newest has that is not partial; 0 if there is none. */
uint64_t checkpoint_store_newest_count(const struct checkpoint_spec *spec);

/*
 * `sound` has just been verified. Deletes those before it, but for so many whole ones that `keep`
 * remain with it. One that was written after it, or by another number of ranks, stays too, and so
 * does any file that is not ours.
 */
void checkpoint_store_prune(const struct checkpoint_spec *spec, const char *sound, uint64_t keep);

/*
 * The only stage that renames or deletes. Whatever fails, either the complete output stands under
 * its name or every input still does; docs/safety.md gives the order of the steps.
 */
#ifndef H5CONCAT_STAGE_PUBLISH_H
#define H5CONCAT_STAGE_PUBLISH_H

#include <sys/stat.h>

#include "stage/merge.h"

/* The right to write one output. */
struct claim {
    const char *output;
    char *draft; /* the output's temporary name; the rest is for the metadata rank alone */
    char *manifest, *manifest_draft, *lock;
    int lock_fd;
    bool replaces;
    struct stat replaced;
    bool is_published;  /* by this run, or by the same command before it was killed */
    bool is_unfinished; /* what a rerun needs to finish must stay */
};

/* Whether a merge to this output was killed, or is running. Collective. */
bool claim_is_pending(const char *output);

/* Collective. Checks that the output may be written, locks it, and clears up after a killed merge.
 */
bool claim_take(struct claim *claim, const struct options *options, const char *output,
                struct error *error);

/* Deletes the draft, if there still is one. */
void claim_discard_draft(const struct claim *claim);
void claim_release(struct claim *claim);

/* Collective. Gives the draft and the manifest their names. */
bool publish_output(struct claim *claim, const struct options *options, struct manifest *manifest,
                    struct error *error);

/* Collective. Deletes the inputs that the manifest marks, unless they have changed. */
bool publish_remove_inputs(const struct manifest *manifest, const char *output,
                           struct error *error);

#endif

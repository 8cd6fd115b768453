/*
 * The only stage that renames or deletes. Whatever fails, either the complete output stands under
 * its name or every input still does; docs/safety.md gives the order of the steps.
 */
#ifndef H5CONCAT_STAGE_PUBLISH_H
#define H5CONCAT_STAGE_PUBLISH_H

#include <sys/stat.h>

#include "io/interrupt.h"
#include "stage/merge.h"

/* The right to write one output. */
struct claim {
    const char *output;
    char *draft; /* the output's temporary name */
    char *manifest, *manifest_draft, *lock;
    struct leftovers leftovers;
    bool is_published;  /* by this run, or by the same command before it was killed */
    bool is_unfinished; /* the lock file must stay, for it tells a rerun what is left to do */

    /* On the metadata rank alone. */
    int lock_fd;
    bool replaces;
    struct stat replaced;
};

/* Whether a merge to this output was killed, or is running. Collective. */
bool claim_is_pending(const char *output);

/*
 * Collective. Locks the output, clears up after a killed merge, checks that the output may be
 * written, and makes an empty draft.
 */
bool claim_take(struct claim *claim, const struct options *options, const char *output,
                struct error *error);
void claim_release(struct claim *claim);

/* Collective. Gives the draft and the manifest their names. */
bool publish_output(struct claim *claim, const struct options *options, struct manifest *manifest,
                    struct error *error);

/* Collective. Deletes the inputs that the manifest marks, unless they have changed. */
bool publish_finish(struct claim *claim, const struct manifest *manifest, struct error *error);

#endif

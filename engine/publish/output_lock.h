/*
 * The right to write one output, or all parts of one, and the recovery from a merge that was killed
 * while it had it.
 */
#ifndef H5CONCAT_STAGE_CLAIM_H
#define H5CONCAT_STAGE_CLAIM_H

#include <sys/stat.h>

#include "comm/signals.h"
#include "options/options.h"

struct claimed_file {
    char *output;
    char *draft; /* the output's temporary name */
    char *manifest, *manifest_draft;

    /* On the metadata rank alone. */
    bool replaces, replaces_manifest;
    struct stat replaced;
};

struct claim {
    const char *output;
    bool has_parts; /* `output` has a {part} to fill in */
    uint64_t id;    /* tells this merge from any other */
    VEC(struct claimed_file) files;
    char *lock;
    struct leftovers leftovers;
    bool is_published;  /* by this run, or by the same command before it was killed */
    bool is_unfinished; /* the lock file must stay, for it tells a rerun what is left to do */

    int lock_fd; /* on the metadata rank alone */
};

/* Whether a merge to this output was killed, or is running. Collective. */
bool claim_is_pending(const struct options *options, const char *output);

/*
 * Collective. Locks the output, clears up after a killed merge, checks that each file may be
 * written, and makes empty drafts.
 */
bool claim_take(struct claim *claim, const struct options *options, const char *output,
                struct error *error);
void claim_release(struct claim *claim);

/* Writes into the lock file, for a rerun, that this command is about to publish its one draft. */
bool claim_note(struct claim *claim, const struct stat *draft, const struct options *options);

/* Fails with "OUTPUT cannot be `verb`", for errno. */
bool claim_cannot(const char *output, const char *verb, struct error *error);

#endif

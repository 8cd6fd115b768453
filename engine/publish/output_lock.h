/*
 * The right to write one output, or all parts of one, and the recovery from a merge that was killed
 * while it had it.
 */
#pragma once

#include <sys/stat.h>

#include "comm/signals.h"
#include "options/options.h"

struct locked_file {
    char *output;
    char *temp_file; /* the output's temporary name */
    char *manifest, *temp_manifest;

    /* On the metadata rank alone. */
    bool replaces, replaces_manifest;
    struct stat replaced;
};

struct output_lock {
    const char *output;
    bool has_parts; /* `output` has a {part} to fill in */
    uint64_t id;    /* tells this merge from any other */
    VEC(struct locked_file) files;
    char *path;
    struct cleanup_files cleanup_files;
    bool is_published;  /* by this run, or by the same command before it was killed */
    bool is_unfinished; /* the lock file must stay, for it tells a rerun what is left to do */

    int lock_fd; /* on the metadata rank alone */
};

/* Whether a merge to this output was killed, or is running. Collective. */
bool output_lock_is_pending(const struct options *options, const char *output);

/*
 * Collective. Locks the output, clears up after a killed merge, checks that each file may be
 * written, and makes empty drafts.
 */
bool output_lock_take(struct output_lock *lock, const struct options *options, const char *output,
                      struct error *error);
void output_lock_release(struct output_lock *lock);

/* Writes into the lock file, for a rerun, that this command is about to publish its one draft. */
bool output_lock_note(struct output_lock *lock, const struct stat *temp_file,
                      const struct options *options);

/* Fails with "OUTPUT cannot be `verb`", for errno. */
bool output_lock_cannot(const char *output, const char *verb, struct error *error);

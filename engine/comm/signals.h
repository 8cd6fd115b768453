/*
 * Ends the process on a signal, or when memory runs out, with one message for all ranks, exit
 * status 1 and no unfinished file left.
 */
#pragma once

#include "util/memory.h"

/* Call before MPI starts, and again after, since it installs handlers of its own. */
void signals_start(bool is_root_rank, bool has_peers);

/* The first rank to delete the temp file deletes the others too, and prints the message. */
struct cleanup_files {
    const char *temp_file;
    VEC(const char *) others;
    const char *folder; /* that holds them all, and goes too; may be NULL */
};

/* What to delete if the process ends, or NULL. It must last until the next call. */
void signals_set_cleanup_files(const struct cleanup_files *cleanup_files);

/* The file that HDF5 is parsing. A damaged one can crash it, and the user must learn which. */
void signals_set_current_file(const char *label);

/* While held, a request to stop waits, so that a step is never left half done. */
void signals_hold(bool hold);

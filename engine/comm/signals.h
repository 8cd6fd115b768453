/*
 * Ends the process on a signal, or when memory runs out, with one message for all ranks, exit
 * status 1 and no unfinished file left.
 */
#ifndef H5CONCAT_IO_INTERRUPT_H
#define H5CONCAT_IO_INTERRUPT_H

#include "util/memory.h"

/* Call before MPI starts, and again after, since it installs handlers of its own. */
void interrupt_start(bool leads, bool has_peers);

/* The rank that deletes the draft deletes the others too, and is the one that speaks. */
struct leftovers {
    const char *draft;
    VEC(const char *) others;
};

/* What to delete on the way out, or NULL. It must last until the next call. */
void interrupt_removes(const struct leftovers *leftovers);

/* The file that HDF5 is parsing. A damaged one can crash it, and the user must learn which. */
void interrupt_suspect(const char *label);

/* While held, a request to stop waits, so that a step is taken whole. */
void interrupt_hold(bool hold);

#endif

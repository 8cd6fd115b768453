/* Ends the process on a signal with a message, exit status 1 and no unfinished file left. */
#ifndef H5CONCAT_IO_INTERRUPT_H
#define H5CONCAT_IO_INTERRUPT_H

#include <stdbool.h>

/* Call before MPI starts, and again after, since it installs handlers of its own. */
void interrupt_start(bool speaks);

enum leftover {
    LEFTOVER_DRAFT,
    LEFTOVER_MANIFEST,
    LEFTOVER_LOCK,
    LEFTOVER_COUNT
};

/* Names a file to delete on the way out, or none for NULL. The string must last until then. */
void interrupt_removes(enum leftover which, const char *path);

/* The file that HDF5 is parsing. A damaged one can crash it, and the user must learn which. */
void interrupt_suspect(const char *label);

/* While held, a request to stop waits, so that a step is taken whole. */
void interrupt_hold(bool hold);

#endif

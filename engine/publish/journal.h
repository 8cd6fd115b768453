/*
 * Gives all the parts of a merge their names, or none. The old ones are first put aside, so old and
 * new never stand together, and a journal lets the next merge settle a swap that was cut short.
 * One rank does it all. A failure leaves its cause in errno.
 */
#ifndef H5CONCAT_IO_SWAP_H
#define H5CONCAT_IO_SWAP_H

#include <sys/stat.h>

#include "util/memory.h"

/* A file that is to get the name `path`. */
struct arrival {
    const char *draft, *path;
    bool replaces;
};

struct swap {
    const char *names; /* with {part} */
    int journal;       /* a descriptor, which stays the caller's */
    uint64_t command;
    strings identities; /* of the new files: the manifest of each part, and then the part */
    bool is_final;      /* inputs may be gone, so there is no way back */
};

/* What tells a file from any that takes its name. To be freed. */
char *file_identity(const struct stat *status);

/* Writes the journal. `arrivals` has the manifest of each part, and then the part. */
bool swap_begin(struct swap *swap, const struct arrival *arrivals, size_t count);

/* After a failure, call swap_undo. */
bool swap_do(const struct swap *swap, const struct arrival *arrivals, size_t count);

/* Both can be repeated, from wherever they were cut short. */
bool swap_undo(const struct swap *swap);
bool swap_finish(struct swap *swap);

/* Reads the journal, and finishes or undoes its swap. Tells whether any of the new parts stand. */
bool swap_recover(struct swap *swap, bool *stands);

void swap_free(struct swap *swap);

#endif

/*
 * Gives all the parts of a merge their names, or none. The old ones are first put aside, so old and
 * new never stand together, and a journal lets the next merge settle a swap that was cut short.
 * One rank does it all. A failure leaves its cause in errno.
 */
#pragma once

#include <sys/stat.h>

#include "util/memory.h"

/* A file that is to get the name `path`. */
struct pending_rename {
    const char *temp_file, *path;
    bool replaces;
};

struct journal {
    const char *names; /* with {part} */
    int fd;            /* a descriptor, which stays the caller's */
    uint64_t command;
    strings identities; /* of the new files: the manifest of each part, and then the part */
    bool is_final;      /* inputs may be gone, so there is no way back */
};

/* What tells a file from any that takes its name. To be freed. */
char *file_identity(const struct stat *status);

/* Writes the journal. `renames` has the manifest of each part, and then the part. */
bool journal_begin(struct journal *journal, const struct pending_rename *renames, size_t count);

/* After a failure, call journal_undo. */
bool journal_rename(const struct journal *journal, const struct pending_rename *renames,
                    size_t count);

/* Both can be repeated, from wherever they were cut short. */
bool journal_undo(const struct journal *journal);
bool journal_finish(struct journal *journal);

/* Reads the journal, and finishes or undoes its swap. Tells whether any of the new parts stand. */
bool journal_recover(struct journal *journal, bool *stands);

void journal_free(struct journal *journal);

/*
 * The files that other processes on this node have open for writing, as far as /proc shows them:
 * to a user, their own processes. Unlike a lease, this works on any file system.
 */
#pragma once

#include <sys/stat.h>

#include "util/id_table.h"

/* Starts as zeros. */
struct writers {
    struct id_table files;
    VEC(pid_t) processes; /* by the file's number */
};

void writers_find(struct writers *writers);

/* Counts those that only read, too. */
void writers_find_with_readers(struct writers *writers);

void writers_free(struct writers *writers);

/* A process that writes to this file, or 0. */
pid_t writers_of(const struct writers *writers, const struct stat *file);

/*
 * A split writes into a hidden folder, and gives the files their names once all are whole. A
 * failure or a signal removes that folder; after a kill, the same split does when it is run again.
 */
#pragma once

#include "comm/signals.h"
#include "util/error.h"

struct staged_file {
    const char *name; /* within the folder */
    char *path, *temp_path;
};

/* The first two are set by the caller, and the others start as zeros. */
struct staging {
    const char *folder, *scratch; /* the hidden one is made in the second */
    VEC(struct staged_file) files;
    char *hidden, *marker;
    struct cleanup_files cleanup;
};

/* Collective. It removes whatever has not got its name. */
void staging_close(struct staging *staging);

void staging_add(struct staging *staging, const char *name);

/* Collective. Fails if a name is taken. `owner` is the same for splits of the same files alone. */
bool staging_open(struct staging *staging, const char *owner, struct error *error);

/* Collective. Each rank names its own files. If any cannot, all take theirs back. */
bool staging_commit(const struct staging *staging, size_t first, size_t end, bool is_durable,
                    struct error *error);

/* Writes the inputs of a reversible merge again: all of them, or none. Each rank writes whole
 * files. */
#pragma once

#include "comm/resources.h"
#include "verify/manifest.h"

struct split_request {
    const char *merged, *folder;
    const char
        *scratch; /* for unfinished files, on the folder's file system; NULL for the folder */
    const struct manifest *manifest;
    struct resources resources;

    /* By the manifest's inputs, where each goes within the folder; NULL to leave it out. */
    const strings *names;
    bool is_durable; /* the files are synced */
};

/* Collective. `*bytes` becomes the size of all that was written. */
bool split_files(const struct split_request *request, uint64_t *bytes, struct notices *notices,
                 struct error *error);

/*
 * Keeps decoded chunks in a scratch file. Where rows are read in bands, and a row of chunks is more
 * than a band can hold, each chunk would otherwise be decoded again for every band. It is only ever
 * a shortcut: whatever cannot be kept or fetched is decoded.
 */
#pragma once

#include "util/id_table.h"

struct shelved_chunk {
    uint64_t offset;
    bool is_there; /* once it has been put */
};

/* All but the first two starts as zeros. Without a folder it keeps nothing. */
struct chunk_shelf {
    const char *folder;
    uint64_t band_bytes; /* a row of chunks that is no larger is not worth keeping */

    int fd; /* 0 until it is needed */
    uint64_t end, longest_row;
    struct id_table keys;
    VEC(struct shelved_chunk *) chunks; /* by key */
};
void chunk_shelf_free(struct chunk_shelf *shelf);

/* The place for a chunk in a row of `row_bytes`, or NULL. It lasts until chunk_shelf_tidy. */
struct shelved_chunk *chunk_shelf_find(struct chunk_shelf *shelf, struct bytes key, size_t size,
                                       uint64_t row_bytes);

/* For any thread, but one at a time for each chunk. */
void chunk_shelf_put(const struct chunk_shelf *shelf, struct shelved_chunk *chunk,
                     struct bytes values);
bool chunk_shelf_get(const struct chunk_shelf *shelf, const struct shelved_chunk *chunk,
                     uint64_t offset, size_t size, void *values);

/* Forgets all, once it holds several rows of chunks. */
void chunk_shelf_tidy(struct chunk_shelf *shelf);

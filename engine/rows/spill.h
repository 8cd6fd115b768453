/*
 * Numbered lists of records that wait for their turn. They stay in memory while they fit, and
 * otherwise go to a scratch file that has no name, so that nothing of it outlives the process.
 */
#pragma once

#include "options/options.h"
#include "util/id_table.h"

/* A segment of a list in the file. Its last bytes say where the one before it lies. */
struct spill {
    uint64_t offset, size;
};

struct spill_list {
    struct buffer held;
    struct spill last;
    uint64_t rows, bytes;
};

/* All but the first two members start as zeros. */
struct spill_store {
    const char *folder;
    uint64_t most_bytes;

    struct id_table numbers;
    VEC(struct spill_list) lists;
    uint64_t held_bytes, file_bytes;
    int fd; /* if there are file_bytes */
};
void spill_store_free(struct spill_store *store);

bool spill_store_check_folder(const char *folder, struct error *error);

/* The record must fill whole 8-byte words. `rows` only adds to what spill_store_rows says. */
bool spill_store_add(struct spill_store *store, uint64_t number, struct bytes record, uint64_t rows,
                     struct error *error);
uint64_t spill_store_rows(const struct spill_store *store, uint64_t number);

/* Both replace `records` by those of a list, in no particular order. The second empties it. */
bool spill_store_read(const struct spill_store *store, uint64_t number, struct buffer *records,
                      struct error *error);
bool spill_store_take(struct spill_store *store, uint64_t number, struct buffer *records,
                      struct error *error);

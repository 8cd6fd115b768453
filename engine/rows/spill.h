/*
 * Numbered piles of records that wait for their turn. They stay in memory while they fit, and
 * otherwise go to a scratch file that has no name, so that nothing of it outlives the process.
 */
#ifndef H5CONCAT_IO_SHELF_H
#define H5CONCAT_IO_SHELF_H

#include "options/options.h"
#include "util/id_table.h"

/* Where a stretch of a pile lies in the file. Its last bytes say where the one before it does. */
struct spill {
    uint64_t offset, size;
};

struct pile {
    struct buffer held;
    struct spill last;
    uint64_t rows, bytes;
};

/* Starts as {folder, most_bytes}. */
struct shelf {
    const char *folder;
    uint64_t most_bytes;

    struct intern numbers;
    VEC(struct pile) piles;
    uint64_t held_bytes, file_bytes;
    int fd; /* if there are file_bytes */
};
void shelf_free(struct shelf *shelf);

/*
 * Where the shelves of a merge spill: where the user says; else in a job's buffer, if that has
 * ample room for this node's share of `bytes`; else beside the output. To be freed.
 */
char *shelf_folder(const struct options *options, const char *output, uint64_t bytes);

bool shelf_check_folder(const char *folder, struct error *error);

/* The record must fill whole 8-byte words. `rows` only adds to what shelf_rows says. */
bool shelf_add(struct shelf *shelf, uint64_t number, struct bytes record, uint64_t rows,
               struct error *error);
uint64_t shelf_rows(const struct shelf *shelf, uint64_t number);

/* Empties a pile into `records`, in no particular order. */
bool shelf_take(struct shelf *shelf, uint64_t number, struct buffer *records, struct error *error);

#endif

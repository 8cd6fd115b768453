/* An input as it is, before any rule or convention: its items, and a reader of its values. */
#pragma once

#include "scan/scan.h"
#include "undo/item.h"

/* Starts as zeros, and must stay where it is. */
struct original {
    struct input input;   /* to be read verbatim */
    struct recipe recipe; /* without lines */

    const struct catalog *catalog;
    const struct input_entry *next, *end;
    struct catalog own_catalog; /* with the next, where the scan's will not do */
    input_entry_list own_entries;
    struct buffer header; /* of netCDF-3 */
    struct reader *reader;
    unsigned threads;
};
void original_close(struct original *original);

/* `*next_entry` runs through the scan's originals, from 0, as the inputs are opened in order. */
bool original_open(struct original *original, const struct scan_result *scan, uint32_t input,
                   unsigned threads, size_t *next_entry, struct error *error);

/* The same for a file that no merge has scanned. The texts are not copied. */
bool original_open_file(struct original *original, const char *path, const char *label,
                        unsigned threads, struct error *error);

/* False after the last. */
bool original_next_item(struct original *original, struct item *item);

/* Its only input is number 0. */
struct reader *original_reader(struct original *original);

/*
 * Every path of the inputs, and the variants that it has in them. Each rank catalogs the inputs
 * that it scans, and a reduction makes one catalog for all ranks. That one grows with the number
 * of paths, not of inputs: an input's own entries stay with the rank that scanned it.
 */
#pragma once

#include "read/object_info.h"
#include "util/id_table.h"

/* An entry with one object_info, summed over the inputs where it has that one. */
struct variant {
    uint32_t entry, info;
    uint32_t first_input, position; /* where it was met first */
    uint64_t inputs, rows;
    uint64_t rows_fingerprint; /* two entries' sums agree if their rows do in each input */
    uint64_t lacks_values; /* it also counts inputs with other values; see scan/shared_catalog.h */
};

/* For qsort: by where they were met first. */
int variants_compare(const void *left, const void *right);

struct entry {
    const char *path;
    const char *attribute; /* NULL for the object itself */
    char *label;           /* path or path@attribute */

    /* The rest is set by catalog_finalize. */
    uint32_t parent;                /* the group of an object, the object of an attribute */
    const struct variant *variants; /* by first input */
    size_t variant_count;
    char *source; /* where it is in its input, if a rule has moved it; or NULL */
};

struct catalog {
    VEC(struct entry) entries;
    VEC(struct object_info) infos;
    VEC(struct variant) variants;
    struct id_table entry_keys, info_keys, variant_keys;

    VEC(uint32_t) models; /* of the private infos, which come last */
    struct arena private_values;
};

/* An entry in one input. */
struct input_entry {
    uint32_t entry, input, info;
    uint64_t rows;
};
typedef VEC(struct input_entry) input_entry_list;

/* The number of an entry, or NOT_FOUND. */
uint32_t catalog_find(const struct catalog *catalog, const char *path, const char *attribute);

struct input_entry catalog_add(struct catalog *catalog, const char *path, const char *attribute,
                               const struct object_info *info, uint64_t rows, uint32_t input,
                               uint32_t position);

/* `variant` is numbered as in `from`. */
void catalog_add_variant(struct catalog *catalog, const struct catalog *from,
                         struct variant variant);

void catalog_encode(const struct catalog *catalog, struct buffer *encoded);

/* Adds an encoded catalog. The result does not depend on the order of the calls. */
void catalog_absorb(struct catalog *catalog, struct bytes encoded);

/* Numbers the entries in the order in which the inputs have them, so parents come first. */
void catalog_finalize(struct catalog *catalog);

/* After that: adds an info that other ranks lack, like `model` but for its value. */
uint32_t catalog_add_private(struct catalog *catalog, uint32_t model, struct bytes value);

/* The info itself, or the model of a private one. */
uint32_t catalog_shared_info(const struct catalog *catalog, uint32_t info);

void catalog_free(struct catalog *catalog);

static inline const struct object_info *variant_info(const struct catalog *catalog,
                                                     const struct variant *variant)
{
    return &catalog->infos.at[variant->info];
}

#define for_each_variant(variant, entry)                                                           \
    for (const struct variant *(variant) = (entry)->variants;                                      \
         (variant) < (entry)->variants + (entry)->variant_count; (variant)++)

/* How many inputs have it. */
uint64_t entry_inputs(const struct entry *entry);

/* Two entries have the same one if they have the same rows in each input. It is a sum of the
 * second. */
uint64_t entry_rows_fingerprint(const struct entry *entry);
uint64_t rows_fingerprint(uint32_t input, uint64_t rows);

/* Of an attribute or a scalar. */
bool entry_values_differ(const struct catalog *catalog, const struct entry *entry);

/* That of the first input that has the entry, or NULL. */
const struct object_info *catalog_first_info(const struct catalog *catalog, const char *path,
                                             const char *attribute);

/* What one input holds, by entry. */
struct input_view {
    const struct catalog *catalog;
    const struct input_entry **input_entries;
};
const struct object_info *input_view_info(const struct input_view *view, const char *path,
                                          const char *attribute);

/* Goes through input entries that lie input by input. Starts as zeros, but for the first two. */
struct input_cursor {
    const input_entry_list *all;
    struct input_view view; /* its catalog is given */
    uint32_t input;
    size_t first, end; /* of that input's entries */
};
bool input_cursor_next(struct input_cursor *cursor);
void input_cursor_free(struct input_cursor *cursor);

#define for_each_input(cursor, of_catalog, input_entries)                                          \
    for (AUTO(input_cursor_free) struct input_cursor cursor = {.all = (input_entries),             \
                                                              .view.catalog = (of_catalog)};       \
         input_cursor_next(&(cursor));)

/* `name` as seen from the group that holds `path`, with . and .. resolved. */
char *path_beside(const char *path, const char *name);

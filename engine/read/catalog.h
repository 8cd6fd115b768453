/*
 * Every path of the inputs, and the forms that it takes in them. Each rank catalogs the inputs
 * that it scans; the catalogs are then folded into one that all ranks share. That one grows with
 * the number of paths, not of inputs: what each input holds stays with the rank that scanned it.
 */
#ifndef H5CONCAT_MODEL_CATALOG_H
#define H5CONCAT_MODEL_CATALOG_H

#include "read/object_info.h"
#include "util/id_table.h"

/* One form of one entry, summed over the inputs where the entry has it. */
struct use {
    uint32_t entry, form;
    uint32_t first_input, position; /* where it was met first */
    uint64_t inputs, rows;
    uint64_t rows_fingerprint; /* sums over an entry's uses agree if the rows do in each input */
};

struct entry {
    const char *path;
    const char *attribute; /* NULL for the object itself */
    char *label;           /* path or path@attribute */

    /* The rest is set by catalog_settle. */
    uint32_t parent;        /* the group of an object, the object of an attribute */
    const struct use *uses; /* by first input */
    size_t use_count;
};

struct catalog {
    VEC(struct entry) entries;
    VEC(struct form) forms;
    VEC(struct use) uses;
    struct intern entry_keys, form_keys, use_keys;
};

/* An entry in one input. */
struct holding {
    uint32_t entry, input, form;
    uint64_t rows;
};
typedef VEC(struct holding) holding_list;

uint32_t catalog_find(const struct catalog *catalog, const char *path, const char *attribute);

struct holding catalog_add(struct catalog *catalog, const char *path, const char *attribute,
                           const struct form *form, uint64_t rows, uint32_t input,
                           uint32_t position);

void catalog_encode(const struct catalog *catalog, struct buffer *encoded);

/* Folds an encoded catalog in. The result does not depend on the order of the calls. */
void catalog_absorb(struct catalog *catalog, struct bytes encoded);

/* Numbers the entries in the order in which the inputs have them, so parents come first. */
void catalog_settle(struct catalog *catalog);

/* Renumbers holdings of the catalog `from` for `to`, which absorbed it. */
void catalog_translate(const struct catalog *from, const struct catalog *to,
                       holding_list *holdings);

void catalog_free(struct catalog *catalog);

static inline const struct form *use_form(const struct catalog *catalog, const struct use *use)
{
    return &catalog->forms.at[use->form];
}

#define for_each_use(use, entry)                                                                   \
    for (const struct use *(use) = (entry)->uses; (use) < (entry)->uses + (entry)->use_count;      \
         (use)++)

/* The form of an entry in the first input that has it, or NULL. */
const struct form *catalog_first_form(const struct catalog *catalog, const char *path,
                                      const char *attribute);

/* What one input holds, by entry. */
struct view {
    const struct catalog *catalog;
    const struct holding **holdings;
};
const struct form *view_form(const struct view *view, const char *path, const char *attribute);

/* `name` as seen from the group that holds `path`, with . and .. resolved. */
char *path_beside(const char *path, const char *name);

#endif

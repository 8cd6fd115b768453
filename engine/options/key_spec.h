/* What -k and the options beside it name: the event table, and how rows find their event. */
#ifndef H5CONCAT_BASE_KEY_H
#define H5CONCAT_BASE_KEY_H

#include "util/error.h"
#include "util/memory.h"

enum {
    MAX_KEY_WIDTH = 64
};

/* The columns of --key-window. */
enum {
    WINDOW_START,
    WINDOW_END,
    WINDOW_TIME
};

/* All zeros without -k. */
struct key {
    char *table; /* the group */
    strings columns;
    char *seq, *counts; /* the names of the datasets that a keyed group gains */
    strings window;     /* empty without --key-window */
    strings lenders;    /* by column: the dataset that --key-from names for it, or NULL */
};

bool key_parse(const char *text, struct key *key, struct error *error);

/* These add to a parsed key. */
bool key_parse_window(const char *text, struct key *key, struct error *error);
bool key_parse_lender(const char *text, struct key *key, struct error *error);

void key_free(struct key *key);

/* The path that a user means by `name`: without a slash, it is in /spill. To be freed. */
char *key_path(const char *name);

#endif

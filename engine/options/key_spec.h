/* What -k and the options beside it name: the event table, and how rows find their event. */
#pragma once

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
struct key_spec {
    char *table; /* the group */
    strings columns;
    char *seq, *counts; /* the names of the datasets that a keyed group gains */
    strings window;     /* empty without --key-window */
    strings sources;    /* by column: the dataset that --key-from names for it, or NULL */
};

bool key_spec_parse(const char *text, struct key_spec *key, struct error *error);

/* These add to a parsed key. */
bool key_spec_parse_window(const char *text, struct key_spec *key, struct error *error);
bool key_spec_parse_source(const char *text, struct key_spec *key, struct error *error);

void key_spec_free(struct key_spec *key);

/* The path that a user means by `name`: without a slash, it is in /spill. To be freed. */
char *key_spec_path(const char *name);

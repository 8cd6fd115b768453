/* What -k names: the event table, and the columns that identify an event. */
#ifndef H5CONCAT_BASE_KEY_H
#define H5CONCAT_BASE_KEY_H

#include "base/error.h"
#include "base/memory.h"

/* All zeros without -k. */
struct key {
    char *table; /* the group */
    strings columns;
    char *seq; /* the name of the dataset that each keyed group gains */
};

bool key_parse(const char *text, struct key *key, struct error *error);
void key_free(struct key *key);

#endif

/* The mapping of rows with all that applies it, from the layout to the move of the last part. */
#ifndef H5CONCAT_IO_RESHAPER_H
#define H5CONCAT_IO_RESHAPER_H

#include "rows/redistribute.h"

/* Starts as zeros, and stays so if no row moves. It must not move itself. */
struct reshaper {
    struct mapping mapping;
    char *scratch;
    struct ledger ledger;
    struct dealer *dealer;
};

/*
 * Collective. Takes a plan with merged shapes, and leaves it with those of the largest parts.
 * `feed` needs no mapping. Free it in any case.
 */
bool reshaper_open(struct reshaper *reshaper, struct plan *plan, struct feed feed,
                   struct error *error);
void reshaper_free(struct reshaper *reshaper);

void reshaper_shape_part(struct reshaper *reshaper, uint32_t part);

#endif

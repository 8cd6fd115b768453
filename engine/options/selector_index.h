/*
 * Finds which of many selectors may match an object, without trying each. A selector is filed under
 * the text that it starts with or ends with, whichever is longer, so thousands of rules stay cheap.
 */
#pragma once

#include "options/object_selector.h"
#include "util/id_table.h"

typedef VEC(uint32_t) selector_numbers;

/* Starts as zeros. */
struct selector_index {
    struct selector_ends {
        struct id_table texts;
        VEC(selector_numbers) filed; /* by text */
        VEC(size_t) lengths;         /* of the texts, each once */
    } ends[2];                       /* the starts, and the other ends */
    uint32_t count;
};
void selector_index_free(struct selector_index *index);

/* Selectors are numbered from 0 as they are added. */
void selector_index_add(struct selector_index *index, const struct selector *selector);

/* Ascending, for the caller to free. `attribute` may be NULL. */
selector_numbers selector_index_find(const struct selector_index *index, const char *path,
                                     const char *attribute);

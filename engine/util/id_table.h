/* Numbers distinct byte strings 0, 1, 2, ... in order of arrival, and keeps a copy of each. */
#ifndef H5CONCAT_BASE_INTERN_H
#define H5CONCAT_BASE_INTERN_H

#include "util/buffer.h"
#include "util/memory.h"

#define NOT_FOUND UINT32_MAX

struct intern {
    VEC(struct bytes) keys; /* by number; the bytes never move */
    uint32_t *slots;
    size_t slot_count;
};

/* The key's number, which equals the earlier keys.count when the key is new. */
uint32_t intern_add(struct intern *table, const void *key, size_t size);
uint32_t intern_find(const struct intern *table, const void *key, size_t size);
void intern_free(struct intern *table);

#endif

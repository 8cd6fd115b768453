/* Numbers distinct byte strings 0, 1, 2, ... in order of arrival, and keeps a copy of each. */
#pragma once

#include "util/buffer.h"
#include "util/memory.h"

#define NOT_FOUND UINT32_MAX

struct id_table {
    VEC(struct bytes) keys; /* by number; the bytes never move */
    struct id_slot *slots;
    size_t slot_count;
};

/* The key's number, which equals the earlier keys.count when the key is new. */
uint32_t id_table_add(struct id_table *table, const void *key, size_t size);
uint32_t id_table_find(const struct id_table *table, const void *key, size_t size);
void id_table_free(struct id_table *table);

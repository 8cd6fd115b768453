#include "util/id_table.h"

#include <string.h>
#include <xxhash.h>

/* The slot that holds the key's number, or the free one where it belongs. */
static uint32_t *find_slot(const struct id_table *table, struct bytes key)
{
    size_t mask = table->slot_count - 1;
    for (size_t i = XXH3_64bits(key.data, key.size) & mask;; i = (i + 1) & mask) {
        uint32_t *slot = &table->slots[i];
        if (*slot == NOT_FOUND || bytes_equal(table->keys.at[*slot], key))
            return slot;
    }
}

static void grow(struct id_table *table)
{
    table->slot_count = table->slot_count ? 2 * table->slot_count : 64;
    table->slots = xrealloc(table->slots, table->slot_count, sizeof *table->slots);
    memset(table->slots, 0xff, table->slot_count * sizeof *table->slots);
    for (uint32_t number = 0; number < table->keys.count; number++)
        *find_slot(table, table->keys.at[number]) = number;
}

uint32_t id_table_add(struct id_table *table, const void *key, size_t size)
{
    if (2 * table->keys.count >= table->slot_count)
        grow(table);
    uint32_t *slot = find_slot(table, bytes_of(key, size));
    if (*slot == NOT_FOUND) {
        *slot = (uint32_t)table->keys.count;
        vec_append(&table->keys, bytes_of(memcpy(xmalloc(size), key, size), size));
    }
    return *slot;
}

uint32_t id_table_find(const struct id_table *table, const void *key, size_t size)
{
    return table->slot_count ? *find_slot(table, bytes_of(key, size)) : NOT_FOUND;
}

void id_table_free(struct id_table *table)
{
    vec_each (key, &table->keys)
        free((void *)key->data);
    free(table->keys.at);
    free(table->slots);
    *table = (struct id_table){0};
}

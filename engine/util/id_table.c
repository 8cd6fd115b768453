#include "util/id_table.h"

#include <string.h>
#include <xxhash.h>

/* With the hash at hand, neither probing nor growing has to fetch other keys. */
struct id_slot {
    uint32_t hash, number;
};

/* The slot that holds the key's number, or the free one where it belongs. */
static struct id_slot *find_slot(const struct id_table *table, uint32_t hash, struct bytes key)
{
    size_t mask = table->slot_count - 1;
    for (size_t i = hash & mask;; i = (i + 1) & mask) {
        struct id_slot *slot = &table->slots[i];
        if (slot->number == NOT_FOUND ||
            (slot->hash == hash && bytes_equal(table->keys.at[slot->number], key)))
            return slot;
    }
}

static void grow(struct id_table *table)
{
    AUTO_FREE struct id_slot *old = table->slots;
    size_t old_count = table->slot_count;
    table->slot_count = old_count ? 2 * old_count : 64;
    table->slots = xrealloc(NULL, table->slot_count, sizeof *old);
    memset(table->slots, 0xff, table->slot_count * sizeof *old);
    for (size_t i = 0; i < old_count; i++) {
        if (old[i].number != NOT_FOUND)
            *find_slot(table, old[i].hash, table->keys.at[old[i].number]) = old[i];
    }
}

uint32_t id_table_add(struct id_table *table, const void *key, size_t size)
{
    if (2 * table->keys.count >= table->slot_count)
        grow(table);
    uint32_t hash = (uint32_t)XXH3_64bits(key, size);
    struct id_slot *slot = find_slot(table, hash, bytes_of(key, size));
    if (slot->number == NOT_FOUND) {
        *slot = (struct id_slot){.hash = hash, .number = (uint32_t)table->keys.count};
        vec_append(&table->keys, bytes_of(memcpy(xmalloc(size), key, size), size));
    }
    return slot->number;
}

uint32_t id_table_find(const struct id_table *table, const void *key, size_t size)
{
    if (!table->slot_count)
        return NOT_FOUND;
    return find_slot(table, (uint32_t)XXH3_64bits(key, size), bytes_of(key, size))->number;
}

void id_table_free(struct id_table *table)
{
    vec_each (key, &table->keys)
        free((void *)key->data);
    free(table->keys.at);
    free(table->slots);
    *table = (struct id_table){0};
}

#include "boxes/pair_store.h"

#include <string.h>

#include "comm/comm.h"
#include "util/arith.h"

static unsigned bits_for(uint64_t count)
{
    return count > 1 ? 64 - (unsigned)__builtin_clzll(count - 1) : 1;
}

bool pair_store_open(struct pair_store *store, uint64_t boxes, uint64_t rows, uint32_t part_count,
                     const char *scratch, uint64_t most_bytes)
{
    *store = (struct pair_store){.spill = {.folder = scratch, .most_bytes = most_bytes},
                                 .row_bits = bits_for(rows),
                                 .list_pairs = max_u64(1024, min_u64(most_bytes / 64, 1 << 18)),
                                 .parts = xcalloc(part_count, sizeof *store->parts),
                                 .part_count = part_count};
    return store->row_bits + bits_for(boxes) <= 64;
}

void pair_store_close(struct pair_store *store)
{
    spill_store_free(&store->spill);
    free(store->parts);
    *store = (struct pair_store){0};
}

bool pair_store_add(struct pair_store *store, uint32_t part, const uint64_t *pairs, size_t count,
                    struct error *error)
{
    struct part_pairs *own = &store->parts[part];
    own->count += count;
    if (!store->spill.folder) /* a dry run only counts */
        return true;
    if (!own->lists ||
        spill_store_rows(&store->spill, pair_store_list(part, own->lists - 1)) >= store->list_pairs)
        own->lists++;
    for (size_t i = 0; i < count; i++)
        own->checksum += scramble(pairs[i]);
    return spill_store_add(&store->spill, pair_store_list(part, own->lists - 1),
                           bytes_of(pairs, count * sizeof *pairs), count, error);
}

void pair_store_add_up(struct pair_store *store)
{
    AUTO_FREE struct part_pairs *all = xcalloc(store->part_count, sizeof *all);
    memcpy(all, store->parts, store->part_count * sizeof *all);
    comm_allreduce_sum(&all->lists, store->part_count * sizeof *all / sizeof all->lists);
    for (uint32_t part = 0; part < store->part_count; part++) {
        all[part].lists = store->parts[part].lists;
        store->parts[part] = all[part];
    }
}

#include "format/earliest_btree.h"

#include "format/fields.h"

enum {
    CACHES_TABLE = 1
};

/* One level of a tree. Keys and children alternate, with a key at each end. */
struct level {
    enum {
        OF_NAMES,
        OF_CHUNKS
    } type;
    size_t key_bytes, most_children;
    struct buffer entries;
};

/* Where the share of a node starts, if all have about as many. */
static size_t first_of(size_t node, size_t nodes, size_t count)
{
    return node * count / nodes;
}

/* Writes the nodes that hold these entries, which become those of the level above. */
static size_t put_level(struct level *level, unsigned height, haddr_t address, struct buffer *to)
{
    AUTO_BUFFER struct buffer below = level->entries;
    level->entries = (struct buffer){0};
    size_t entry_bytes = level->key_bytes + ADDRESS_BYTES, count = below.size / entry_bytes;
    size_t nodes = max_u64(1, divide_up(count, level->most_children));
    size_t node_bytes = NODE_HEAD_BYTES + level->most_children * entry_bytes + level->key_bytes;
    for (size_t node = 0; node < nodes; node++) {
        size_t first = first_of(node, nodes, count), own = first_of(node + 1, nodes, count) - first;
        haddr_t here = address + to->size;
        buffer_append(to, "TREE", 4);
        put_field(to, 1, level->type);
        put_field(to, 1, height);
        put_field(to, 2, own);
        put_field(to, ADDRESS_BYTES, node ? here - node_bytes : HADDR_UNDEF);
        put_field(to, ADDRESS_BYTES, node + 1 < nodes ? here + node_bytes : HADDR_UNDEF);
        buffer_append(to, below.data + first * entry_bytes, own * entry_bytes + level->key_bytes);
        put_zeros(to, (level->most_children - own) * entry_bytes);

        buffer_append(&level->entries, below.data + first * entry_bytes, level->key_bytes);
        put_field(&level->entries, ADDRESS_BYTES, here);
    }
    buffer_append(&level->entries, below.data + count * entry_bytes, level->key_bytes);
    return nodes;
}

/* Frees the entries, and returns the address of the root. */
static haddr_t put_tree(struct level *level, haddr_t address, struct buffer *to)
{
    haddr_t root = address + to->size;
    for (unsigned height = 0; put_level(level, height, address, to) > 1; height++)
        root = address + to->size;
    buffer_free(&level->entries);
    return root;
}

void put_aligned(struct buffer *to, struct bytes bytes)
{
    buffer_append(to, bytes.data, bytes.size);
    put_zeros(to, round_up(bytes.size, EARLIEST_ALIGNMENT) - bytes.size);
}

void put_symbol(struct buffer *to, uint64_t name_offset, const struct symbol *symbol)
{
    put_field(to, ADDRESS_BYTES, name_offset);
    put_field(to, ADDRESS_BYTES, symbol->header);
    put_field(to, 4, symbol->tree ? CACHES_TABLE : 0);
    put_zeros(to, 4);
    put_field(to, ADDRESS_BYTES, symbol->tree);
    put_field(to, ADDRESS_BYTES, symbol->heap);
}

static int compare_symbols(const void *left, const void *right)
{
    return strcmp(((const struct symbol *)left)->name, ((const struct symbol *)right)->name);
}

/* A key is the offset in the heap of the last name to its left. */
void put_symbol_table(struct symbol *group, struct symbol *members, size_t count, haddr_t address,
                      struct buffer *to)
{
    if (count)
        qsort(members, count, sizeof *members, compare_symbols);
    AUTO_BUFFER struct buffer names = {0};
    struct level level = {
        .type = OF_NAMES, .key_bytes = ADDRESS_BYTES, .most_children = MOST_GROUP_CHILDREN};
    put_aligned(&names, bytes_of("", 1));
    put_field(&level.entries, ADDRESS_BYTES, 0);
    for (size_t node = 0, nodes = divide_up(count, MOST_SYMBOLS); node < nodes; node++) {
        size_t first = first_of(node, nodes, count), end = first_of(node + 1, nodes, count);
        put_field(&level.entries, ADDRESS_BYTES, address + to->size);
        buffer_append(to, "SNOD\1", 6);
        put_field(to, 2, end - first);
        uint64_t offset = 0;
        for (const struct symbol *member = members + first; member < members + end; member++) {
            offset = names.size;
            put_symbol(to, offset, member);
            put_aligned(&names, bytes_of(member->name, strlen(member->name) + 1));
        }
        put_zeros(to, (MOST_SYMBOLS - (end - first)) * SYMBOL_BYTES);
        put_field(&level.entries, ADDRESS_BYTES, offset);
    }
    group->tree = put_tree(&level, address, to);

    group->heap = address + to->size;
    buffer_append(to, "HEAP", 4);
    put_field(to, 4, 0); /* the version */
    put_field(to, ADDRESS_BYTES, names.size);
    put_field(to, ADDRESS_BYTES, END_OF_FREE_LIST);
    put_field(to, ADDRESS_BYTES, group->heap + HEAP_HEAD_BYTES);
    buffer_append(to, names.data, names.size);
}

uint64_t chunk_grid_position(const struct chunk_grid *grid, const hsize_t *start)
{
    uint64_t position = 0;
    for (int axis = 0; axis < grid->rank; axis++)
        position = position * divide_up(grid->dims[axis], grid->chunk[axis]) +
                   start[axis] / grid->chunk[axis];
    return position;
}

/*
 * A key has one more axis than its array, for the bytes of an element. The key that ends a tree
 * lies one chunk further along each axis.
 */
static void put_chunk_key(struct buffer *to, const struct chunk_grid *grid,
                          const struct index_entry *entry, bool is_end)
{
    put_field(to, 4, is_end ? 0 : entry->chunk.size);
    put_field(to, 4, is_end ? 0 : entry->chunk.filter_mask);
    unsigned char *start = buffer_extend(to, (size_t)grid->rank * 8);
    uint64_t position = entry->position;
    for (int axis = grid->rank; axis-- > 0;) {
        uint64_t along = divide_up(grid->dims[axis], grid->chunk[axis]);
        store_field(start + (size_t)axis * 8, 8, (position % along + is_end) * grid->chunk[axis]);
        position /= along;
    }
    put_field(to, 8, is_end ? grid->element_size : 0);
}

static int compare_positions(const void *left, const void *right)
{
    const struct index_entry *a = left, *b = right;
    return compare_u64(a->position, b->position);
}

haddr_t put_chunk_btree(const struct chunk_grid *grid, index_entry_list *entries, haddr_t address,
                        struct buffer *to)
{
    if (!entries->count)
        return HADDR_UNDEF;
    vec_sort(entries, compare_positions);
    struct level level = {.type = OF_CHUNKS,
                          .key_bytes = ((size_t)grid->rank + 2) * 8,
                          .most_children = MOST_CHUNK_CHILDREN};
    vec_each (entry, entries) {
        put_chunk_key(&level.entries, grid, entry, false);
        put_field(&level.entries, ADDRESS_BYTES, entry->chunk.address);
    }
    put_chunk_key(&level.entries, grid, vec_last(entries), true);
    return put_tree(&level, address, to);
}

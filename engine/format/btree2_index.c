/*
 * The chunk index of a dataset with several unlimited axes: a version 2 B-tree, with a record for
 * each chunk that is written. Where a record lies depends on all others, so it is one section.
 */
#include "format/btree2.h"
#include "format/index_parts.h"

enum {
    NODE_BYTES = 2048,
    PLAIN_CHUNKS = 10, /* the type of its records; the next is that of filtered ones */
};

static struct btree2 tree_for(const struct chunk_index *index)
{
    return (struct btree2){.type = PLAIN_CHUNKS + (index->size_width > 0),
                           .node_bytes = NODE_BYTES,
                           .record_bytes = entry_bytes(index) + 8 * (size_t)index->rank,
                           .count = index->written};
}

static uint64_t section_count(const struct chunk_index *index)
{
    (void)index;
    return 1;
}

static uint64_t section_of(uint64_t position)
{
    (void)position;
    return 0;
}

static uint64_t section_start(const struct chunk_index *index, uint64_t section)
{
    struct btree2 tree = tree_for(index);
    return section ? btree2_bytes(&tree) : 0;
}

static void encode(const struct chunk_index *index, uint64_t section, index_entry_list entries,
                   struct buffer *to)
{
    (void)section;
    AUTO_BUFFER struct buffer records = {0};
    vec_each (entry, &entries) {
        hsize_t place[MAX_RANK];
        chunk_index_start(index, NULL, entry->position, place);
        put_entry(&records, index, &entry->chunk);
        for (int axis = 0; axis < index->rank; axis++)
            put_field(&records, 8, place[axis]);
    }
    struct btree2 tree = tree_for(index);
    btree2_put(&tree, records.data, index->address, to);
}

static const unsigned char parameters[] = {NODE_BYTES & 0xff,    NODE_BYTES >> 8,     0, 0,
                                           BTREE2_SPLIT_PERCENT, BTREE2_MERGE_PERCENT};

const struct index_class btree2_class = {.parameters = {parameters, sizeof parameters},
                                         .section_count = section_count,
                                         .section_of = section_of,
                                         .section_start = section_start,
                                         .encode = encode};

/* What the kinds of chunk index share. */
#pragma once

#include "format/chunk_index.h"
#include "format/fields.h"

enum {
    PAGE_BITS = 10, /* arrays are cut into pages, each with a checksum */
    PAGE_ENTRIES = 1 << PAGE_BITS,
};

extern const struct index_class fixed_array_class, extensible_array_class, btree2_class;

static inline size_t entry_bytes(const struct chunk_index *index)
{
    return ADDRESS_BYTES + (index->size_width ? index->size_width + 4 : 0);
}

void put_entry(struct buffer *to, const struct chunk_index *index,
               const struct stored_chunk *chunk);

/* An entry for each of `count` positions from `first` on. It consumes those of them that it has. */
void put_entries(struct buffer *to, const struct chunk_index *index, uint64_t first, uint64_t count,
                 index_entry_list *entries);

/* A bitmap of `size` bytes whose first `count` bits are set. */
void put_bitmap(struct buffer *to, size_t size, uint64_t count);

static inline bool bitmap_has(struct bytes bitmap, uint64_t bit)
{
    return bit / 8 < bitmap.size && bitmap.data[bit / 8] & 0x80 >> bit % 8;
}

/* Reads a block with its checksum into `room`. The decoder is broken if either is amiss. */
struct decoder read_block(struct vfd_file *file, haddr_t address, uint64_t size,
                          struct buffer *room);

/* The reverse of put_block_head, and of put_entries. */
void take_block_head(struct decoder *block, const char signature[static 4], unsigned type);
void take_entries(struct decoder *block, const struct chunk_index *index, uint64_t first,
                  uint64_t count, index_entry_list *entries);

/* Reads a page, which has nothing but entries. */
bool list_page(const struct chunk_index *index, struct vfd_file *file, haddr_t address,
               uint64_t first, uint64_t count, index_entry_list *entries);

#include "format/index_parts.h"

void take_block_head(struct decoder *block, const char signature[static 4], unsigned type)
{
    decoder_require(block, bytes_equal(take_bytes(block, 4), bytes_of(signature, 4)));
    decoder_require(block, take_field(block, 2) == type << 8);
}

void put_entry(struct buffer *to, const struct chunk_index *index, const struct stored_chunk *chunk)
{
    put_field(to, ADDRESS_BYTES, chunk->address);
    if (index->size_width) {
        put_field(to, index->size_width, chunk->size);
        put_field(to, 4, chunk->filter_mask);
    }
}

void put_entries(struct buffer *to, const struct chunk_index *index, uint64_t first, uint64_t count,
                 index_entry_list *entries)
{
    static const struct stored_chunk unwritten = {.address = HADDR_UNDEF};
    for (uint64_t position = first; position < first + count; position++) {
        if (entries->count && entries->at->position == position) {
            put_entry(to, index, &entries->at++->chunk);
            entries->count--;
        } else {
            put_entry(to, index, &unwritten);
        }
    }
}

void take_entries(struct decoder *block, const struct chunk_index *index, uint64_t first,
                  uint64_t count, index_entry_list *entries)
{
    for (uint64_t position = first; position < first + count; position++) {
        struct stored_chunk chunk = {.address = take_field(block, ADDRESS_BYTES)};
        chunk.size = (uint32_t)take_field(block, index->size_width);
        chunk.filter_mask = (uint32_t)take_field(block, index->size_width ? 4 : 0);
        if (chunk.address != HADDR_UNDEF && !block->is_broken)
            vec_append(entries, (struct index_entry){.position = position, .chunk = chunk});
    }
}

void put_bitmap(struct buffer *to, size_t size, uint64_t count)
{
    for (uint64_t bit = 0; bit < 8 * size; bit += 8)
        put_field(to, 1, 0xff00 >> min_u64(8, count > bit ? count - bit : 0));
}

struct decoder read_block(struct vfd_file *file, haddr_t address, uint64_t size,
                          struct buffer *room)
{
    room->size = 0;
    if (!vfd_peek_more(file, address, size, room) || !checksum_holds(buffer_bytes(room)))
        return (struct decoder){.is_broken = true};
    return (struct decoder){.rest = bytes_of(room->data, size - CHECKSUM_BYTES)};
}

bool list_page(const struct chunk_index *index, struct vfd_file *file, haddr_t address,
               uint64_t first, uint64_t count, index_entry_list *entries)
{
    AUTO_BUFFER struct buffer room = {0};
    struct decoder page =
        read_block(file, address, count * entry_bytes(index) + CHECKSUM_BYTES, &room);
    take_entries(&page, index, first, count, entries);
    return decoder_is_done(&page);
}

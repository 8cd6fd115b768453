/*
 * The chunk index of a dataset that cannot grow: a header, and one data block with an entry for
 * each position. A long block is cut into pages, which are the sections.
 */
#include "format/index_parts.h"

enum {
    HEADER_BYTES = BLOCK_HEAD_BYTES + 2 + 2 * ADDRESS_BYTES + CHECKSUM_BYTES,
};

static uint64_t page_count(const struct chunk_index *index)
{
    return divide_up(index->positions, PAGE_ENTRIES);
}

static uint64_t page_of(uint64_t position)
{
    return position / PAGE_ENTRIES;
}

static uint64_t entries_in(const struct chunk_index *index, uint64_t page)
{
    return min_u64(PAGE_ENTRIES, index->positions - page * PAGE_ENTRIES);
}

/* It tells which pages are written. Without pages there is none. */
static uint64_t bitmap_bytes(const struct chunk_index *index)
{
    return page_count(index) > 1 ? divide_up(page_count(index), 8) : 0;
}

/* Of the data block, up to its first entry. */
static uint64_t prefix_bytes(const struct chunk_index *index)
{
    uint64_t bitmap = bitmap_bytes(index);
    return BLOCK_HEAD_BYTES + ADDRESS_BYTES + (bitmap ? bitmap + CHECKSUM_BYTES : 0);
}

static uint64_t page_offset(const struct chunk_index *index, uint64_t page)
{
    return prefix_bytes(index) + page * CHECKSUM_BYTES +
           min_u64(page * PAGE_ENTRIES, index->positions) * entry_bytes(index);
}

static uint64_t section_start(const struct chunk_index *index, uint64_t section)
{
    return section ? HEADER_BYTES + page_offset(index, section) : 0;
}

static void put_header(const struct chunk_index *index, struct buffer *to)
{
    size_t start = put_block_head(to, "FAHD", index->size_width > 0);
    put_field(to, 1, entry_bytes(index));
    put_field(to, 1, PAGE_BITS);
    put_field(to, ADDRESS_BYTES, index->positions);
    put_field(to, ADDRESS_BYTES, index->address + HEADER_BYTES);
    put_checksum(to, start);
}

static void encode(const struct chunk_index *index, uint64_t section, index_entry_list entries,
                   struct buffer *to)
{
    size_t start = to->size;
    if (section == 0) {
        put_header(index, to);
        start = put_block_head(to, "FADB", index->size_width > 0);
        put_field(to, ADDRESS_BYTES, index->address);
    }
    if (section == 0 && bitmap_bytes(index)) {
        put_bitmap(to, bitmap_bytes(index), page_count(index));
        put_checksum(to, start);
        start = to->size;
    }
    put_entries(to, index, section * PAGE_ENTRIES, entries_in(index, section), &entries);
    put_checksum(to, start);
}

static bool list(const struct chunk_index *index, struct vfd_file *file, index_entry_list *entries)
{
    AUTO_BUFFER struct buffer room = {0};
    struct decoder block = read_block(file, index->address, HEADER_BYTES, &room);
    take_block_head(&block, "FAHD", index->size_width > 0);
    if (take_field(&block, 1) != entry_bytes(index) || take_field(&block, 1) != PAGE_BITS ||
        take_field(&block, ADDRESS_BYTES) != index->positions)
        return false;
    haddr_t address = take_field(&block, ADDRESS_BYTES);
    if (address == HADDR_UNDEF)
        return true;

    bool is_paged = bitmap_bytes(index) > 0;
    block = read_block(file, address, page_offset(index, !is_paged), &room);
    take_block_head(&block, "FADB", index->size_width > 0);
    decoder_require(&block, take_field(&block, ADDRESS_BYTES) == index->address);
    struct bytes bitmap = take_bytes(&block, bitmap_bytes(index));
    take_entries(&block, index, 0, is_paged ? 0 : index->positions, entries);
    bool ok = decoder_is_done(&block);
    for (uint64_t page = 0; ok && is_paged && page < page_count(index); page++)
        ok = !bitmap_has(bitmap, page) ||
             list_page(index, file, address + page_offset(index, page), page * PAGE_ENTRIES,
                       entries_in(index, page), entries);
    return ok;
}

static const unsigned char parameters[] = {PAGE_BITS};

const struct index_class fixed_array_class = {.parameters = {parameters, sizeof parameters},
                                              .section_count = page_count,
                                              .section_of = page_of,
                                              .section_start = section_start,
                                              .encode = encode,
                                              .list = list};

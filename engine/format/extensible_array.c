/*
 * The chunk index of a dataset with one unlimited axis. Its index block holds the first four
 * entries. The others lie in data blocks, on levels that each hold twice as many as the one before.
 * The index block points to the data blocks of the low levels, and to a super block for each higher
 * one.
 *
 * The first section has all that points to data blocks, and the entries up to 1012. From there on,
 * data blocks and their pages end wherever 1024 more entries do, and so do the sections.
 */
#include "format/index_parts.h"

enum {
    /* HDF5's choice of the parameters. */
    POSITION_BITS = 32,
    DIRECT_ENTRIES = 4,
    LEAST_BLOCK_ENTRIES = 16,
    LEAST_SUPER_POINTERS = 4,

    /* What follows from them. */
    LEVELS = 29,
    DIRECT_LEVELS = 4,
    DIRECT_BLOCKS = 6,
    FIRST_SECTION_LACKS = LEAST_BLOCK_ENTRIES - DIRECT_ENTRIES,
    STATISTICS_BYTES = 6 * ADDRESS_BYTES,
    HEADER_BYTES = BLOCK_HEAD_BYTES + 6 + STATISTICS_BYTES + ADDRESS_BYTES + CHECKSUM_BYTES,
    OFFSET_BYTES = POSITION_BITS / 8,
    PREFIX_BYTES = BLOCK_HEAD_BYTES + ADDRESS_BYTES + OFFSET_BYTES + CHECKSUM_BYTES,
};

struct level {
    uint64_t first;          /* position */
    uint64_t blocks, used;   /* how many it may have, and how many the dataset needs */
    uint64_t entries, pages; /* of each; a short one has no pages */
    uint64_t block_bytes, bitmap_bytes, super_bytes;
};

static struct level level_at(const struct chunk_index *index, unsigned number)
{
    struct level level = {.first =
                              DIRECT_ENTRIES + LEAST_BLOCK_ENTRIES * ((UINT64_C(1) << number) - 1),
                          .blocks = UINT64_C(1) << number / 2,
                          .entries = (uint64_t)LEAST_BLOCK_ENTRIES << (number + 1) / 2};
    if (index->positions > level.first)
        level.used =
            min_u64(level.blocks, divide_up(index->positions - level.first, level.entries));
    level.pages = level.entries > PAGE_ENTRIES ? level.entries / PAGE_ENTRIES : 0;
    level.block_bytes =
        PREFIX_BYTES + level.entries * entry_bytes(index) + level.pages * CHECKSUM_BYTES;
    level.bitmap_bytes = level.blocks * divide_up(level.pages, 8);
    if (number >= DIRECT_LEVELS && level.used)
        level.super_bytes = PREFIX_BYTES + level.bitmap_bytes + level.blocks * ADDRESS_BYTES;
    return level;
}

static unsigned level_of(uint64_t position)
{
    return 63 - (unsigned)__builtin_clzll((position - DIRECT_ENTRIES) / LEAST_BLOCK_ENTRIES + 1);
}

static unsigned level_count(const struct chunk_index *index)
{
    return index->positions > DIRECT_ENTRIES ? level_of(index->positions - 1) + 1 : 0;
}

static uint64_t index_block_bytes(const struct chunk_index *index)
{
    return BLOCK_HEAD_BYTES + ADDRESS_BYTES + DIRECT_ENTRIES * entry_bytes(index) +
           (size_t)(DIRECT_BLOCKS + LEVELS - DIRECT_LEVELS) * ADDRESS_BYTES + CHECKSUM_BYTES;
}

/* As the header has them. */
struct statistics {
    uint64_t supers, super_bytes, blocks, block_bytes, entries;
};

static struct statistics sum_levels(const struct chunk_index *index, unsigned end)
{
    struct statistics sums = {.entries = DIRECT_ENTRIES};
    for (unsigned number = 0; number < end; number++) {
        struct level level = level_at(index, number);
        sums.supers += level.super_bytes > 0;
        sums.super_bytes += level.super_bytes;
        sums.blocks += level.used;
        sums.block_bytes += level.used * level.block_bytes;
        sums.entries += level.used * level.entries;
    }
    return sums;
}

/* After the header and the index block come all super blocks, and then all data blocks. */
static uint64_t super_offset(const struct chunk_index *index, unsigned number)
{
    return HEADER_BYTES + index_block_bytes(index) + sum_levels(index, number).super_bytes;
}

static uint64_t blocks_offset(const struct chunk_index *index, unsigned number)
{
    return super_offset(index, level_count(index)) + sum_levels(index, number).block_bytes;
}

static uint64_t page_offset(const struct chunk_index *index, uint64_t page)
{
    return PREFIX_BYTES + page * (PAGE_ENTRIES * entry_bytes(index) + CHECKSUM_BYTES);
}

static uint64_t section_of(uint64_t position)
{
    return (position + FIRST_SECTION_LACKS) / PAGE_ENTRIES;
}

/* The position after the last data block. */
static uint64_t end_position(const struct chunk_index *index)
{
    return sum_levels(index, level_count(index)).entries;
}

static uint64_t section_count(const struct chunk_index *index)
{
    return section_of(end_position(index) - 1) + 1;
}

static uint64_t section_start(const struct chunk_index *index, uint64_t section)
{
    if (section == 0)
        return 0;
    uint64_t position = min_u64(section * PAGE_ENTRIES - FIRST_SECTION_LACKS, end_position(index));
    struct level level = level_at(index, level_of(position));
    uint64_t within = position - level.first, page = within % level.entries / PAGE_ENTRIES;
    return blocks_offset(index, level_of(position)) + within / level.entries * level.block_bytes +
           (page ? page_offset(index, page) : 0);
}

static const unsigned char header_parameters[] = {
    POSITION_BITS, DIRECT_ENTRIES, LEAST_BLOCK_ENTRIES, LEAST_SUPER_POINTERS, PAGE_BITS};

static void put_header(const struct chunk_index *index, struct buffer *to)
{
    struct statistics sums = sum_levels(index, level_count(index));
    size_t start = put_block_head(to, "EAHD", index->size_width > 0);
    put_field(to, 1, entry_bytes(index));
    buffer_append(to, header_parameters, sizeof header_parameters);
    const uint64_t fields[] = {sums.supers,
                               sums.super_bytes,
                               sums.blocks,
                               sums.block_bytes,
                               index->positions,
                               sums.entries,
                               index->address + HEADER_BYTES};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        put_field(to, ADDRESS_BYTES, fields[i]);
    put_checksum(to, start);
}

static size_t put_prefix(const struct chunk_index *index, const char signature[static 4],
                         struct buffer *to)
{
    size_t start = put_block_head(to, signature, index->size_width > 0);
    put_field(to, ADDRESS_BYTES, index->address);
    return start;
}

static void put_block_addresses(const struct chunk_index *index, unsigned number, struct buffer *to)
{
    struct level level = level_at(index, number);
    haddr_t first = index->address + blocks_offset(index, number);
    for (uint64_t block = 0; block < level.blocks; block++)
        put_field(to, ADDRESS_BYTES,
                  block < level.used ? first + block * level.block_bytes : HADDR_UNDEF);
}

static void put_index_block(const struct chunk_index *index, index_entry_list *entries,
                            struct buffer *to)
{
    size_t start = put_prefix(index, "EAIB", to);
    put_entries(to, index, 0, DIRECT_ENTRIES, entries);
    for (unsigned number = 0; number < DIRECT_LEVELS; number++)
        put_block_addresses(index, number, to);
    for (unsigned number = DIRECT_LEVELS; number < LEVELS; number++)
        put_field(to, ADDRESS_BYTES,
                  number < level_count(index) ? index->address + super_offset(index, number)
                                              : HADDR_UNDEF);
    put_checksum(to, start);
}

static void put_super_block(const struct chunk_index *index, unsigned number, struct buffer *to)
{
    struct level level = level_at(index, number);
    size_t start = put_prefix(index, "EASB", to);
    put_field(to, OFFSET_BYTES, level.first - DIRECT_ENTRIES);
    put_bitmap(to, level.bitmap_bytes, level.used * level.pages);
    put_block_addresses(index, number, to);
    put_checksum(to, start);
}

/* The data block or the page that starts at this position. Returns how many entries it has. */
static uint64_t put_data(const struct chunk_index *index, uint64_t position,
                         index_entry_list *entries, struct buffer *to)
{
    struct level level = level_at(index, level_of(position));
    size_t start = to->size;
    if ((position - level.first) % level.entries == 0) {
        put_prefix(index, "EADB", to);
        put_field(to, OFFSET_BYTES, position - DIRECT_ENTRIES);
        if (level.pages) {
            put_checksum(to, start);
            start = to->size;
        }
    }
    uint64_t count = min_u64(level.entries, PAGE_ENTRIES);
    put_entries(to, index, position, count, entries);
    put_checksum(to, start);
    return count;
}

static void encode(const struct chunk_index *index, uint64_t section, index_entry_list entries,
                   struct buffer *to)
{
    if (section == 0) {
        put_header(index, to);
        put_index_block(index, &entries, to);
        for (unsigned number = DIRECT_LEVELS; number < level_count(index); number++)
            put_super_block(index, number, to);
    }
    uint64_t position = section ? section * PAGE_ENTRIES - FIRST_SECTION_LACKS : DIRECT_ENTRIES;
    for (uint64_t end = end_position(index); position < end && section_of(position) == section;)
        position += put_data(index, position, &entries, to);
}

struct lister {
    const struct chunk_index *index;
    struct vfd_file *file;
    index_entry_list *entries;
};

static struct decoder open_block(const struct lister *lister, const char signature[static 4],
                                 haddr_t address, uint64_t size, struct buffer *room)
{
    struct decoder block = read_block(lister->file, address, size, room);
    take_block_head(&block, signature, lister->index->size_width > 0);
    decoder_require(&block, take_field(&block, ADDRESS_BYTES) == lister->index->address);
    return block;
}

static bool list_data_block(const struct lister *lister, const struct level *level, uint64_t number,
                            haddr_t address, struct bytes bitmap)
{
    AUTO_BUFFER struct buffer room = {0};
    uint64_t first = level->first + number * level->entries;
    struct decoder block = open_block(lister, "EADB", address,
                                      level->pages ? PREFIX_BYTES : level->block_bytes, &room);
    take_bytes(&block, OFFSET_BYTES);
    take_entries(&block, lister->index, first, level->pages ? 0 : level->entries, lister->entries);
    bool ok = decoder_is_done(&block);
    for (uint64_t page = 0; ok && page < level->pages; page++)
        ok = !bitmap_has(bitmap, number * level->pages + page) ||
             list_page(lister->index, lister->file, address + page_offset(lister->index, page),
                       first + page * PAGE_ENTRIES, PAGE_ENTRIES, lister->entries);
    return ok;
}

static bool list_level(const struct lister *lister, const struct level *level,
                       struct decoder *pointers)
{
    struct bytes bitmap = take_bytes(pointers, level->bitmap_bytes);
    for (uint64_t number = 0; number < level->blocks && !pointers->is_broken; number++) {
        haddr_t address = take_field(pointers, ADDRESS_BYTES);
        if (address != HADDR_UNDEF && number < level->used)
            decoder_require(pointers, list_data_block(lister, level, number, address, bitmap));
    }
    return !pointers->is_broken;
}

static bool list_super_block(const struct lister *lister, const struct level *level,
                             haddr_t address)
{
    AUTO_BUFFER struct buffer room = {0};
    if (address == HADDR_UNDEF)
        return true;
    struct decoder block = open_block(lister, "EASB", address, level->super_bytes, &room);
    take_bytes(&block, OFFSET_BYTES);
    return list_level(lister, level, &block);
}

static bool list(const struct chunk_index *index, struct vfd_file *file, index_entry_list *entries)
{
    const struct lister lister = {.index = index, .file = file, .entries = entries};
    AUTO_BUFFER struct buffer room = {0};
    struct decoder block = read_block(file, index->address, HEADER_BYTES, &room);
    take_block_head(&block, "EAHD", index->size_width > 0);
    if (take_field(&block, 1) != entry_bytes(index) || level_count(index) > LEVELS ||
        !bytes_equal(take_bytes(&block, sizeof header_parameters),
                     bytes_of(header_parameters, sizeof header_parameters)))
        return false;
    take_bytes(&block, STATISTICS_BYTES);
    haddr_t address = take_field(&block, ADDRESS_BYTES);
    if (address == HADDR_UNDEF)
        return true;

    block = open_block(&lister, "EAIB", address, index_block_bytes(index), &room);
    take_entries(&block, index, 0, DIRECT_ENTRIES, entries);
    bool ok = !block.is_broken;
    for (unsigned number = 0; ok && number < level_count(index); number++) {
        struct level level = level_at(index, number);
        ok = number < DIRECT_LEVELS
                 ? list_level(&lister, &level, &block)
                 : list_super_block(&lister, &level, take_field(&block, ADDRESS_BYTES));
    }
    return ok;
}

/* The layout message has the middle two in the other order. */
static const unsigned char parameters[] = {POSITION_BITS, DIRECT_ENTRIES, LEAST_SUPER_POINTERS,
                                           LEAST_BLOCK_ENTRIES, PAGE_BITS};

const struct index_class extensible_array_class = {.parameters = {parameters, sizeof parameters},
                                                   .section_count = section_count,
                                                   .section_of = section_of,
                                                   .section_start = section_start,
                                                   .encode = encode,
                                                   .list = list};

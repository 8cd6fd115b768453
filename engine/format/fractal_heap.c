/*
 * A heap is a table of blocks, whose rows double in size. The format lets each heap choose the
 * table's width, so all objects go into the first row, and HDF5 adds further rows if the heap
 * grows.
 */
#include "format/fractal_heap.h"

#include "format/fields.h"

#define LEAST_BLOCK_BYTES 512
#define USUAL_BLOCK_BYTES (8 * KIB)
#define LEAST_MAX_DIRECT_BYTES (64 * KIB)

enum {
    OFFSET_BITS = 32,
    OFFSET_BYTES = OFFSET_BITS / 8,
    LEAST_WIDTH = 4,
    MAX_USUAL_BLOCKS = 1024,
    BLOCKS_HAVE_CHECKSUMS = 2,

    HEADER_BYTES = 146,
    PREFIX_BYTES = 5 + ADDRESS_BYTES + OFFSET_BYTES + CHECKSUM_BYTES, /* of either kind of block */
};

struct heap {
    haddr_t address;
    uint64_t block_bytes, blocks, width, objects, used_bytes;
};

static uint64_t next_power_of_two(uint64_t least, uint64_t number)
{
    while (least < number)
        least *= 2;
    return least;
}

/* Where the next object goes, given where the last one ended. */
static uint64_t place(const struct heap *heap, uint64_t end, size_t size)
{
    uint64_t room = round_up(end, heap->block_bytes) - end;
    return size <= room ? end : end + room + PREFIX_BYTES;
}

static struct heap measure(const struct bytes *objects, size_t count, haddr_t address)
{
    struct heap heap = {.address = address, .objects = count};
    uint64_t longest = 0, end = 0;
    for (size_t i = 0; i < count; i++) {
        heap.used_bytes += objects[i].size;
        longest = max_u64(longest, objects[i].size);
    }
    uint64_t wanted = max_u64(min_u64(USUAL_BLOCK_BYTES, heap.used_bytes / LEAST_WIDTH),
                              heap.used_bytes / MAX_USUAL_BLOCKS);
    heap.block_bytes =
        next_power_of_two(LEAST_BLOCK_BYTES, max_u64(wanted, PREFIX_BYTES + longest));
    for (size_t i = 0; i < count; i++)
        end = place(&heap, end, objects[i].size) + objects[i].size;
    heap.blocks = divide_up(end, heap.block_bytes);
    heap.width = next_power_of_two(LEAST_WIDTH, heap.blocks);
    return heap;
}

static void put_header(const struct heap *heap, struct buffer *to)
{
    size_t start = to->size;
    uint64_t row_bytes = heap->width * heap->block_bytes, made = heap->blocks * heap->block_bytes;
    const uint64_t fields[][2] = {
        {1, 0}, /* the version */
        {2, FRACTAL_ID_BYTES},
        {2, 0}, /* no filters */
        {1, BLOCKS_HAVE_CHECKSUMS},
        {4, MAX_FRACTAL_OBJECT_BYTES},
        {8, 0}, /* with the next, no huge objects */
        {8, HADDR_UNDEF},
        {8, row_bytes - heap->width * PREFIX_BYTES - heap->used_bytes}, /* free */
        {8, HADDR_UNDEF},                                               /* and not to be used */
        {8, row_bytes},
        {8, made},
        {8, made}, /* where the next block goes */
        {8, heap->objects},
    };
    buffer_append(to, "FRHP", 4);
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        put_field(to, fields[i][0], fields[i][1]);
    put_zeros(to, (size_t)4 * 8); /* the sizes and counts of huge and tiny objects */
    put_field(to, 2, heap->width);
    put_field(to, 8, heap->block_bytes);
    put_field(to, 8, max_u64(LEAST_MAX_DIRECT_BYTES, row_bytes)); /* a table takes a row at least */
    put_field(to, 2, OFFSET_BITS);
    put_field(to, 2, 1); /* the rows that a root starts with */
    put_field(to, ADDRESS_BYTES, heap->address + HEADER_BYTES);
    put_field(to, 2, 1); /* and that it has */
    put_checksum(to, start);
}

static void put_prefix(const struct heap *heap, const char signature[static 5], uint64_t offset,
                       struct buffer *to)
{
    buffer_append(to, signature, 5);
    put_field(to, ADDRESS_BYTES, heap->address);
    put_field(to, OFFSET_BYTES, offset);
}

static void put_table(const struct heap *heap, struct buffer *to)
{
    size_t start = to->size;
    haddr_t first = heap->address + HEADER_BYTES + PREFIX_BYTES + heap->width * ADDRESS_BYTES;
    put_prefix(heap, "FHIB", 0, to);
    for (uint64_t block = 0; block < heap->width; block++)
        put_field(to, ADDRESS_BYTES,
                  block < heap->blocks ? first + block * heap->block_bytes : HADDR_UNDEF);
    put_checksum(to, start);
}

void fractal_heap_put(const struct bytes *objects, size_t count, haddr_t address, struct buffer *to,
                      struct buffer *ids)
{
    struct heap heap = measure(objects, count, address);
    put_header(&heap, to);
    put_table(&heap, to);
    size_t start = to->size;
    for (uint64_t block = 0; block < heap.blocks; block++) {
        put_prefix(&heap, "FHDB", block * heap.block_bytes, to);
        put_zeros(to, heap.block_bytes - PREFIX_BYTES + CHECKSUM_BYTES);
    }
    for (uint64_t i = 0, offset = 0; i < count; offset += objects[i++].size) {
        offset = place(&heap, offset, objects[i].size);
        memcpy(to->data + start + offset, objects[i].data, objects[i].size);
        put_field(ids, 1, 0); /* it is in a block */
        put_field(ids, OFFSET_BYTES, offset);
        put_field(ids, 2, objects[i].size);
    }
    /* This checksum covers its own place, as zeros. */
    for (unsigned char *block = to->data + start; block < to->data + to->size;
         block += heap.block_bytes)
        store_field(block + PREFIX_BYTES - CHECKSUM_BYTES, CHECKSUM_BYTES,
                    metadata_checksum(bytes_of(block, heap.block_bytes)));
}

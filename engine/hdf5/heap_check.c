#include "hdf5/heap_check.h"

#include <string.h>

#include "util/arith.h"

/* From the HDF5 file format specification, III.D and III.E. */
enum {
    SIZE_AT = 8, /* in either kind of heap, and in an object of a global one */
    GLOBAL_LEAST_BYTES = 4096,
    GLOBAL_HEADER_BYTES = 16, /* of the heap, and of each object in it */
    GLOBAL_ALIGNMENT = 8,
    LOCAL_END_OF_LIST = 1,
};

/* Its objects lie end to end, so each must move the walk forward and end within the heap. */
static bool global_heap_fails(const struct heap_file *file, haddr_t address, struct bytes start)
{
    uint64_t size = little_endian(start.data + SIZE_AT, file->length_bytes);
    if (saturating_add(address, size) > file->end)
        return false; /* HDF5 refuses that itself */
    for (uint64_t at = GLOBAL_HEADER_BYTES, step; at + GLOBAL_HEADER_BYTES <= size; at += step) {
        unsigned char object[GLOBAL_HEADER_BYTES];
        if (!file->read(file->file, object, sizeof object, address + at))
            return true;
        bool is_free_space = little_endian(object, 2) == 0;
        uint64_t length = little_endian(object + SIZE_AT, file->length_bytes);
        step = is_free_space ? length : GLOBAL_HEADER_BYTES + round_up(length, GLOBAL_ALIGNMENT);
        if (length > size || step == 0 || step > size - at)
            return true;
    }
    return false;
}

/*
 * Its header has the size of its data, the offset there of the first free block, and the data's
 * address. A free block has the offset of the next, and its own size. That list goes round in a
 * circle if it has more blocks than would fit.
 */
static bool local_heap_fails(const struct heap_file *file, struct bytes start)
{
    size_t width = file->length_bytes, address_width = min_u64(file->address_bytes, 8);
    if (start.size < SIZE_AT + 2 * width + address_width)
        return false;
    const unsigned char *fields = start.data + SIZE_AT;
    uint64_t size = little_endian(fields, width), at = little_endian(fields + width, width);
    haddr_t data = saturating_add(file->base, little_endian(fields + 2 * width, address_width));
    if (saturating_add(data, size) > file->end)
        return false; /* HDF5 refuses that itself, as it does a block outside the data */
    for (uint64_t blocks = 1; at != LOCAL_END_OF_LIST && at < size; blocks++) {
        unsigned char next[8];
        if (blocks > size / (2 * width) || !file->read(file->file, next, width, data + at))
            return true;
        at = little_endian(next, width);
        if (at == 0) /* which HDF5 refuses in any but the first place */
            break;
    }
    return false;
}

static bool starts_with(struct bytes start, const char signature[static 5])
{
    return start.size >= 5 && memcmp(start.data, signature, 5) == 0;
}

bool heap_check_fails(const struct heap_file *file, H5FD_mem_t kind, haddr_t address,
                      struct bytes start)
{
    if (file->length_bytes == 0 || file->length_bytes > 8) /* HDF5 decodes no other lengths */
        return false;
    if (kind == H5FD_MEM_LHEAP)
        return starts_with(start, "HEAP\0") && local_heap_fails(file, start);
    /* HDF5 asks for a global heap as if it were values, and at first for its least size. */
    return (kind == H5FD_MEM_DRAW || kind == H5FD_MEM_GHEAP) && start.size == GLOBAL_LEAST_BYTES &&
           starts_with(start, "GCOL\1") && global_heap_fails(file, address, start);
}

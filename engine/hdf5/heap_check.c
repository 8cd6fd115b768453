#include "hdf5/heap_check.h"

#include <string.h>

#include "util/arith.h"

/* From the HDF5 file format specification, III.D and III.E. */
enum {
    GLOBAL_LEAST_BYTES = 4096,
    GLOBAL_HEADER_BYTES = 16, /* of the heap, and of each object in it */
    LOCAL_HEADER_BYTES = 32,
    LOCAL_FREE_BLOCK_BYTES = 16, /* at least */
    LOCAL_END_OF_LIST = 1,
};

/* Its objects lie end to end. Lengths take 4 or 8 bytes, so only the low 4 are looked at. */
static bool global_heap_is_unsafe(const struct heap_file *file, haddr_t address, struct bytes start)
{
    uint64_t size = little_endian(start.data + 8, 8);
    if (size > min_u64(UINT32_MAX, file->end - address))
        return false;
    for (uint64_t at = GLOBAL_HEADER_BYTES, step; at + GLOBAL_HEADER_BYTES <= size; at += step) {
        unsigned char object[GLOBAL_HEADER_BYTES];
        if (!file->read(file->file, object, sizeof object, address + at))
            return true;
        bool is_free_space = little_endian(object, 2) == 0;
        step = little_endian(object + 8, 4);
        step = is_free_space ? step : GLOBAL_HEADER_BYTES + round_up(step, 8);
        if (step == 0 || step > size - at)
            return true;
    }
    return false;
}

/* Its free blocks form a list, which goes round in a circle if it has more than would fit. */
static bool local_heap_is_unsafe(const struct heap_file *file, struct bytes start)
{
    uint64_t size = little_endian(start.data + 8, 8), at = little_endian(start.data + 16, 8);
    haddr_t data = saturating_add(file->base, little_endian(start.data + 24, 8));
    if (saturating_add(data, size) > file->end)
        return false;
    for (uint64_t left = size / LOCAL_FREE_BLOCK_BYTES;
         at && at != LOCAL_END_OF_LIST && saturating_add(at, LOCAL_FREE_BLOCK_BYTES) <= size;) {
        unsigned char next[8];
        if (left-- == 0 || !file->read(file->file, next, sizeof next, data + at))
            return true;
        at = little_endian(next, sizeof next);
    }
    return false;
}

bool heap_is_unsafe(const struct heap_file *file, H5FD_mem_t kind, haddr_t address,
                    struct bytes start)
{
    if (kind == H5FD_MEM_LHEAP)
        return start.size >= LOCAL_HEADER_BYTES && memcmp(start.data, "HEAP\0\0\0\0", 8) == 0 &&
               local_heap_is_unsafe(file, start);
    /* HDF5 asks for a global heap as if it were values, and at first for its least size. */
    return (kind == H5FD_MEM_DRAW || kind == H5FD_MEM_GHEAP) && start.size == GLOBAL_LEAST_BYTES &&
           memcmp(start.data, "GCOL\1", 5) == 0 && global_heap_is_unsafe(file, address, start);
}

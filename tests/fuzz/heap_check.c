/*
 * The input is a file. Each heap in it is read as HDF5 would ask for it, and if the driver lets it
 * pass, a walk that trusts the heap as HDF5 does must come to an end.
 */
#include "hdf5/file_signature.h"
#include "input_as_file.h"

enum {
    LOCAL_READ_BYTES = 512,
    GLOBAL_READ_BYTES = 4096,
};

struct image {
    struct bytes bytes;
    struct file_signature signature;
};

/* Zeros lie beyond the end. */
static uint64_t number_at(const struct image *image, uint64_t offset, size_t width)
{
    if (offset >= image->bytes.size)
        return 0;
    width = min_u64(min_u64(width, 8), image->bytes.size - offset);
    return little_endian(image->bytes.data + offset, width);
}

static void walk_local_heap(const struct image *image, size_t heap)
{
    size_t width = image->signature.length_bytes;
    uint64_t size = number_at(image, heap + 8, width);
    uint64_t block = number_at(image, heap + 8 + width, width);
    uint64_t data = number_at(image, heap + 8 + 2 * width, image->signature.address_bytes);
    if (saturating_add(data, size) > image->bytes.size)
        return;
    for (uint64_t steps = 0; block != 1 && block < size && (block || !steps); steps++) {
        assert(steps < size);
        block = number_at(image, data + block, width);
    }
}

static void walk_global_heap(const struct image *image, size_t heap)
{
    size_t width = image->signature.length_bytes;
    uint64_t size = number_at(image, heap + 8, width);
    if (saturating_add(heap, size) > image->bytes.size)
        return;
    for (uint64_t object = 16, next; object + 16 <= size; object = next) {
        uint64_t length = number_at(image, heap + object + 8, width);
        bool is_free_space = number_at(image, heap + object, 2) == 0;
        next = object + (is_free_space ? length : 16 + (length + 7) / 8 * 8);
        assert(length <= size && next > object && next <= size);
    }
}

static bool passes(const struct fuzz_file *file, H5FD_mem_t kind, size_t heap, size_t size)
{
    unsigned char start[GLOBAL_READ_BYTES];
    return H5FDread(file->driver, kind, H5P_DEFAULT, heap, size, start) >= 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct superblock superblock = {0};
    if (size < sizeof superblock.start)
        return 0;
    memcpy(superblock.start, data, sizeof superblock.start);
    struct image image = {.bytes = {.data = data, .size = size},
                          .signature = file_signature_of(&superblock)};
    /* HDF5 opens no file with numbers of other widths. */
    bool is_walked = image.signature.length_bytes >= 2 && image.signature.length_bytes <= 8 &&
                     image.signature.address_bytes >= 2;

    AUTO_FUZZ_FILE struct fuzz_file file = fuzz_file_open(data, size);
    H5FDset_eoa(file.driver, H5FD_MEM_DEFAULT, size + GLOBAL_READ_BYTES);
    for (size_t heap = fuzz_find(data, size, "HEAP\0", 0); heap < size;
         heap = fuzz_find(data, size, "HEAP\0", heap + 1)) {
        if (passes(&file, H5FD_MEM_LHEAP, heap, LOCAL_READ_BYTES) && is_walked)
            walk_local_heap(&image, heap);
    }
    for (size_t heap = fuzz_find(data, size, "GCOL\1", 0); heap < size;
         heap = fuzz_find(data, size, "GCOL\1", heap + 1)) {
        if (passes(&file, H5FD_MEM_DRAW, heap, GLOBAL_READ_BYTES) && is_walked)
            walk_global_heap(&image, heap);
    }
    return 0;
}

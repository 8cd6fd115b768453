/* The input starts with an object header. Its key must hold all of it but the values' address. */
#include "hdf5/object_header.h"

#include "input_as_file.h"

static struct object_header parse(const uint8_t *data, size_t size)
{
    AUTO_FUZZ_FILE struct fuzz_file file = fuzz_file_open(data, size);
    struct object_header header;
    object_header_read(file.raw, 0, &header);
    return header;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct object_header header = parse(data, size);
    assert(header.values == HADDR_UNDEF || header.chunk_btree == HADDR_UNDEF);
    assert(header.cache_key_size <= min_u64(size, MAX_HEADER_BYTES));
    if (!header.cache_key_size)
        return 0;

    /* The input's last two bytes choose a byte of the header to change. */
    AUTO_FREE uint8_t *changed = memcpy(xmalloc(size), data, size);
    changed[little_endian(data + size - 2, 2) % header.cache_key_size]++;
    struct object_header other = parse(changed, size);
    if (other.cache_key_size == header.cache_key_size &&
        memcmp(other.cache_key, header.cache_key, header.cache_key_size) == 0) {
        assert(other.values != header.values || other.chunk_btree != header.chunk_btree);
        assert(other.values_size == header.values_size);
    }
    return 0;
}

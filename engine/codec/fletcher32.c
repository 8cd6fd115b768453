/* HDF5's checksum filter: the chunk, and then a Fletcher-32 sum of its big-endian 16-bit words. */
#include <hdf5.h>

#include "codec/filter_class.h"
#include "util/arith.h"

enum {
    SUM_BYTES = 4,
    RUN_BYTES = 1 << 20, /* after which 64-bit sums are still far from overflowing */
};

/* Modulo 65535, but only 0 gives 0. */
static uint64_t fold(uint64_t sum)
{
    while (sum >> 16)
        sum = (sum & 0xffff) + (sum >> 16);
    return sum;
}

static uint32_t fletcher32(struct bytes bytes)
{
    uint64_t low = 0, high = 0;
    size_t at = 0;
    while (at + 2 <= bytes.size) {
        for (size_t end = min_u64(bytes.size, at + RUN_BYTES); at + 2 <= end; at += 2) {
            low += big_endian(bytes.data + at, 2);
            high += low;
        }
        low = fold(low);
        high = fold(high);
    }
    if (at < bytes.size) {
        low += (uint64_t)bytes.data[at] << 8;
        high += low;
    }
    return (uint32_t)(fold(high) << 16 | fold(low));
}

static size_t encode(struct filter_call *call, struct bytes from, unsigned char *to, size_t room)
{
    (void)call;
    if (from.size + SUM_BYTES > room)
        return 0;
    uint32_t sum = htole32(fletcher32(from));
    memcpy(to, from.data, from.size);
    memcpy(to + from.size, &sum, SUM_BYTES);
    return from.size + SUM_BYTES;
}

static size_t decode(struct filter_call *call, struct bytes from, unsigned char *to, size_t room)
{
    (void)call;
    if (from.size < SUM_BYTES || from.size - SUM_BYTES > room)
        return 0;
    from.size -= SUM_BYTES;
    uint32_t sum = fletcher32(from);
    uint32_t old_sum = (sum & 0x00ff00ff) << 8 | (sum >> 8 & 0x00ff00ff); /* of HDF5 before 1.6.3 */
    uint64_t stored = little_endian(from.data + from.size, SUM_BYTES);
    if (stored != sum && stored != old_sum)
        return 0;
    memcpy(to, from.data, from.size);
    return from.size;
}

const struct filter_class fletcher32_filter = {
    .id = H5Z_FILTER_FLETCHER32, .decode = decode, .encode = encode};

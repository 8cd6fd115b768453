/* The LZ4 filter: framed blocks of liblz4. One that has its decoded size is stored as it is. */
#include <limits.h>
#include <lz4.h>

#include "codec/blocks.h"
#include "codec/filter_class.h"

#define BLOCK_BYTES (UINT64_C(1) << 30)

size_t lz4_encode_block(struct bytes from, unsigned char *to, size_t room)
{
    return (size_t)LZ4_compress_default((const char *)from.data, (char *)to, (int)from.size,
                                        (int)min_u64(room, INT_MAX));
}

size_t lz4_decode_block(struct bytes from, unsigned char *to, size_t room)
{
    int size = LZ4_decompress_safe((const char *)from.data, (char *)to,
                                   (int)min_u64(from.size, INT_MAX), (int)min_u64(room, INT_MAX));
    return size < 0 ? 0 : (size_t)size;
}

static size_t encode(struct filter_call *call, struct bytes from, unsigned char *to, size_t room)
{
    (void)call;
    size_t size = FRAME_HEAD_BYTES;
    for (size_t done = 0; done < from.size; done += BLOCK_BYTES) {
        struct bytes block = bytes_of(from.data + done, min_u64(BLOCK_BYTES, from.size - done));
        size += BLOCK_HEAD_BYTES;
        if (size >= room)
            return 0;
        size_t stored = lz4_encode_block(block, to + size, min_u64(room - size, block.size - 1));
        if (!stored && block.size > room - size)
            return 0;
        if (!stored)
            memcpy(to + size, block.data, stored = block.size);
        store_big_endian(to + size - BLOCK_HEAD_BYTES, BLOCK_HEAD_BYTES, stored);
        size += stored;
    }
    frame_write(to,
                (struct frame){.size = from.size, .block_size = min_u64(BLOCK_BYTES, from.size)});
    return size;
}

static size_t decode(struct filter_call *call, struct bytes from, unsigned char *to, size_t room)
{
    (void)call;
    struct frame frame;
    if (!frame_take(&from, &frame) || frame.size > room || !frame.block_size)
        return 0;
    for (size_t done = 0; done < frame.size; done += frame.block_size) {
        size_t size = min_u64(frame.block_size, frame.size - done);
        struct bytes block;
        if (!block_take(&from, &block))
            return 0;
        if (block.size == size)
            memcpy(to + done, block.data, size);
        else if (lz4_decode_block(block, to + done, size) != size)
            return 0;
    }
    return frame.size;
}

const struct filter_class lz4_filter = {
    .id = FILTER_LZ4, .name = "lz4", .compresses = true, .decode = decode, .encode = encode};

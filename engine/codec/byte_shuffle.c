/* HDF5's shuffle filter. */
#include "codec/byte_shuffle.h"

#include <hdf5.h>

#include "codec/filter_class.h"
#include "util/arith.h"

#ifdef __SSE2__
#include <emmintrin.h>

enum {
    LANES = 16,
    LANE_BITS = 4,
    MAX_SIZE = 8
};

/*
 * Sixteen elements fill `size` registers, where a byte's position has the bits (element, byte).
 * Interleaving the two halves rotates those bits left by one. Four times makes it (byte, element),
 * and log2(size) times brings it back.
 */
static inline __attribute__((always_inline)) size_t
transpose(unsigned char *to, const unsigned char *from, size_t count, size_t size, bool to_planes)
{
    int turns = to_planes ? LANE_BITS : __builtin_ctzl(size);
    size_t done = 0;
    for (; done + LANES <= count; done += LANES) {
        __m128i now[MAX_SIZE], next[MAX_SIZE];
#pragma GCC unroll 8
        for (size_t i = 0; i < size; i++)
            now[i] = _mm_loadu_si128(
                (const __m128i *)(from + (to_planes ? done * size + i * LANES : i * count + done)));
#pragma GCC unroll 4
        for (int turn = 0; turn < turns; turn++) {
#pragma GCC unroll 4
            for (size_t i = 0; i < size / 2; i++) {
                next[2 * i] = _mm_unpacklo_epi8(now[i], now[i + size / 2]);
                next[2 * i + 1] = _mm_unpackhi_epi8(now[i], now[i + size / 2]);
            }
#pragma GCC unroll 8
            for (size_t i = 0; i < size; i++)
                now[i] = next[i];
        }
#pragma GCC unroll 8
        for (size_t i = 0; i < size; i++)
            _mm_storeu_si128(
                (__m128i *)(to + (to_planes ? i * count + done : done * size + i * LANES)), now[i]);
    }
    return done;
}
#else
#define transpose(to, from, count, size, to_planes) ((size_t)0)
#endif

static inline __attribute__((always_inline)) void
rearrange(unsigned char *to, const unsigned char *from, size_t count, size_t size, bool to_planes)
{
    size_t done = 0;
    if (size == 1)
        memcpy(to, from, done = count);
    else if (size == 2)
        done = transpose(to, from, count, 2, to_planes);
    else if (size == 4)
        done = transpose(to, from, count, 4, to_planes);
    else if (size == 8)
        done = transpose(to, from, count, 8, to_planes);

    /* The rest, a cache line of each plane at a time. */
    for (size_t end; done < count; done = end) {
        end = min_u64(count, done + 64);
        for (size_t byte = 0; byte < size; byte++) {
            for (size_t i = done; i < end; i++) {
                if (to_planes)
                    to[byte * count + i] = from[i * size + byte];
                else
                    to[i * size + byte] = from[byte * count + i];
            }
        }
    }
}

void byte_shuffle(unsigned char *to, const unsigned char *from, size_t count, size_t size)
{
    rearrange(to, from, count, size, true);
}

void byte_unshuffle(unsigned char *to, const unsigned char *from, size_t count, size_t size)
{
    rearrange(to, from, count, size, false);
}

/* Bytes after the last whole element, as a checksum may leave them, stay where they are. */
static size_t run(struct filter_call *call, struct bytes from, unsigned char *to, size_t room,
                  bool to_planes)
{
    if (from.size > room)
        return 0;
    size_t size = call->step->element_size, count = from.size / size;
    call->plane_size = max_u64(1, count);
    (to_planes ? byte_shuffle : byte_unshuffle)(to, from.data, count, size);
    memcpy(to + count * size, from.data + count * size, from.size % size);
    return from.size;
}

static size_t encode(struct filter_call *call, struct bytes from, unsigned char *to, size_t room)
{
    return run(call, from, to, room, true);
}

static size_t decode(struct filter_call *call, struct bytes from, unsigned char *to, size_t room)
{
    return run(call, from, to, room, false);
}

/* HDF5 declares the type's size in a new dataset, so chunks under another cannot be copied. */
static bool parameters(const struct filter *filter, struct pipeline_step *step)
{
    return filter_value(filter, 0, 0) == step->element_size;
}

static size_t declare(const struct pipeline_step *step, size_t chunk_bytes, unsigned *values)
{
    (void)chunk_bytes;
    values[0] = step->element_size;
    return 1;
}

const struct filter_class byte_shuffle_filter = {.id = H5Z_FILTER_SHUFFLE,
                                                 .decode = decode,
                                                 .encode = encode,
                                                 .parameters = parameters,
                                                 .declare = declare};

#include "hdf5/checksum.h"

#include <xxhash.h>

#include "hdf5/packed_values.h"
#include "util/arith.h"

#ifdef __x86_64__
#include <immintrin.h>

typedef uint64_t four_words __attribute__((vector_size(32)));

static inline __attribute__((target("avx2"))) four_words load_four(const unsigned char *at,
                                                                   size_t size)
{
    if (size == 8)
        return (four_words)_mm256_loadu_si256((const __m256i *)at);
    if (size == 4)
        return (four_words)_mm256_cvtepu32_epi64(_mm_loadu_si128((const __m128i *)at));
    if (size == 2)
        return (four_words)_mm256_cvtepu16_epi64(_mm_cvtsi64_si128((int64_t)little_endian(at, 8)));
    return (four_words)_mm256_cvtepu8_epi64(_mm_cvtsi64_si128((int64_t)little_endian(at, 4)));
}

/* As checksum_word, on four elements at a time. */
static inline __attribute__((target("avx2"))) uint64_t
sum_fours_of_size(const unsigned char *at, uint64_t fours, size_t size, uint64_t position)
{
    four_words sums = {0}, steps = ((four_words){1, 2, 3, 4} + position) * CHECKSUM_STEP;
    for (; fours--; at += 4 * size, steps += 4 * CHECKSUM_STEP) {
        four_words x = load_four(at, size) + steps;
        x = (x ^ (x >> 32)) * CHECKSUM_MULTIPLIER;
        sums += x ^ (x >> 32);
    }
    return sums[0] + sums[1] + sums[2] + sums[3];
}

/* AVX2 code is never inlined into plain code, so the size is made a constant again here. */
static __attribute__((target("avx2"))) uint64_t sum_fours(const unsigned char *at, uint64_t fours,
                                                          size_t size, uint64_t position)
{
    switch (size) {
    case 1:
        return sum_fours_of_size(at, fours, 1, position);
    case 2:
        return sum_fours_of_size(at, fours, 2, position);
    case 4:
        return sum_fours_of_size(at, fours, 4, position);
    default:
        return sum_fours_of_size(at, fours, 8, position);
    }
}
#endif

static inline uint64_t sum_small(const unsigned char *at, uint64_t count, size_t size,
                                 uint64_t position)
{
    uint64_t sum = 0, done = 0;
#ifdef __x86_64__
    if (count >= 4 && __builtin_cpu_supports("avx2")) {
        sum = sum_fours(at, count / 4, size, position);
        done = count - count % 4;
    }
#endif
    for (; done < count; done++)
        sum += checksum_word(little_endian(at + done * size, size), position + done);
    return sum;
}

/* Constant sizes let the compiler read each element in one load. */
uint64_t checksum_run(const unsigned char *at, uint64_t count, size_t size, uint64_t position)
{
    switch (size) {
    case 1:
        return sum_small(at, count, 1, position);
    case 2:
        return sum_small(at, count, 2, position);
    case 4:
        return sum_small(at, count, 4, position);
    case 8:
        return sum_small(at, count, 8, position);
    default:
        break;
    }
    uint64_t sum = 0;
    for (uint64_t i = 0; i < count; i++)
        sum += checksum_word(XXH3_64bits(at + i * size, size), position + i);
    return sum;
}

static void coordinates_of(const struct box *box, uint64_t index, hsize_t *at)
{
    for (int axis = box->rank - 1; axis >= 0; axis--) {
        at[axis] = box->start[axis] + index % box->count[axis];
        index /= box->count[axis];
    }
}

uint64_t checksum_fixed(const hsize_t *dims, const struct box *box, const void *values,
                        size_t element_size)
{
    struct box whole;
    box_set(&whole, box->rank, NULL, dims);
    uint64_t run = box_run_length(box, &whole), count = box_volume(box), sum = 0;
    for (uint64_t done = 0; done < count; done += run) {
        hsize_t at[MAX_RANK];
        coordinates_of(box, done, at);
        sum += checksum_run((const unsigned char *)values + done * element_size, run, element_size,
                            box_index(&whole, at));
    }
    return sum;
}

uint64_t checksum_packed(struct bytes element, uint64_t position)
{
    return checksum_word(XXH3_64bits(element.data, element.size), position);
}

uint64_t checksum_variable(const hsize_t *dims, const struct box *box, hid_t type,
                           struct bytes packed)
{
    struct box whole;
    box_set(&whole, box->rank, NULL, dims);
    uint64_t count = box_volume(box), sum = 0;
    AUTO_FREE size_t *sizes = packed_element_sizes(type, count, packed);
    for (uint64_t i = 0; i < count; packed.data += sizes[i++]) {
        hsize_t at[MAX_RANK];
        coordinates_of(box, i, at);
        sum += checksum_packed((struct bytes){.data = packed.data, .size = sizes[i]},
                               box_index(&whole, at));
    }
    return sum;
}

uint64_t checksum_stored(const hsize_t *dims, const struct box *chunk, uint32_t mask,
                         struct bytes stored)
{
    struct box whole;
    box_set(&whole, chunk->rank, NULL, dims);
    return checksum_word(XXH3_64bits_withSeed(stored.data, stored.size, mask),
                         box_index(&whole, chunk->start));
}

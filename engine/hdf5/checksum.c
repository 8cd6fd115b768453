#include "hdf5/checksum.h"

#include <xxhash.h>

#include "hdf5/packed_values.h"
#include "util/arith.h"

#define ALWAYS_INLINE inline __attribute__((always_inline))

/* Elements that follow each other in memory, and whose positions lie `stride` apart. */
struct series {
    const unsigned char *at;
    uint64_t count, position, stride;
};

#ifdef __x86_64__
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2")))
#define AVX512 __attribute__((target("avx512f,avx512dq")))

typedef uint64_t four_words __attribute__((vector_size(32)));
typedef uint64_t eight_words __attribute__((vector_size(64)));

static ALWAYS_INLINE AVX2 four_words load_four(const unsigned char *at, size_t size)
{
    if (size == 8)
        return (four_words)_mm256_loadu_si256((const __m256i *)at);
    if (size == 4)
        return (four_words)_mm256_cvtepu32_epi64(_mm_loadu_si128((const __m128i *)at));
    if (size == 2)
        return (four_words)_mm256_cvtepu16_epi64(_mm_cvtsi64_si128((int64_t)little_endian(at, 8)));
    return (four_words)_mm256_cvtepu8_epi64(_mm_cvtsi64_si128((int64_t)little_endian(at, 4)));
}

static ALWAYS_INLINE AVX512 eight_words load_eight(const unsigned char *at, size_t size)
{
    if (size == 8)
        return (eight_words)_mm512_loadu_si512(at);
    if (size == 4)
        return (eight_words)_mm512_cvtepu32_epi64(_mm256_loadu_si256((const __m256i *)at));
    if (size == 2)
        return (eight_words)_mm512_cvtepu16_epi64(_mm_loadu_si128((const __m128i *)at));
    return (eight_words)_mm512_cvtepu8_epi64(_mm_cvtsi64_si128((int64_t)little_endian(at, 8)));
}

/*
 * Defines a function that does as checksum_word on as many elements at a time as `words` holds, and
 * leaves the rest in the series. It is never inlined into plain code, so it makes the size a
 * constant.
 */
#define DEFINE_SUM(name, target, words, load)                                                      \
    static ALWAYS_INLINE target uint64_t name##_of_size(struct series *series, size_t size)        \
    {                                                                                              \
        const size_t lanes = sizeof(words) / sizeof(uint64_t);                                     \
        uint64_t done = 0, sum = 0, step = lanes * series->stride * CHECKSUM_STEP;                 \
        words sums = {0}, steps = {0};                                                             \
        for (size_t lane = 0; lane < lanes; lane++)                                                \
            steps[lane] = (series->position + lane * series->stride + 1) * CHECKSUM_STEP;          \
        for (; done + lanes <= series->count; done += lanes, steps += step) {                      \
            words x = load(series->at + done * size, size) + steps;                                \
            x = (x ^ (x >> 32)) * CHECKSUM_MULTIPLIER;                                             \
            sums += x ^ (x >> 32);                                                                 \
        }                                                                                          \
        for (size_t lane = 0; lane < lanes; lane++)                                                \
            sum += sums[lane];                                                                     \
        series->at += done * size;                                                                 \
        series->count -= done;                                                                     \
        series->position += done * series->stride;                                                 \
        return sum;                                                                                \
    }                                                                                              \
    static target uint64_t name(struct series *series, size_t size)                                \
    {                                                                                              \
        return size == 1   ? name##_of_size(series, 1)                                             \
               : size == 2 ? name##_of_size(series, 2)                                             \
               : size == 4 ? name##_of_size(series, 4)                                             \
                           : name##_of_size(series, 8);                                            \
    }

DEFINE_SUM(sum_fours, AVX2, four_words, load_four)
DEFINE_SUM(sum_eights, AVX512, eight_words, load_eight)
#endif

static ALWAYS_INLINE uint64_t sum_words(struct series series, size_t size)
{
    uint64_t sum = 0;
#ifdef __x86_64__
    if (series.count >= 64 && __builtin_cpu_supports("avx512dq"))
        sum = sum_eights(&series, size);
    else if (series.count >= 16 && __builtin_cpu_supports("avx2"))
        sum = sum_fours(&series, size);
#endif
    for (uint64_t i = 0; i < series.count; i++)
        sum += checksum_word(little_endian(series.at + i * size, size),
                             series.position + i * series.stride);
    return sum;
}

/* Constant sizes let the compiler read each element in one load. */
static uint64_t sum_series(struct series series, size_t size)
{
    switch (size) {
    case 1:
        return sum_words(series, 1);
    case 2:
        return sum_words(series, 2);
    case 4:
        return sum_words(series, 4);
    case 8:
        return sum_words(series, 8);
    default:
        break;
    }
    uint64_t sum = 0;
    for (uint64_t i = 0; i < series.count; i++)
        sum += checksum_packed(bytes_of(series.at + i * size, size),
                               series.position + i * series.stride);
    return sum;
}

uint64_t checksum_run(const unsigned char *at, uint64_t count, size_t size, uint64_t position)
{
    return sum_series((struct series){.at = at, .count = count, .position = position, .stride = 1},
                      size);
}

/* `fills` has the fill value several times over. Most stretches of that length are equal to it. */
static uint64_t sum_unlike(struct series series, size_t size, struct bytes fills)
{
    uint64_t sum = 0, most = fills.size / size;
    for (uint64_t left = series.count; left; left -= series.count) {
        series.count = min_u64(left, most);
        struct series of_fills = series;
        of_fills.at = fills.data;
        if (memcmp(series.at, fills.data, series.count * size) != 0)
            sum += sum_series(series, size) - sum_series(of_fills, size);
        series.at += series.count * size;
        series.position += series.count * series.stride;
    }
    return sum;
}

/* Runs that are too short to be worth a call each. */
static ALWAYS_INLINE uint64_t sum_short_runs_of(const struct box_rows *rows,
                                                const unsigned char *at, size_t size)
{
    uint64_t sum = 0;
    for (uint64_t run = 0; run < rows->count; run++) {
        for (uint64_t i = 0; i < rows->length; i++, at += size)
            sum += checksum_word(little_endian(at, size), rows->position + run * rows->stride + i);
    }
    return sum;
}

static uint64_t sum_row(const struct box_rows *rows, const unsigned char *values, size_t size,
                        struct bytes fills)
{
    bool is_column = rows->length == 1;
    if (!is_column && !fills.size && rows->length < 16 && (size == 4 || size == 8))
        return size == 4 ? sum_short_runs_of(rows, values, 4) : sum_short_runs_of(rows, values, 8);
    struct series series = {.count = is_column ? rows->count : rows->length,
                            .stride = is_column ? rows->stride : 1};
    uint64_t sum = 0;
    for (uint64_t run = 0; run < (is_column ? 1 : rows->count); run++) {
        series.at = values + run * series.count * size;
        series.position = rows->position + run * rows->stride;
        sum += fills.size ? sum_unlike(series, size, fills) : sum_series(series, size);
    }
    return sum;
}

static uint64_t sum_box(const hsize_t *dims, const struct box *box, const unsigned char *values,
                        size_t size, struct bytes fills)
{
    if (box_volume(box) == 0)
        return 0;
    struct box whole;
    struct box_rows rows;
    uint64_t sum = 0;
    box_set(&whole, box->rank, NULL, dims);
    box_rows_start(&rows, box, &whole);
    do {
        sum += sum_row(&rows, values, size, fills);
        values += rows.count * rows.length * size;
    } while (box_rows_next(&rows));
    return sum;
}

uint64_t checksum_fixed(const hsize_t *dims, const struct box *box, const void *values,
                        size_t element_size)
{
    return sum_box(dims, box, values, element_size, (struct bytes){0});
}

uint64_t checksum_sparse(const hsize_t *dims, const struct box *box, const void *values,
                         struct bytes fill)
{
    AUTO_BUFFER struct buffer fills = {0};
    while (fills.size < 2 * KIB)
        buffer_append(&fills, fill.data, fill.size);
    return sum_box(dims, box, values, fill.size, buffer_bytes(&fills));
}

uint64_t checksum_packed(struct bytes element, uint64_t position)
{
    return checksum_word(XXH3_64bits(element.data, element.size), position);
}

uint64_t checksum_variable(const hsize_t *dims, const struct box *box,
                           const struct element_layout *layout, struct bytes packed)
{
    if (box_volume(box) == 0)
        return 0;
    struct box whole;
    struct box_rows rows;
    uint64_t sum = 0;
    box_set(&whole, box->rank, NULL, dims);
    box_rows_start(&rows, box, &whole);
    do {
        for (uint64_t run = 0; run < rows.count; run++) {
            for (uint64_t i = 0; i < rows.length; i++)
                sum += checksum_packed(packed_take_element(layout, &packed),
                                       rows.position + run * rows.stride + i);
        }
    } while (box_rows_next(&rows));
    return sum;
}

uint64_t checksum_values(const hsize_t *dims, const struct box *box, struct bytes type,
                         struct bytes packed)
{
    AUTO_LAYOUT struct element_layout *layout = element_layout_decode(type);
    return layout->slots.count ? checksum_variable(dims, box, layout, packed)
                               : checksum_fixed(dims, box, packed.data, layout->size);
}

uint64_t checksum_stored(const hsize_t *dims, const struct box *chunk, uint32_t mask,
                         struct bytes stored)
{
    struct box whole;
    box_set(&whole, chunk->rank, NULL, dims);
    return checksum_word(XXH3_64bits_withSeed(stored.data, stored.size, mask),
                         box_index(&whole, chunk->start));
}

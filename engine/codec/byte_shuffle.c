#include "codec/byte_shuffle.h"

#include <stdbool.h>

#include "util/arith.h"

#define ALWAYS_INLINE inline __attribute__((always_inline))
#define JOINED(first, second) first##second
#define NAMED(first, second) JOINED(first, second)

enum {
    LANE_BYTES = 16
};

struct shuffling {
    unsigned char *to;
    const unsigned char *from;
    size_t count, size;
    bool to_planes;
};

#if defined __x86_64__
#include <immintrin.h>

#define TRANSPOSE transpose_sse2
#define TARGET
#define VECTOR __m128i
#define ZIP_LOW _mm_unpacklo_epi8
#define ZIP_HIGH _mm_unpackhi_epi8
#define LOAD(at, gap) ((void)(gap), _mm_loadu_si128((const __m128i *)(at)))
#define STORE(at, gap, vector) _mm_storeu_si128((__m128i *)(at), vector)
#include "codec/transpose.h"

static ALWAYS_INLINE __attribute__((target("avx2"))) __m256i load_lanes(const unsigned char *at,
                                                                        size_t gap)
{
    if (gap == LANE_BYTES)
        return _mm256_loadu_si256((const __m256i *)at);
    return _mm256_inserti128_si256(_mm256_castsi128_si256(_mm_loadu_si128((const __m128i *)at)),
                                   _mm_loadu_si128((const __m128i *)(at + gap)), 1);
}

static ALWAYS_INLINE __attribute__((target("avx2"))) void store_lanes(unsigned char *at, size_t gap,
                                                                      __m256i lanes)
{
    if (gap == LANE_BYTES) {
        _mm256_storeu_si256((__m256i *)at, lanes);
        return;
    }
    _mm_storeu_si128((__m128i *)at, _mm256_castsi256_si128(lanes));
    _mm_storeu_si128((__m128i *)(at + gap), _mm256_extracti128_si256(lanes, 1));
}

#define TRANSPOSE transpose_avx2
#define TARGET __attribute__((target("avx2")))
#define VECTOR __m256i
#define ZIP_LOW _mm256_unpacklo_epi8
#define ZIP_HIGH _mm256_unpackhi_epi8
#define LOAD load_lanes
#define STORE store_lanes
#include "codec/transpose.h" /* NOLINT(readability-duplicate-include) */

static size_t transpose(struct shuffling job)
{
    size_t done = __builtin_cpu_supports("avx2") ? transpose_avx2(job) : 0;
    return done ? done : transpose_sse2(job);
}

#elif defined __aarch64__
#include <arm_neon.h>

#define TRANSPOSE transpose
#define TARGET
#define VECTOR uint8x16_t
#define ZIP_LOW vzip1q_u8
#define ZIP_HIGH vzip2q_u8
#define LOAD(at, gap) ((void)(gap), vld1q_u8(at))
#define STORE(at, gap, vector) vst1q_u8(at, vector)
#include "codec/transpose.h"

#else
#define transpose(job) ((size_t)0)
#endif

static ALWAYS_INLINE void rearrange(struct shuffling job)
{
    if (job.size == 1) {
        memcpy(job.to, job.from, job.count);
        return;
    }
    /* The rest, a cache line of each plane at a time. */
    for (size_t done = transpose(job), end; done < job.count; done = end) {
        end = min_u64(job.count, done + 64);
        for (size_t byte = 0; byte < job.size; byte++) {
            for (size_t i = done; i < end; i++) {
                size_t in_planes = byte * job.count + i, in_elements = i * job.size + byte;
                job.to[job.to_planes ? in_planes : in_elements] =
                    job.from[job.to_planes ? in_elements : in_planes];
            }
        }
    }
}

void byte_shuffle(unsigned char *to, const unsigned char *from, size_t count, size_t size)
{
    rearrange((struct shuffling){
        .to = to, .from = from, .count = count, .size = size, .to_planes = true});
}

void byte_unshuffle(unsigned char *to, const unsigned char *from, size_t count, size_t size)
{
    rearrange((struct shuffling){.to = to, .from = from, .count = count, .size = size});
}

/* Arithmetic on sizes. Products and sums saturate, so one test against a limit catches overflow. */
#pragma once

#include <endian.h>
#include <stdint.h>
#include <string.h>

static inline uint64_t min_u64(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static inline int64_t min_i64(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t saturating_add(uint64_t a, uint64_t b)
{
    uint64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? UINT64_MAX : sum;
}

static inline uint64_t saturating_multiply(uint64_t a, uint64_t b)
{
    uint64_t product;
    return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}

static inline uint64_t divide_up(uint64_t a, uint64_t b)
{
    return a / b + (a % b != 0);
}

static inline uint64_t round_up(uint64_t a, uint64_t multiple)
{
    return divide_up(a, multiple) * multiple;
}

/* A number of up to 8 bytes, as files store it. */
static inline uint64_t little_endian(const unsigned char *at, size_t size)
{
    uint64_t number = 0;
    memcpy(&number, at, size);
    return le64toh(number);
}

static inline uint64_t big_endian(const unsigned char *at, size_t size)
{
    uint64_t number = 0;
    for (size_t i = 0; i < size; i++)
        number = number << 8 | at[i];
    return number;
}

static inline void store_big_endian(unsigned char *at, size_t size, uint64_t number)
{
    for (; size--; number >>= 8)
        at[size] = (unsigned char)number;
}

/* For qsort: -1, 0 or 1. */
static inline int compare_u64(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

/* For qsort, of what is or starts with such a number. */
static inline int compare_u64_at(const void *left, const void *right)
{
    return compare_u64(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* The same for the first of these pairs that differs. */
static inline int compare_in_turn(const uint64_t (*pairs)[2], size_t count)
{
    int order = 0;
    for (size_t i = 0; !order && i < count; i++)
        order = compare_u64(pairs[i][0], pairs[i][1]);
    return order;
}

/* SplitMix64's output function: a bijection whose every bit depends on every bit of `word`. */
static inline uint64_t scramble(uint64_t word)
{
    word = (word ^ (word >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    word = (word ^ (word >> 27)) * UINT64_C(0x94d049bb133111eb);
    return word ^ (word >> 31);
}

/*
 * How many of `count` ascending words are below `key`. They lie `stride` bytes apart, so they may
 * be one member of an array of structs.
 */
static inline size_t lower_bound(const uint64_t *words, size_t count, size_t stride, uint64_t key)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (*(const uint64_t *)((const char *)words + middle * stride) < key)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/* The same for those that are not above it. */
static inline size_t upper_bound(const uint64_t *words, size_t count, size_t stride, uint64_t key)
{
    return key == UINT64_MAX ? count : lower_bound(words, count, stride, key + 1);
}

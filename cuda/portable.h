/* All that a kernel needs to be both C and CUDA. The end of a launch orders memory. */
#ifndef H5CONCAT_CUDA_PORTABLE_H
#define H5CONCAT_CUDA_PORTABLE_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __CUDACC__
#define PORTABLE static __device__ __forceinline__
#else
#define PORTABLE static inline __attribute__((always_inline))
#endif

/* Returns what was there. */
PORTABLE uint64_t portable_compare_and_swap(uint64_t *place, uint64_t expected, uint64_t value)
{
#ifdef __CUDACC__
    return atomicCAS((unsigned long long *)place, expected, value);
#else
    __atomic_compare_exchange_n(place, &expected, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    return expected;
#endif
}

/* An atomic minimum. Returns what was there. */
PORTABLE uint64_t portable_lower_to(uint64_t *place, uint64_t value)
{
#ifdef __CUDACC__
    return atomicMin((unsigned long long *)place, value);
#else
    uint64_t old = __atomic_load_n(place, __ATOMIC_RELAXED);
    while (value < old && !__atomic_compare_exchange_n(place, &old, value, true, __ATOMIC_RELAXED,
                                                       __ATOMIC_RELAXED)) {
    }
    return old;
#endif
}

/* Returns what was there. */
PORTABLE uint64_t portable_add_to(uint64_t *place, uint64_t value)
{
#ifdef __CUDACC__
    return atomicAdd((unsigned long long *)place, value);
#else
    return __atomic_fetch_add(place, value, __ATOMIC_RELAXED);
#endif
}

PORTABLE double portable_double_of(uint64_t bits)
{
#ifdef __CUDACC__
    return __longlong_as_double((long long)bits);
#else
    double real;
    __builtin_memcpy(&real, &bits, sizeof real);
    return real;
#endif
}

#endif

/* Allocation that cannot fail, growable arrays, arenas, and release at the end of a scope. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* These end the process when memory runs out. A size read from a file is checked first. */
void *xmalloc(size_t size) __attribute__((returns_nonnull));
void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xrealloc(void *old, size_t count, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((returns_nonnull));
char *xstrndup(const char *text, size_t length) __attribute__((returns_nonnull));
_Noreturn void memory_exhausted(void);

/* The handler runs first, and may report the failure and end the process itself. */
void memory_on_exhaustion(void (*handler)(void));

/* Calls `function` with the address of the variable when its scope ends. */
#define AUTO(function) __attribute__((cleanup(function)))

/* Frees the pointer, or the VEC, that `variable` holds. */
void memory_release(void *variable);
#define AUTO_FREE __attribute__((cleanup(memory_release)))
#define AUTO_VEC AUTO_FREE

/* A growable array. All zeros is empty; growing moves the items. */
#define VEC(type)                                                                                  \
    struct {                                                                                       \
        __typeof__(type) *at;                                                                      \
        size_t count, capacity;                                                                    \
    }

#define vec_append(vec, ...)                                                                       \
    do {                                                                                           \
        if (!(vec)->at || (vec)->count == (vec)->capacity) {                                       \
            (vec)->capacity = 2 * (vec)->capacity + 4;                                             \
            (vec)->at = xrealloc((vec)->at, (vec)->capacity, sizeof(__typeof__(*(vec)->at)));      \
        }                                                                                          \
        (vec)->at[(vec)->count] = (__VA_ARGS__);                                                   \
        (vec)->count++;                                                                            \
    } while (0)

#define vec_each(item, vec)                                                                        \
    for (__typeof__(*(vec)->at) *(item) = (vec)->at; (item) && (item) < (vec)->at + (vec)->count;  \
         (item)++)

#define vec_last(vec) (&(vec)->at[(vec)->count - 1])

#define vec_sort(vec, compare)                                                                     \
    ((vec)->count > 1 ? qsort((vec)->at, (vec)->count, sizeof *(vec)->at, compare) : (void)0)

/* An array that owns its strings. */
typedef VEC(char *) strings;
void strings_free(strings *list);
#define AUTO_STRINGS __attribute__((cleanup(strings_free)))

/* An array of strings that something else owns. */
typedef VEC(const char *) word_list;

/* Allocations that are freed together. */
struct arena {
    VEC(void *) blocks;
};
void *arena_adopt(struct arena *arena, void *block);
void *arena_copy(struct arena *arena, const void *data, size_t size);
void arena_free(struct arena *arena);

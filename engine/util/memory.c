#include "util/memory.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void (*before_exit)(void);

void memory_on_exhaustion(void (*handler)(void))
{
    before_exit = handler;
}

void memory_exhausted(void)
{
    if (before_exit)
        before_exit();
    fputs("h5concat: error: out of memory; lower -b, or give the merge more memory\n", stderr);
    _exit(EXIT_FAILURE);
}

static void *checked(void *block)
{
    if (!block)
        memory_exhausted();
    return block;
}

void *xmalloc(size_t size)
{
    return checked(malloc(size ? size : 1));
}

void *xcalloc(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size ? size : 1));
}

void *xrealloc(void *old, size_t count, size_t size)
{
    return checked(reallocarray(old, count ? count : 1, size ? size : 1));
}

char *xstrdup(const char *text)
{
    return checked(strdup(text));
}

char *xstrndup(const char *text, size_t length)
{
    return checked(strndup(text, length));
}

void memory_release(void *variable)
{
    void *block;
    memcpy(&block, variable, sizeof block);
    free(block);
}

void strings_free(strings *list)
{
    vec_each (text, list)
        free(*text);
    free(list->at);
    *list = (strings){0};
}

void *arena_adopt(struct arena *arena, void *block)
{
    vec_append(&arena->blocks, block);
    return block;
}

void *arena_copy(struct arena *arena, const void *data, size_t size)
{
    void *copy = xmalloc(size);
    if (size)
        memcpy(copy, data, size);
    return arena_adopt(arena, copy);
}

void arena_free(struct arena *arena)
{
    vec_each (block, &arena->blocks)
        free(*block);
    free(arena->blocks.at);
    *arena = (struct arena){0};
}

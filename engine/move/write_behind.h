/* Writes a batch of extents on a thread of its own, while the next batch is being made. */
#pragma once

#include <pthread.h>

#include "util/buffer.h"
#include "util/memory.h"

struct extent {
    uint64_t offset;
    struct bytes bytes;
    void *block; /* that holds them */
};
typedef VEC(struct extent) extent_list;

static inline struct extent extent_of(uint64_t offset, void *block, size_t size)
{
    return (struct extent){.offset = offset, .bytes = bytes_of(block, size), .block = block};
}

/* Starts as zeros. */
struct write_behind {
    int fd;
    extent_list extents;
    size_t done;
    int failure;
    bool is_running;
    pthread_t thread;
};

/* Takes over the extents, and frees their blocks. The last batch must have been waited for. */
void write_behind_start(struct write_behind *writer, int fd, extent_list *extents);

/* Returns the errno of the first failure since the last call, or 0. */
int write_behind_wait(struct write_behind *writer);

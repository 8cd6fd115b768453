/* Writes a batch of pieces to a file on a thread of its own, while the next batch is being made. */
#ifndef H5CONCAT_IO_SPOOL_H
#define H5CONCAT_IO_SPOOL_H

#include <pthread.h>

#include "util/buffer.h"
#include "util/memory.h"

struct extent {
    uint64_t offset;
    struct bytes bytes;
    void *block; /* that holds them */
};
typedef VEC(struct extent) extent_list;

/* Starts as zeros. */
struct spool {
    int fd;
    extent_list extents;
    size_t done;
    int failure;
    bool is_running;
    pthread_t thread;
};

/* Takes over the extents, and frees their blocks. The last batch must have been waited for. */
void spool_start(struct spool *spool, int fd, extent_list *extents);

/* Returns the errno of the first failure since the last call, or 0. */
int spool_wait(struct spool *spool);

#endif

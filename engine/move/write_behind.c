#include "move/write_behind.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "util/arith.h"
#include "util/fs.h"

/* What may be left to the thread, and so held beside the memory of the next batch. */
#define MAX_BEHIND_BYTES (48 * MIB)

/* Copying small neighbours together costs less than a system call for each. */
#define MAX_GATHERED_BYTES (128 * KIB)

/* The storage is set to work on each stretch of this size, rather than on all at the fsync. */
#define PUSH_BYTES (4 * MIB)

static int compare_extents(const void *left, const void *right)
{
    const struct extent *a = left, *b = right;
    return compare_u64(a->offset, b->offset);
}

/* How many extents, from the first one on and below `count`, go into one write. */
static size_t count_neighbours(const struct extent *extents, size_t count)
{
    size_t taken = 1;
    for (uint64_t size = extents->bytes.size; taken < count; taken++) {
        if (extents[taken].offset != extents->offset + size)
            break;
        size += extents[taken].bytes.size;
        if (size > MAX_GATHERED_BYTES)
            break;
    }
    return taken;
}

static void write_until(struct write_behind *write_behind, size_t end)
{
    AUTO_BUFFER struct buffer gathered = {0};
    for (uint64_t pushed = UINT64_MAX; write_behind->done < end;) {
        const struct extent *extents = &write_behind->extents.at[write_behind->done];
        size_t count = count_neighbours(extents, end - write_behind->done);
        gathered.size = 0;
        for (size_t i = 0; count > 1 && i < count; i++)
            buffer_append(&gathered, extents[i].bytes.data, extents[i].bytes.size);
        struct bytes bytes = count > 1 ? buffer_bytes(&gathered) : extents->bytes;
        if (!write_behind->failure &&
            !write_at(write_behind->fd, bytes.data, bytes.size, extents->offset))
            write_behind->failure = errno;
        for (size_t i = 0; i < count; i++)
            free(extents[i].block);
        write_behind->done += count;

        pushed = min_u64(pushed, extents->offset);
        uint64_t unpushed = extents->offset + bytes.size - pushed;
        if (unpushed >= PUSH_BYTES ||
            write_behind->done == end) { /* a failure shows at the fsync */
            sync_file_range(write_behind->fd, (off_t)pushed, (off_t)unpushed,
                            SYNC_FILE_RANGE_WRITE);
            pushed = UINT64_MAX;
        }
    }
}

/*
 * A disk may keep all in its cache until it is told, and the last fsync would wait for that. The
 * servers of a shared file system are spared a request from every rank in every round.
 */
static void flush_local_disk(struct write_behind *write_behind)
{
    struct statfs system;
    uint64_t size = 0;
    vec_each (extent, &write_behind->extents)
        size += extent->bytes.size;
    if (size >= PUSH_BYTES && !write_behind->failure && fstatfs(write_behind->fd, &system) == 0 &&
        is_local_file_system(system.f_type) && fdatasync(write_behind->fd) != 0)
        write_behind->failure = errno; /* the last fsync would not report it again */
}

static void *write_rest(void *context)
{
    struct write_behind *write_behind = context;
    write_until(write_behind, write_behind->extents.count);
    flush_local_disk(write_behind);
    return NULL;
}

void write_behind_start(struct write_behind *write_behind, int fd, extent_list *extents)
{
    *write_behind = (struct write_behind){fd, .extents = *extents};
    *extents = (extent_list){0};
    vec_sort(&write_behind->extents, compare_extents);

    size_t first_behind = write_behind->extents.count;
    for (uint64_t size = 0; first_behind; first_behind--) {
        size += write_behind->extents.at[first_behind - 1].bytes.size;
        if (size > MAX_BEHIND_BYTES)
            break;
    }
    write_until(write_behind, first_behind);
    write_behind->is_running =
        write_behind->done < write_behind->extents.count &&
        pthread_create(&write_behind->thread, NULL, write_rest, write_behind) == 0;
    if (!write_behind->is_running)
        write_rest(write_behind);
}

int write_behind_wait(struct write_behind *write_behind)
{
    if (write_behind->is_running)
        pthread_join(write_behind->thread, NULL);
    int failure = write_behind->failure;
    free(write_behind->extents.at);
    *write_behind = (struct write_behind){0};
    return failure;
}

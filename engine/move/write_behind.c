#include "move/write_behind.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "util/arith.h"
#include "util/file_system.h"
#include "util/fs.h"

/* What may be left to the thread, and so held beside the memory of the next batch. */
#define MAX_BEHIND_BYTES (48 * MIB)

/* Copying small neighbours together costs less than a system call for each. */
#define MAX_GATHERED_BYTES (128 * KIB)

/* Writeback starts after every so many bytes, rather than for all at the fsync. */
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

static void write_until(struct write_behind *writer, size_t end)
{
    AUTO_BUFFER struct buffer gathered = {0};
    for (uint64_t pushed = UINT64_MAX; writer->done < end;) {
        const struct extent *extents = &writer->extents.at[writer->done];
        size_t count = count_neighbours(extents, end - writer->done);
        gathered.size = 0;
        for (size_t i = 0; count > 1 && i < count; i++)
            buffer_append(&gathered, extents[i].bytes.data, extents[i].bytes.size);
        struct bytes bytes = count > 1 ? buffer_bytes(&gathered) : extents->bytes;
        if (!writer->failure && !write_at(writer->fd, bytes.data, bytes.size, extents->offset))
            writer->failure = errno;
        for (size_t i = 0; i < count; i++)
            free(extents[i].block);
        writer->done += count;

        pushed = min_u64(pushed, extents->offset);
        uint64_t unpushed = extents->offset + bytes.size - pushed;
        if (unpushed >= PUSH_BYTES || writer->done == end) {
            /* A failure shows at the fsync. */
            sync_file_range(writer->fd, (off_t)pushed, (off_t)unpushed, SYNC_FILE_RANGE_WRITE);
            pushed = UINT64_MAX;
        }
    }
}

/*
 * A disk may keep all in its cache until it is told, and the last fsync would wait for that. The
 * servers of a shared file system are spared a request from every rank in every round.
 */
static void flush_local_disk(struct write_behind *writer)
{
    uint64_t size = 0;
    vec_each (extent, &writer->extents)
        size += extent->bytes.size;
    if (size >= PUSH_BYTES && !writer->failure && file_system_of(writer->fd) == FILE_SYSTEM_LOCAL &&
        fdatasync(writer->fd) != 0)
        writer->failure = errno; /* the last fsync would not report it again */
}

static void *write_rest(void *context)
{
    struct write_behind *writer = context;
    write_until(writer, writer->extents.count);
    flush_local_disk(writer);
    return NULL;
}

void write_behind_start(struct write_behind *writer, int fd, extent_list *extents)
{
    *writer = (struct write_behind){.fd = fd, .extents = *extents};
    *extents = (extent_list){0};
    vec_sort(&writer->extents, compare_extents);

    size_t first_behind = writer->extents.count;
    for (uint64_t size = 0; first_behind; first_behind--) {
        size += writer->extents.at[first_behind - 1].bytes.size;
        if (size > MAX_BEHIND_BYTES)
            break;
    }
    write_until(writer, first_behind);
    writer->is_running = writer->done < writer->extents.count &&
                         pthread_create(&writer->thread, NULL, write_rest, writer) == 0;
    if (!writer->is_running)
        write_rest(writer);
}

int write_behind_wait(struct write_behind *writer)
{
    if (writer->is_running)
        pthread_join(writer->thread, NULL);
    int failure = writer->failure;
    free(writer->extents.at);
    *writer = (struct write_behind){0};
    return failure;
}

#include "read/chunk_shelf.h"

#include "comm/comm.h"
#include "read/scratch.h"
#include "util/arith.h"
#include "util/fs.h"

/* Smaller chunks are not worth an entry each. */
#define LEAST_CHUNK_BYTES (16 * KIB)

enum {
    MAX_ROWS_OF_CHUNKS = 4
};

static void forget_all(struct chunk_shelf *shelf)
{
    vec_each (chunk, &shelf->chunks)
        free(*chunk);
    shelf->chunks.count = shelf->end = 0;
    id_table_free(&shelf->keys);
}

void chunk_shelf_free(struct chunk_shelf *shelf)
{
    forget_all(shelf);
    free(shelf->chunks.at);
    if (shelf->fd)
        close_descriptor(&shelf->fd);
}

struct shelved_chunk *chunk_shelf_find(struct chunk_shelf *shelf, struct bytes key, size_t size,
                                       uint64_t row_bytes)
{
    if (!shelf->folder || row_bytes <= shelf->band_bytes || size < LEAST_CHUNK_BYTES)
        return NULL;
    if (!shelf->fd) /* the output needs the room more */
        shelf->fd =
            scratch_has_room(shelf->folder, row_bytes * (MAX_ROWS_OF_CHUNKS + 1) * comm_size())
                ? scratch_open(shelf->folder)
                : -1;
    if (shelf->fd < 0)
        return NULL;
    shelf->longest_row = max_u64(shelf->longest_row, row_bytes);
    uint32_t id = id_table_add(&shelf->keys, key.data, key.size);
    if (id == shelf->chunks.count) {
        vec_append(&shelf->chunks, xcalloc(1, sizeof(struct shelved_chunk)));
        shelf->chunks.at[id]->offset = shelf->end;
        shelf->end += size;
    }
    return shelf->chunks.at[id];
}

void chunk_shelf_put(const struct chunk_shelf *shelf, struct shelved_chunk *chunk,
                     struct bytes values)
{
    chunk->is_there = write_at(shelf->fd, values.data, values.size, chunk->offset);
}

bool chunk_shelf_get(const struct chunk_shelf *shelf, const struct shelved_chunk *chunk,
                     uint64_t offset, size_t size, void *values)
{
    return chunk->is_there && read_at(shelf->fd, values, size, chunk->offset + offset);
}

void chunk_shelf_tidy(struct chunk_shelf *shelf)
{
    if (shelf->end > MAX_ROWS_OF_CHUNKS * shelf->longest_row)
        forget_all(shelf);
}

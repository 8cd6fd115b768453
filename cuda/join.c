#include "join.h"

#include <stdlib.h>

#include "areas.h"
#include "perfect.h"

bool join_build(struct join *join, const uint64_t *keys, uint64_t rows, uint64_t width,
                uint64_t *repeat)
{
    struct join_work *work = &join->work;
    *work = (struct join_work){.table = JOIN_PERFECT, .rows = rows, .width = width};
    work->slot_count = perfect_fit(keys, rows, width, work->digits);
    if (!work->slot_count) {
        work->table = JOIN_OPEN;
        for (work->slot_count = 2; work->slot_count < 2 * rows;)
            work->slot_count *= 2;
    }
    const void *data = rows ? keys : NULL;
    if (!join_reserve_slots(join) || !join_upload(join, &join->build_keys, &data, rows * width))
        return false;
    work->build_keys = data;
    return join_launch(join, JOIN_CLEAR, work->slot_count + 1) &&
           join_launch(join, JOIN_INSERT, rows) &&
           join_download(join, repeat, &work->slots[work->slot_count], 1);
}

static int compare_windows(const void *left, const void *right)
{
    const struct join_window *a = left, *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return (a->row > b->row) - (a->row < b->row);
}

uint64_t join_sort_windows(struct join_window *windows, uint64_t *count)
{
    uint64_t kept = 0;
    bool is_sorted = true;
    for (uint64_t i = 0; i < *count; i++) {
        if (windows[i].start >= windows[i].end)
            continue;
        is_sorted = is_sorted && (!kept || windows[kept - 1].start < windows[i].start);
        windows[kept++] = windows[i];
    }
    *count = kept;
    if (!is_sorted)
        qsort(windows, kept, sizeof *windows, compare_windows);
    for (uint64_t i = 1; i < kept; i++) {
        if (windows[i].start < windows[i - 1].end)
            return i;
    }
    return 0;
}

bool join_build_windows(struct join *join, const struct join_window *windows, uint64_t count)
{
    struct join_work *work = &join->work;
    *work = (struct join_work){.table = JOIN_WINDOWS, .rows = count, .width = 1};
    if (count == 0)
        return true;
    work->first_time = windows->start;
    uint64_t span = windows[count - 1].end - 1 - work->first_time;
    while (span >> work->bucket_shift >= 2 * count)
        work->bucket_shift++;
    work->slot_count = (span >> work->bucket_shift) + 1;

    const void *data = windows;
    if (!join_reserve_slots(join) ||
        !join_upload(join, &join->build_keys, &data, count * (sizeof *windows / WORD)))
        return false;
    work->windows = data;
    return join_launch(join, JOIN_BUCKET, work->slot_count + 1) &&
           join->executor->wait(join->executor, 0);
}

static bool send_batch(struct join *join, unsigned stream, const uint64_t *keys, uint64_t rows)
{
    struct join_executor *executor = join->executor;
    struct join_batch *batch = &join->batches[stream];
    struct join_work work = join->work;
    uint64_t words = rows * work.width;
    if (!join_reserve(join, JOIN_PINNED, &batch->pinned, words + rows) ||
        !join_reserve(join, JOIN_DEVICE, &batch->device, words + rows))
        return false;
    work.probe_keys = batch->device.words;
    work.matches = batch->device.words + words;
    join_cpu_copy(executor->threads, batch->pinned.words, keys, words);
    return executor->copy(executor, stream, batch->device.words, batch->pinned.words,
                          words * WORD) &&
           executor->launch(executor, stream, JOIN_PROBE, &work, rows) &&
           executor->copy(executor, stream, batch->pinned.words + words, work.matches, rows * WORD);
}

static bool receive_batch(struct join *join, unsigned stream, uint64_t *matches, uint64_t rows)
{
    if (!join->executor->wait(join->executor, stream))
        return false;
    join_cpu_copy(join->executor->threads, matches,
                  join->batches[stream].pinned.words + rows * join->work.width, rows);
    return true;
}

/* The batches go round the streams, and each is collected only when its stream is needed again. */
static bool probe_in_batches(struct join *join, const uint64_t *keys, uint64_t rows,
                             uint64_t *matches)
{
    uint64_t width = join->work.width;
    uint64_t size = ((join->batch_words ? join->batch_words : JOIN_BATCH_WORDS) - 1) / width + 1;
    uint64_t count = (rows + size - 1) / size;
    for (uint64_t sent = 0, received = 0; received < count;) {
        bool sends = sent < count && sent - received < JOIN_STREAMS;
        uint64_t batch = sends ? sent++ : received++, first = batch * size;
        uint64_t length = rows - first < size ? rows - first : size;
        unsigned stream = (unsigned)(batch % JOIN_STREAMS);
        if (!(sends ? send_batch(join, stream, keys + first * width, length)
                    : receive_batch(join, stream, matches + first, length)))
            return false;
    }
    return true;
}

bool join_probe(struct join *join, const uint64_t *keys, uint64_t rows, uint64_t *matches)
{
    if (join->executor->copy)
        return probe_in_batches(join, keys, rows, matches);
    join->work.probe_keys = keys;
    join->work.matches = matches;
    return join_launch(join, JOIN_PROBE, rows);
}

/* The table names each value's first row. Its count goes there, and a scan packs those rows. */
bool join_count(struct join *join, const uint64_t *values, uint64_t rows, uint64_t *pairs,
                uint64_t *pair_count)
{
    struct join_work *work = &join->work;
    uint64_t repeat, tiles = (rows + JOIN_TILE_ROWS - 1) / JOIN_TILE_ROWS;
    *pair_count = 0;
    if (rows == 0)
        return true;
    if (!join_build(join, values, rows, 1, &repeat) ||
        !join_reserve(join, JOIN_DEVICE, &join->counts, rows) ||
        !join_reserve(join, JOIN_DEVICE, &join->tiles, tiles + 1))
        return false;
    work->counts = join->counts.words;
    work->tiles = join->tiles.words;
    if (!join_launch(join, JOIN_ZERO, rows) || !join_launch(join, JOIN_COUNT, rows) ||
        !join_launch(join, JOIN_SUM, tiles) || !join_launch(join, JOIN_SCAN, 1) ||
        !join_download(join, pair_count, &work->tiles[tiles], 1) ||
        !join_reserve(join, JOIN_DEVICE, &join->pairs, 2 * *pair_count))
        return false;
    work->pairs = join->pairs.words;
    return join_launch(join, JOIN_FILL, tiles) &&
           join_download(join, pairs, work->pairs, 2 * *pair_count);
}

void join_free(struct join *join)
{
    join_release(join, JOIN_DEVICE, &join->build_keys);
    join_release(join, JOIN_DEVICE, &join->slots);
    join_release(join, JOIN_DEVICE, &join->levels);
    join_release(join, JOIN_DEVICE, &join->entries);
    join_release(join, JOIN_DEVICE, &join->points);
    join_release(join, JOIN_DEVICE, &join->matches);
    join_release(join, JOIN_DEVICE, &join->counts);
    join_release(join, JOIN_DEVICE, &join->tiles);
    join_release(join, JOIN_DEVICE, &join->pairs);
    for (unsigned stream = 0; stream < JOIN_STREAMS; stream++) {
        join_release(join, JOIN_PINNED, &join->batches[stream].pinned);
        join_release(join, JOIN_DEVICE, &join->batches[stream].device);
    }
}

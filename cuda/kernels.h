/*
 * The kernels of the join, each a function of one element, in the subset that C and CUDA share.
 *
 * A slot holds a row of the build keys, and keys are compared where they lie. So no key value is
 * reserved, and one atomic operation publishes an entry whole: nothing ever waits.
 */
#ifndef H5CONCAT_CUDA_KERNELS_H
#define H5CONCAT_CUDA_KERNELS_H

#include <stddef.h>

#include "box_kernels.h"

PORTABLE uint64_t join_hash(const uint64_t *key, uint64_t width)
{
    uint64_t hash = 0;
    for (uint64_t i = 0; i < width; i++) {
        /* Two rounds carry every bit of the word, the highest too, into the low bits. */
        hash ^= key[i];
        hash = (hash ^ (hash >> 32)) * UINT64_C(0x9e3779b97f4a7c15);
        hash = (hash ^ (hash >> 32)) * UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 32;
    }
    return hash;
}

PORTABLE bool join_keys_equal(const uint64_t *a, const uint64_t *b, uint64_t width)
{
    for (uint64_t i = 0; i < width; i++) {
        if (a[i] != b[i])
            return false;
    }
    return true;
}

PORTABLE bool join_row_has_key(const struct join_work *work, uint64_t row, const uint64_t *key)
{
    return join_keys_equal(work->build_keys + row * work->width, key, work->width);
}

/*
 * Multiplying by the inverse and rotating divides a multiple of the step, and turns any other
 * number into one above all such quotients. So one comparison tests both range and step.
 */
PORTABLE uint64_t join_perfect_slot(const struct join_work *work, const uint64_t *key)
{
    uint64_t slot = 0;
    for (uint64_t i = 0; i < JOIN_MAX_DIGITS && i < work->width; i++) {
        const struct join_digit *digit = &work->digits[i];
        uint64_t product = (key[i] - digit->least) * digit->inverse;
        uint64_t value = product >> digit->shift | product << (-digit->shift & 63);
        if (value >= digit->count)
            return JOIN_NO_ROW;
        slot = slot * digit->count + value;
    }
    return slot;
}

/* The slot for a build row's key, which may hold that row by now. */
PORTABLE uint64_t *join_claim_slot(const struct join_work *work, uint64_t row, const uint64_t *key)
{
    if (work->table == JOIN_PERFECT)
        return &work->slots[join_perfect_slot(work, key)];
    for (uint64_t slot = join_hash(key, work->width);; slot++) {
        uint64_t *place = &work->slots[slot & (work->slot_count - 1)];
        uint64_t holder = portable_compare_and_swap(place, JOIN_NO_ROW, row);
        if (holder == JOIN_NO_ROW || join_row_has_key(work, holder, key))
            return place;
    }
}

/* Whichever thread comes first, the lowest row with a key wins and the next is the repeat. */
PORTABLE void join_insert(const struct join_work *work, uint64_t row)
{
    const uint64_t *key = work->build_keys + row * work->width;
    uint64_t rival = row > 0 && join_row_has_key(work, row - 1, key)
                         ? row - 1
                         : portable_lower_to(join_claim_slot(work, row, key), row);
    if (rival != JOIN_NO_ROW && rival != row)
        portable_lower_to(&work->slots[work->slot_count], rival > row ? rival : row);
}

/* The first of the windows [low, high) that ends after `time`, or `high`. */
PORTABLE uint64_t join_window_after(const struct join_work *work, uint64_t low, uint64_t high,
                                    uint64_t time)
{
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if (work->windows[middle].end > time)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

PORTABLE void join_fill_bucket(const struct join_work *work, uint64_t bucket)
{
    work->slots[bucket] =
        bucket == work->slot_count
            ? work->rows - 1
            : join_window_after(work, 0, work->rows - 1,
                                work->first_time + (bucket << work->bucket_shift));
}

PORTABLE bool join_window_holds(const struct join_window *window, uint64_t time)
{
    return time - window->start < window->end - window->start;
}

/* A bucket is searched by halves, so windows that crowd into one cost little. */
PORTABLE const struct join_window *join_find_window(const struct join_work *work, uint64_t time)
{
    uint64_t bucket = (time - work->first_time) >> work->bucket_shift;
    if (bucket >= work->slot_count)
        return NULL;
    const struct join_window *window =
        &work->windows[join_window_after(work, work->slots[bucket], work->slots[bucket + 1], time)];
    return join_window_holds(window, time) ? window : NULL;
}

PORTABLE uint64_t join_find(const struct join_work *work, const uint64_t *key)
{
    if (work->table == JOIN_BOXES) {
        uint64_t match = join_find_boxes(work, key, true, NULL, 0);
        return match >> 32 ? match & JOIN_LOW_HALF : JOIN_NO_ROW;
    }
    if (work->table == JOIN_WINDOWS) {
        const struct join_window *window = join_find_window(work, *key);
        return window ? window->row : JOIN_NO_ROW;
    }
    if (work->table == JOIN_PERFECT) {
        uint64_t slot = join_perfect_slot(work, key);
        return slot == JOIN_NO_ROW ? JOIN_NO_ROW : work->slots[slot];
    }
    for (uint64_t slot = join_hash(key, work->width);; slot++) {
        uint64_t holder = work->slots[slot & (work->slot_count - 1)];
        if (holder == JOIN_NO_ROW || join_row_has_key(work, holder, key))
            return holder;
    }
}

PORTABLE uint64_t join_tile_end(const struct join_work *work, uint64_t tile)
{
    uint64_t end = (tile + 1) * JOIN_TILE_ROWS;
    return end < work->rows ? end : work->rows;
}

/* Equal neighbours are the rule, so the first of them in a tile adds for all. */
PORTABLE void join_count_row(const struct join_work *work, uint64_t row)
{
    const uint64_t *values = work->build_keys;
    if (row % JOIN_TILE_ROWS && values[row - 1] == values[row])
        return;
    uint64_t end = row + 1, limit = join_tile_end(work, row / JOIN_TILE_ROWS);
    while (end < limit && values[end] == values[row])
        end++;
    portable_add_to(&work->counts[join_find(work, &values[row])], end - row);
}

PORTABLE void join_sum_tile(const struct join_work *work, uint64_t tile)
{
    uint64_t pairs = 0;
    for (uint64_t row = tile * JOIN_TILE_ROWS; row < join_tile_end(work, tile); row++)
        pairs += work->counts[row] > 0;
    work->tiles[tile + 1] = pairs;
}

PORTABLE void join_scan_tiles(const struct join_work *work)
{
    uint64_t pairs = work->tiles[0] = 0;
    for (uint64_t tile = 0; tile * JOIN_TILE_ROWS < work->rows; tile++)
        work->tiles[tile + 1] = pairs += work->tiles[tile + 1];
}

PORTABLE void join_fill_tile(const struct join_work *work, uint64_t tile)
{
    uint64_t *pair = work->pairs + 2 * work->tiles[tile];
    for (uint64_t row = tile * JOIN_TILE_ROWS; row < join_tile_end(work, tile); row++) {
        if (work->counts[row]) {
            *pair++ = work->build_keys[row];
            *pair++ = work->counts[row];
        }
    }
}

PORTABLE void join_run_kernel(enum join_kernel kernel, const struct join_work *work, uint64_t index)
{
    switch (kernel) {
    case JOIN_CLEAR:
        work->slots[index] = JOIN_NO_ROW;
        break;
    case JOIN_INSERT:
        join_insert(work, index);
        break;
    case JOIN_BUCKET:
        join_fill_bucket(work, index);
        break;
    case JOIN_PROBE:
        work->matches[index] = join_find(work, work->probe_keys + index * work->width);
        break;
    case JOIN_ZERO:
        work->counts[index] = 0;
        break;
    case JOIN_COUNT:
        join_count_row(work, index);
        break;
    case JOIN_SUM:
        join_sum_tile(work, index);
        break;
    case JOIN_SCAN:
        join_scan_tiles(work);
        break;
    case JOIN_FILL:
        join_fill_tile(work, index);
        break;
    case JOIN_BOX_TALLY:
    case JOIN_BOX_ENTER:
        join_enter_box(work, index, kernel == JOIN_BOX_ENTER);
        break;
    case JOIN_BOX_PLACE:
        join_place_slot(work, index);
        break;
    case JOIN_BOX_COUNT:
        join_count_point(work, index);
        break;
    case JOIN_BOX_SUM:
        join_sum_points(work, index);
        break;
    case JOIN_BOX_LIST:
        join_list_point(work, index);
        break;
    }
}

#endif

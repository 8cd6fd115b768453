/*
 * The kernels that join points to boxes. Each box is entered in the cells that it touches, in one
 * of a few grids, and a point looks into its own cell of each. Cells only narrow the search: all
 * that counts is that a larger coordinate never has a smaller cell. The test itself compares words.
 *
 * Cells share slots, so an entry has a tag: the low bits of its cell. No two cells of one box have
 * the same, and so no pair is found twice.
 */
#ifndef H5CONCAT_CUDA_BOX_KERNELS_H
#define H5CONCAT_CUDA_BOX_KERNELS_H

#include <stddef.h>

#include "portable.h"
#include "work.h"

#define JOIN_TOP_BIT (UINT64_C(1) << 63)
#define JOIN_LOW_HALF UINT64_C(0xffffffff)

PORTABLE double join_real_of(uint64_t word)
{
    return portable_double_of(word & JOIN_TOP_BIT ? word ^ JOIN_TOP_BIT : ~word);
}

PORTABLE bool join_box_holds(const struct join_box *box, const uint64_t *point, uint64_t axes)
{
    bool holds = point[0] - box->first[0] <= box->last[0] - box->first[0];
    if (axes > 1)
        holds &= point[1] - box->first[1] <= box->last[1] - box->first[1];
    if (axes > 2)
        holds &= point[2] - box->first[2] <= box->last[2] - box->first[2];
    return holds;
}

PORTABLE uint64_t join_clamp(const struct join_box *reach, uint64_t axis, uint64_t word)
{
    word = word < reach->last[axis] ? word : reach->last[axis];
    return word > reach->first[axis] ? word : reach->first[axis];
}

PORTABLE uint64_t join_cell(const struct join_level *level, uint64_t real_axes, uint64_t axis,
                            uint64_t word)
{
    word = join_clamp(&level->reach, axis, word);
    if (!(real_axes >> axis & 1))
        return word >> level->shift[axis];
    const double most = 4e18;
    double cell = join_real_of(word) * level->scale[axis];
    cell = cell < most ? cell : most;
    return (uint64_t)(int64_t)(cell > -most ? cell : -most);
}

PORTABLE uint64_t join_cell_hash(uint64_t x, uint64_t y, uint64_t z)
{
    uint64_t hash = x * UINT64_C(0x9e3779b97f4a7c15) + y * UINT64_C(0xc2b2ae3d27d4eb4f) +
                    z * UINT64_C(0x165667b19e3779f9);
    return (hash ^ (hash >> 32)) * UINT64_C(0x9e3779b97f4a7c15) >> 32;
}

PORTABLE uint64_t join_cell_tag(uint64_t x, uint64_t y, uint64_t z)
{
    const uint64_t mask = (UINT64_C(1) << JOIN_TAG_BITS) - 1;
    return ((x & mask) << JOIN_TAG_BITS | (y & mask)) << JOIN_TAG_BITS | (z & mask);
}

/* The cells of a box. An axis that the space lacks has one. */
struct join_cells {
    uint64_t first[JOIN_MAX_AXES], more[JOIN_MAX_AXES];
};

PORTABLE struct join_cells join_cells_of(const struct join_box *box, const struct join_level *level,
                                         uint64_t axes, uint64_t real_axes)
{
    struct join_cells cells = {{0, 0, 0}, {0, 0, 0}};
    for (uint64_t axis = 0; axis < axes && axis < JOIN_MAX_AXES; axis++) {
        cells.first[axis] = join_cell(level, real_axes, axis, box->first[axis]);
        cells.more[axis] = join_cell(level, real_axes, axis, box->last[axis]) - cells.first[axis];
    }
    return cells;
}

#define JOIN_FOR_EACH_CELL(x, y, z, cells)                                                         \
    for (uint64_t x = (cells).first[0]; (x) - (cells).first[0] <= (cells).more[0]; (x)++)          \
        for (uint64_t y = (cells).first[1]; (y) - (cells).first[1] <= (cells).more[1]; (y)++)      \
            for (uint64_t z = (cells).first[2]; (z) - (cells).first[2] <= (cells).more[2]; (z)++)

/* Runs twice: to count each slot's entries, and once they have a place, to write them. */
PORTABLE void join_enter_box(const struct join_work *work, uint64_t index, bool writes)
{
    const struct join_box *box = &work->boxes[index];
    const struct join_level *level = &work->levels[box->level];
    const struct join_cells cells = join_cells_of(box, level, work->width, work->real_axes);
    JOIN_FOR_EACH_CELL (x, y, z, cells) {
        uint64_t slot = portable_add_to(
            &work->slots[level->first_slot + (join_cell_hash(x, y, z) & level->slot_mask)], 1);
        if (writes)
            work->entries[(slot >> 32) + (slot & JOIN_LOW_HALF)] =
                join_cell_tag(x, y, z) << 32 | index;
    }
}

/* The word after the slots counts the entries that have a place. */
PORTABLE void join_place_slot(const struct join_work *work, uint64_t slot)
{
    if (work->slots[slot])
        work->slots[slot] = portable_add_to(&work->slots[work->slot_count], work->slots[slot])
                            << 32;
}

/* Where a point looks in one grid. */
struct join_look {
    const uint64_t *slot;
    uint64_t tag;
};

PORTABLE struct join_look join_look_of(const struct join_work *work, const struct join_level *level,
                                       const uint64_t *point)
{
    uint64_t x = join_cell(level, work->real_axes, 0, point[0]);
    uint64_t y = work->width > 1 ? join_cell(level, work->real_axes, 1, point[1]) : 0;
    uint64_t z = work->width > 2 ? join_cell(level, work->real_axes, 2, point[2]) : 0;
    uint64_t slot = level->first_slot + (join_cell_hash(x, y, z) & level->slot_mask);
    struct join_look look = {&work->slots[slot * join_box_holds(&level->hull, point, work->width)],
                             join_cell_tag(x, y, z)};
    return look;
}

/* A match is how many boxes hold a point, and in the low half the row of the last. */
PORTABLE uint64_t join_match_box(uint64_t match, const struct join_box *box, const uint64_t *point,
                                 uint64_t axes)
{
    uint64_t holds = join_box_holds(box, point, axes);
    return (match ^ ((match ^ box->row) & JOIN_LOW_HALF * holds)) + (holds << 32);
}

/* Returns the point's match. With `pairs`, it lists `pair` with each box's row there. */
PORTABLE uint64_t join_find_boxes(const struct join_work *work, const uint64_t *point,
                                  bool stops_at_first, uint64_t *pairs, uint64_t pair)
{
    uint64_t match = 0;
    for (uint64_t level = 0; level < work->level_count; level++) {
        const struct join_look look = join_look_of(work, &work->levels[level], point);
        const uint64_t *entry = work->entries + (*look.slot >> 32);
        for (const uint64_t *end = entry + (*look.slot & JOIN_LOW_HALF); entry < end; entry++) {
            if (*entry >> 32 != look.tag)
                continue;
            uint64_t before = match;
            match = join_match_box(match, &work->boxes[*entry & JOIN_LOW_HALF], point, work->width);
            if (match != before && pairs)
                pairs[before >> 32] = pair | (match & JOIN_LOW_HALF);
            if (match && stops_at_first)
                return match;
        }
    }
    return match;
}

PORTABLE void join_count_point(const struct join_work *work, uint64_t point)
{
    work->matches[point] =
        join_find_boxes(work, work->probe_keys + point * work->width, false, NULL, 0);
}

PORTABLE void join_sum_points(const struct join_work *work, uint64_t tile)
{
    uint64_t pairs = 0, end = (tile + 1) * JOIN_TILE_ROWS;
    for (uint64_t point = tile * JOIN_TILE_ROWS; point < end && point < work->rows; point++) {
        work->counts[point] = pairs;
        pairs += work->matches[point] >> 32;
    }
    work->tiles[tile + 1] = pairs;
}

/* Most points lie in one box or none, and need no second search. */
PORTABLE void join_list_point(const struct join_work *work, uint64_t point)
{
    uint64_t *pairs = work->pairs + work->tiles[point / JOIN_TILE_ROWS] + work->counts[point];
    uint64_t match = work->matches[point];
    if (match >> 32 == 1)
        *pairs = point << 32 | (match & JOIN_LOW_HALF);
    else if (match >> 32)
        join_find_boxes(work, work->probe_keys + point * work->width, false, pairs, point << 32);
}

#endif

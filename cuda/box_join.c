/* The steps of the join of points to boxes. */
#include "areas.h"
#include "box_grids.h"

bool join_build_boxes(struct join *join, struct join_box *boxes, uint64_t count, uint64_t axes,
                      uint64_t real_axes)
{
    struct join_work *work = &join->work;
    *work = (struct join_work){.table = JOIN_BOXES, .width = axes, .real_axes = real_axes};
    if (count == 0)
        return true;
    if (!box_grids_choose(work, boxes, count, join->grids, &join->entry_count)) {
        join->executor->failure = "out of memory";
        return false;
    }
    const void *own_boxes = boxes, *levels = join->grids;
    if (!join_reserve_slots(join) ||
        !join_reserve(join, JOIN_DEVICE, &join->entries, join->entry_count) ||
        !join_upload(join, &join->build_keys, &own_boxes, count * (sizeof *boxes / WORD)) ||
        !join_upload(join, &join->levels, &levels,
                     work->level_count * (sizeof *join->grids / WORD)))
        return false;
    work->boxes = own_boxes;
    work->levels = levels;
    work->entries = join->entries.words;
    work->counts = work->slots; /* for JOIN_ZERO */
    return join_launch(join, JOIN_ZERO, work->slot_count + 1) &&
           join_launch(join, JOIN_BOX_TALLY, count) &&
           join_launch(join, JOIN_BOX_PLACE, work->slot_count) &&
           join_launch(join, JOIN_BOX_ENTER, count) && join->executor->wait(join->executor, 0);
}

bool join_count_pairs(struct join *join, const uint64_t *points, uint64_t count,
                      uint64_t *pair_count)
{
    struct join_work *work = &join->work;
    uint64_t tiles = (count + JOIN_TILE_ROWS - 1) / JOIN_TILE_ROWS;
    const void *data = count ? points : NULL;
    if (!join_upload(join, &join->points, &data, count * work->width) ||
        !join_reserve(join, JOIN_DEVICE, &join->matches, count) ||
        !join_reserve(join, JOIN_DEVICE, &join->counts, count) ||
        !join_reserve(join, JOIN_DEVICE, &join->tiles, tiles + 1))
        return false;
    work->rows = count;
    work->probe_keys = data;
    work->matches = join->matches.words;
    work->counts = join->counts.words;
    work->tiles = join->tiles.words;
    bool ok = join_launch(join, JOIN_BOX_COUNT, count) && join_launch(join, JOIN_BOX_SUM, tiles) &&
              join_launch(join, JOIN_SCAN, 1) &&
              join_download(join, &join->pair_count, &work->tiles[tiles], 1);
    *pair_count = join->pair_count;
    return ok;
}

bool join_list_pairs(struct join *join, uint64_t *pairs)
{
    struct join_work *work = &join->work;
    bool is_apart = join->executor->copy != NULL;
    if (join->pair_count == 0)
        return true;
    if (is_apart && !join_reserve(join, JOIN_DEVICE, &join->pairs, join->pair_count))
        return false;
    work->pairs = is_apart ? join->pairs.words : pairs;
    return join_launch(join, JOIN_BOX_LIST, work->rows) &&
           (!is_apart || join_download(join, pairs, work->pairs, join->pair_count));
}

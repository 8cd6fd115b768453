#include "layout/tile_grid.h"

#include <inttypes.h>

#include "util/arith.h"

struct tile {
    struct block *block;
    hsize_t begin, end;   /* along the axis of the sweep */
    uint32_t given_edges; /* a bit for each axis along which a neighbour has its last cells too */
};

struct mosaic {
    const struct plan *plan;
    const struct target *target;
    VEC(struct tile) tiles;
    uint64_t shared_cells;
    struct error *error;
};

static int compare_tiles(const void *left, const void *right)
{
    const struct tile *a = left, *b = right;
    return a->begin == b->begin ? compare_u64(a->block->head.input, b->block->head.input)
                                : compare_u64(a->begin, b->begin);
}

static void tile_box(const struct mosaic *mosaic, const struct tile *tile, struct box *box)
{
    box_set(box, mosaic->target->rank, tile->block->origin, tile->block->count);
}

/* Calls `meet` for each two tiles that share cells. */
static bool sweep(struct mosaic *mosaic,
                  bool (*meet)(struct mosaic *, struct tile *, struct tile *, const struct box *))
{
    const struct tile *end = mosaic->tiles.at + mosaic->tiles.count;
    vec_each (tile, &mosaic->tiles) {
        struct box own, both;
        tile_box(mosaic, tile, &own);
        for (struct tile *other = tile + 1;
             block_has_data(tile->block) && other < end && other->begin < tile->end; other++) {
            tile_box(mosaic, other, &both);
            if (block_has_data(other->block) && box_intersect(&own, &both, &both) &&
                !meet(mosaic, tile, other, &both))
                return false;
        }
    }
    return true;
}

static void note_edge(const struct mosaic *mosaic, struct tile *tile, const struct box *shared)
{
    for (int axis = 0; axis < shared->rank; axis++) {
        struct box edge;
        tile_box(mosaic, tile, &edge);
        edge.start[axis] += edge.count[axis] - 1;
        edge.count[axis] = 1;
        if (tile->block->count[axis] > 1 && box_equal(&edge, shared))
            tile->given_edges |= UINT32_C(1) << axis;
    }
}

static bool note_edges(struct mosaic *mosaic, struct tile *a, struct tile *b,
                       const struct box *both)
{
    note_edge(mosaic, a, both);
    note_edge(mosaic, b, both);
    return true;
}

/* A tile keeps an edge beside a hole, since no other has it. */
static void give_up_shared_edges(struct mosaic *mosaic)
{
    sweep(mosaic, note_edges);
    vec_each (tile, &mosaic->tiles) {
        for (int axis = 0; axis < mosaic->target->rank; axis++)
            tile->block->count[axis] -= tile->given_edges >> axis & 1;
    }
}

/* Whether they touch only where both end, along two axes, as diagonal neighbours do. */
static bool is_corner(const struct box *a, const struct box *b, const struct box *both)
{
    int touching = 0;
    for (int axis = 0; axis < both->rank; axis++)
        touching += both->count[axis] == 1 && a->start[axis] != b->start[axis];
    return touching >= 2;
}

/* `later` is dropped if it repeats `first`. */
static bool check_pair(struct mosaic *mosaic, struct tile *first_tile, struct tile *later_tile,
                       const struct box *both)
{
    const struct block_head *first = &first_tile->block->head;
    struct block_head *later = &later_tile->block->head;
    const char *input = plan_input(mosaic->plan, later->input),
               *label = mosaic->target->entry->label;
    struct box a, b;
    tile_box(mosaic, first_tile, &a);
    tile_box(mosaic, later_tile, &b);
    if (mosaic->target->rule->tiling.shared_edges && is_corner(&a, &b, both)) {
        mosaic->shared_cells += box_volume(both);
        return true;
    }
    if (box_equal(&a, &b) && first->has_digest && later->has_digest) {
        later->form = NOT_FOUND;
        return first->digest == later->digest ||
               fail(mosaic->error,
                    "%s: %s differs from the same stretch of it in %s, so the tiles are not of one "
                    "set; if they are, give it a rule such as first",
                    input, label, plan_input(mosaic->plan, first->input));
    }
    AUTO_FREE char *place = shape_text(both->rank, both->start);
    return fail(mosaic->error,
                "%s: its tile of %s overlaps that of %s at %s; give each tile once, and check the "
                "rule's order and halo",
                input, label, plan_input(mosaic->plan, first->input), place);
}

/* The sweep goes along the axis that has the most tiles, and so the fewest side by side. */
static void sort_tiles(struct mosaic *mosaic, struct blocks blocks)
{
    const struct target *target = mosaic->target;
    int along = 0;
    for (int axis = 1; axis < target->rank; axis++) {
        if (target->dims[axis] / max_u64(1, target->tile[axis]) >
            target->dims[along] / max_u64(1, target->tile[along]))
            along = axis;
    }
    vec_each (block, &blocks) {
        hsize_t begin = block->origin[along];
        vec_append(&mosaic->tiles, (struct tile){block, begin, begin + block->count[along], 0});
    }
    vec_sort(&mosaic->tiles, compare_tiles);
}

static bool find_shape(const struct plan *plan, struct target *target, struct blocks blocks,
                       struct error *error)
{
    for (int axis = 0; axis < target->rank; axis++) {
        const struct block *claimant = NULL;
        target->dims[axis] = 0;
        vec_each (block, &blocks) {
            claimant = !claimant && block->whole[axis] ? block : claimant;
            if (block->whole[axis] && block->whole[axis] != claimant->whole[axis])
                return fail(error,
                            "%s: its tile of %s belongs to a grid of another size than that of %s; "
                            "merge each set by itself",
                            plan_input(plan, block->head.input), target->entry->label,
                            plan_input(plan, claimant->head.input));
            hsize_t end = max_u64(block->whole[axis], block->origin[axis] + block->count[axis]);
            target->dims[axis] = max_u64(target->dims[axis], end);
        }
    }
    return true;
}

bool mosaic_place(struct plan *plan, struct target *target, struct blocks blocks,
                  struct error *error)
{
    if (!find_shape(plan, target, blocks, error))
        return false;
    struct mosaic mosaic = {plan, target, .error = error};
    sort_tiles(&mosaic, blocks);
    if (target->rule->tiling.shared_edges)
        give_up_shared_edges(&mosaic);
    bool fit = sweep(&mosaic, check_pair);
    free(mosaic.tiles.at);
    if (!fit)
        return false;

    uint64_t covered = 0, volume = shape_volume(target->rank, target->dims);
    vec_each (block, &blocks)
        covered += block_has_data(block) ? shape_volume(target->rank, block->count) : 0;
    covered -= mosaic.shared_cells;
    target->has_holes = covered < volume;
    if (!target->has_holes)
        return true;

    AUTO_FREE char *shape = shape_text(target->rank, target->dims);
    if (!target->rule->tiling.holes)
        return fail(
            error,
            "%s: the tiles of %s in this and the other inputs cover %" PRIu64 " of the %" PRIu64
            " cells of %s; find the missing tile, or give the rule holes=allow",
            plan_input(plan, blocks.at->head.input), target->entry->label, covered, volume, shape);
    plan_notice(plan,
                "%s: no tile covers %" PRIu64 " of its %" PRIu64 " cells; they hold the fill value",
                target->entry->label, volume - covered, volume);
    return true;
}

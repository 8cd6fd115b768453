#include "layout/tile_grid.h"

#include <inttypes.h>
#include <string.h>

#include "layout/tile_index.h"
#include "layout/tile_origin.h"
#include "util/arith.h"
#include "util/text.h"

struct tile {
    struct block *block;
    hsize_t begin, end;   /* along the axis that the tiles are sorted by */
    uint32_t given_edges; /* a bit for each axis along which a neighbour has its last cells too */
};

struct tile_grid {
    const struct layout *layout;
    const struct object_layout *object;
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

static void tile_box(const struct tile_grid *grid, const struct tile *tile, struct box *box)
{
    box_set(box, grid->object->rank, tile->block->origin, tile->block->count);
}

/* Calls `meet` for each two tiles that share cells. */
static bool for_each_overlap(struct tile_grid *grid,
                             bool (*visit)(struct tile_grid *, struct tile *, struct tile *,
                                           const struct box *))
{
    const struct tile *end = grid->tiles.at + grid->tiles.count;
    vec_each (tile, &grid->tiles) {
        struct box own, both;
        tile_box(grid, tile, &own);
        for (struct tile *other = tile + 1;
             block_has_data(tile->block) && other < end && other->begin < tile->end; other++) {
            tile_box(grid, other, &both);
            if (block_has_data(other->block) && box_intersect(&own, &both, &both) &&
                !visit(grid, tile, other, &both))
                return false;
        }
    }
    return true;
}

static void note_edge(const struct tile_grid *grid, struct tile *tile, const struct box *shared)
{
    for (int axis = 0; axis < shared->rank; axis++) {
        struct box edge;
        tile_box(grid, tile, &edge);
        edge.start[axis] += edge.count[axis] - 1;
        edge.count[axis] = 1;
        if (tile->block->count[axis] > 1 && box_equal(&edge, shared))
            tile->given_edges |= UINT32_C(1) << axis;
    }
}

static bool note_edges(struct tile_grid *grid, struct tile *a, struct tile *b,
                       const struct box *both)
{
    note_edge(grid, a, both);
    note_edge(grid, b, both);
    return true;
}

/* A tile keeps an edge beside a hole, since no other has it. */
static void give_up_shared_edges(struct tile_grid *grid)
{
    for_each_overlap(grid, note_edges);
    vec_each (tile, &grid->tiles) {
        for (int axis = 0; axis < grid->object->rank; axis++)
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
static bool check_pair(struct tile_grid *grid, struct tile *first_tile, struct tile *later_tile,
                       const struct box *both)
{
    const struct block_head *first = &first_tile->block->head;
    struct block_head *later = &later_tile->block->head;
    const char *input = layout_input(grid->layout, later->input),
               *label = grid->object->entry->label;
    struct box a, b;
    tile_box(grid, first_tile, &a);
    tile_box(grid, later_tile, &b);
    if (grid->object->planned->rule->tiling.shared_edges && is_corner(&a, &b, both)) {
        grid->shared_cells += box_volume(both);
        return true;
    }
    if (box_equal(&a, &b) && first->has_digest && later->has_digest) {
        later->info = NOT_FOUND;
        return first->digest == later->digest ||
               fail(grid->error,
                    "%s: %s differs from the same stretch of it in %s, so the tiles are not of one "
                    "set; if they are, give it a rule such as stack, which keeps each input's, or "
                    "first",
                    input, label, layout_input(grid->layout, first->input));
    }
    AUTO_FREE char *place = shape_text(both->rank, both->start);
    return fail(grid->error,
                "%s: its tile of %s overlaps that of %s at %s; give each tile once, and check the "
                "rule's order and halo",
                input, label, layout_input(grid->layout, first->input), place);
}

/* Sorts along the axis that has the most tiles, and so the fewest side by side. */
static void sort_tiles(struct tile_grid *grid, struct blocks blocks)
{
    const struct object_layout *object = grid->object;
    int along = 0;
    for (int axis = 1; axis < object->rank; axis++) {
        if (object->dims[axis] / max_u64(1, object->tile[axis]) >
            object->dims[along] / max_u64(1, object->tile[along]))
            along = axis;
    }
    vec_each (block, &blocks) {
        hsize_t begin = block->origin[along];
        vec_append(&grid->tiles, (struct tile){.block = block,
                                               .begin = begin,
                                               .end = begin + block->count[along],
                                               .given_edges = 0});
    }
    vec_sort(&grid->tiles, compare_tiles);
}

static bool find_shape(const struct layout *layout, struct object_layout *object,
                       struct blocks blocks, struct error *error)
{
    for (int axis = 0; axis < object->rank; axis++) {
        const struct block *stated_by = NULL;
        object->dims[axis] = 0;
        vec_each (block, &blocks) {
            stated_by = !stated_by && block->whole[axis] ? block : stated_by;
            if (block->whole[axis] && block->whole[axis] != stated_by->whole[axis])
                return fail(error,
                            "%s: its tile of %s belongs to a grid of another size than that of %s; "
                            "merge each set by itself",
                            layout_input(layout, block->head.input), object->entry->label,
                            layout_input(layout, stated_by->head.input));
            hsize_t end = max_u64(block->whole[axis], block->origin[axis] + block->count[axis]);
            object->dims[axis] = max_u64(object->dims[axis], end);
        }
    }
    return true;
}

static char *way_out_of_holes(const struct layout *layout, const struct object_layout *object)
{
    const struct rule *rule = object->planned->rule;
    if (rule->precedence != FROM_PRESET)
        return xstrdup("give the rule holes=allow");
    if (layout->plan->rules->preset && strchr(rule->source, ':'))
        return text_format("copy the rule at %s into a file for --rules, and add holes=allow",
                           rule->source);
    AUTO_FREE char *drop = suggest_rule(object->entry, RULE_DROP);
    return text_format("leave it out with --rule %s", drop);
}

static bool fit_together(struct layout *layout, struct object_layout *object, struct blocks blocks,
                         struct error *error)
{
    if (!tile_index_resolve(layout, object, blocks, error))
        return false;
    if (!find_shape(layout, object, blocks, error))
        return false;
    struct tile_grid grid = {.layout = layout, .object = object, .error = error};
    sort_tiles(&grid, blocks);
    if (object->planned->rule->tiling.shared_edges)
        give_up_shared_edges(&grid);
    bool fit = for_each_overlap(&grid, check_pair);
    free(grid.tiles.at);
    if (!fit)
        return false;

    uint64_t covered = 0, volume = shape_volume(object->rank, object->dims);
    vec_each (block, &blocks)
        covered += block_has_data(block) ? shape_volume(object->rank, block->count) : 0;
    covered -= grid.shared_cells;
    object->has_holes = covered < volume;
    if (!object->has_holes)
        return true;

    AUTO_FREE char *shape = shape_text(object->rank, object->dims);
    AUTO_FREE char *advice = way_out_of_holes(layout, object);
    if (!object->planned->rule->tiling.holes)
        return fail(error,
                    "%s: the tiles of %s in this and the other inputs cover %" PRIu64
                    " of the %" PRIu64 " cells of %s; find the missing tile, or %s",
                    layout_input(layout, blocks.at->head.input), object->entry->label, covered,
                    volume, shape, advice);
    notices_add(layout->notices, object->entry->label,
                "%s: no tile covers %" PRIu64 " of its %" PRIu64 " cells; they hold the fill value",
                object->entry->label, volume - covered, volume);
    return true;
}

bool tile_grid_place(struct layout *layout, struct object_layout *object, struct blocks blocks,
                     struct error *error)
{
    if (fit_together(layout, object, blocks, error))
        return true;
    if (!blocks.at->head.guessed_axes)
        return false;
    AUTO_FREE char *rule = tile_origin_leading_rule(object, blocks.at->head.guessed_axes);
    return fail(error, "%s; but if its last axis holds the components of a vector, use --rule %s",
                error->text, rule);
}

#include "layout/tile_index.h"

#include <inttypes.h>

#include "util/arith.h"

struct indexed_tile {
    uint64_t index;
    struct block *block;
};

static int compare_tiles(const void *left, const void *right)
{
    const struct indexed_tile *a = left, *b = right;
    return a->index == b->index ? compare_u64(a->block->head.input, b->block->head.input)
                                : compare_u64(a->index, b->index);
}

static bool lacks_index(const struct layout *layout, const struct object_layout *object,
                        const struct block *block, int axis, uint64_t index, struct error *error)
{
    return fail(error,
                "%s: no input has tile %" PRIu64 ", counted from 0, along axis %d of %s; find the "
                "missing tile, or check the rule's base and order",
                layout_input(layout, block->head.input), index, axis, object->entry->label);
}

static bool resolve_axis(const struct layout *layout, const struct object_layout *object,
                         struct blocks blocks, int axis, struct error *error)
{
    AUTO_VEC VEC(struct indexed_tile) tiles = {0};
    vec_each (block, &blocks) {
        if (block->head.indexed_axes >> axis & 1)
            vec_append(&tiles, (struct indexed_tile){.index = block->origin[axis], .block = block});
    }
    vec_sort(&tiles, compare_tiles);

    const struct block *model = NULL; /* the first with the latest index */
    uint64_t indexes = 0, end = 0;
    vec_each (tile, &tiles) {
        if (tile->index > indexes)
            return lacks_index(layout, object, tile->block, axis, indexes, error);
        if (!model || tile->index == indexes) {
            model = tile->block;
            indexes++;
            end = saturating_add(end, model->count[axis]);
        }
        if (tile->block->count[axis] != model->count[axis])
            return fail(
                error,
                "%s: its tile of %s has another length along axis %d than that of %s, which "
                "has the same index; check the rule's order, and that the files are of one set",
                layout_input(layout, tile->block->head.input), object->entry->label, axis,
                layout_input(layout, model->head.input));
        tile->block->origin[axis] = end - model->count[axis];
    }
    vec_each (tile, &tiles) {
        if (tile->block->whole[axis] > indexes)
            return lacks_index(layout, object, tile->block, axis, indexes, error);
        tile->block->whole[axis] = end;
    }
    return true;
}

bool tile_index_resolve(const struct layout *layout, const struct object_layout *object,
                        struct blocks blocks, struct error *error)
{
    for (int axis = 0; axis < object->rank; axis++) {
        if (!resolve_axis(layout, object, blocks, axis, error))
            return false;
    }
    return true;
}

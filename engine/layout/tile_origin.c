#include "layout/tile_origin.h"

#include <inttypes.h>
#include <string.h>

#include "layout/tile_numbers.h"
#include "util/text.h"

/* In cells or, for a tile that has an index, in tiles. */
struct stretch {
    int64_t start, length, whole; /* the last is 0 if unknown */
};

/* All that the rule says of one axis. */
struct axis_numbers {
    struct axis_number of[TILE_NUMBERS];
    bool is_indexed;
};

static bool read_numbers(const struct locator *locator, int axis, struct axis_numbers *numbers)
{
    struct axis_number *of = numbers->of;
    for (enum tile_number which = 0; which < TILE_NUMBERS; which++) {
        if (which == TILE_HALO_END)
            of[which] = of[TILE_HALO];
        if (!tile_number_read(locator, which, axis, &of[which]))
            return false;
        if (which == TILE_INDEX && !of[TILE_ORIGIN].found && !of[TILE_INDEX].found)
            return true;
    }
    numbers->is_indexed = of[TILE_INDEX].found;
    if (numbers->is_indexed ? of[TILE_ORIGIN].found || of[TILE_SIZE].found || of[TILE_LAST].found
                            : of[TILE_TILES].found)
        return fail(locator->error,
                    "the rule mixes cells and tiles along axis %d; give origin= with size= or "
                    "last=, or index= with tiles=",
                    axis);
    if (numbers->is_indexed && locator->tiling->shared_edges)
        return fail(locator->error, "index= cannot tell which points tiles share; in place of "
                                    "edges=shared, give each tile's own cells with count=");
    return true;
}

static struct stretch stretch_of(const struct locator *locator, const struct axis_numbers *numbers,
                                 int64_t cells)
{
    const struct axis_number *of = numbers->of;
    int64_t base = of[TILE_BASE].value;
    if (numbers->is_indexed)
        return (struct stretch){
            .start = of[TILE_INDEX].value - base, .length = 1, .whole = of[TILE_TILES].value};
    return (struct stretch){.start = of[TILE_ORIGIN].value - base +
                                     (locator->tiling->origin_in_halo ? of[TILE_HALO].value : 0),
                            .length = cells,
                            .whole = of[TILE_LAST].found ? of[TILE_LAST].value - base + 1
                                                         : of[TILE_SIZE].value};
}

static bool locate_axis(const struct locator *locator, struct block *block, int axis,
                        const struct axis_numbers *numbers)
{
    const struct axis_number *own = &numbers->of[TILE_COUNT];
    int64_t halo = numbers->of[TILE_HALO].value, halo_end = numbers->of[TILE_HALO_END].value;
    int64_t count = (int64_t)block->count[axis] - halo - halo_end;
    /* Values on faces: a tile shares its last ones with the next, unless there is none. */
    int64_t shared = own->found && count > own->value ? count - own->value : 0;
    struct stretch stretch = stretch_of(locator, numbers, count - shared);
    if (stretch.start < 0 || count < shared || halo < 0 || halo_end < 0 || stretch.whole < 0 ||
        (stretch.whole && stretch.start + stretch.length > stretch.whole))
        return fail(locator->error,
                    "along axis %d the tile has %" PRId64 " cells from %s%" PRId64
                    ", which is outside its grid; check the rule's base, order and halo",
                    axis, count - shared, numbers->is_indexed ? "the index " : "", stretch.start);
    int64_t before = locator->tiling->keeps_outer_halo ? halo : 0;
    int64_t after = locator->tiling->keeps_outer_halo ? halo_end : 0;
    if (!stretch.whole && (after || (shared && numbers->is_indexed)))
        return fail(locator->error,
                    "nothing says which tile is the last along axis %d; give the rule %s=", axis,
                    numbers->is_indexed ? "tiles" : "size");

    bool is_first = stretch.start == 0,
         is_last = stretch.whole && stretch.start + stretch.length == stretch.whole;
    block->source[axis] = (hsize_t)(halo - (is_first ? before : 0));
    int64_t kept = count + (is_first ? before : 0) + (is_last ? after : -shared);
    block->count[axis] = (hsize_t)kept;
    block->origin[axis] = (hsize_t)stretch.start;
    block->whole[axis] = (hsize_t)stretch.whole;
    if (numbers->is_indexed) {
        block->head.indexed_axes |= UINT64_C(1) << axis;
        return true;
    }
    block->origin[axis] += (hsize_t)(is_first ? 0 : before);
    block->whole[axis] += (hsize_t)(stretch.whole ? before + shared + after : 0);
    return true;
}

enum {
    MAX_COMPONENTS = 9 /* of a vector or a tensor */
};

static bool has_shape_from(const struct block *block, int first_axis,
                           const struct input_entry *other, const struct object_info *info)
{
    for (int axis = 0; axis < info->fields.rank; axis++) {
        if (block->count[first_axis + axis] != (axis ? info->dims[axis] : other->rows))
            return false;
    }
    return true;
}

char *tile_origin_leading_rule(const struct object_layout *object, int axis_count)
{
    struct buffer axes = {0};
    for (int axis = 0; axis < axis_count; axis++) {
        buffer_append_text(&axes, axis ? " " : "");
        buffer_append_text(&axes, label_number(axis).text);
    }
    AUTO_FREE char *leading = buffer_take_text(&axes);
    AUTO_FREE char *selector = selector_of(object->entry->path, NULL);
    const char *text = object->planned->rule->text, *colon = strchr(find_unescaped(text, "="), ':');
    AUTO_FREE char *settings =
        text_format("axes=%s%s%s", leading, colon ? "," : "", colon ? colon + 1 : "");
    return selector_suggest_with(selector, "tile", settings);
}

/*
 * An origin with fewer numbers than the tile has axes is taken to be for the last ones, as suits a
 * series in time. But the components of a vector field come last. A tile with just as many axes as
 * numbers shows which it is.
 */
static bool check_axes(const struct layout *layout, const struct object_layout *object,
                       const struct locator *locator, struct block *block, int length)
{
    int spare = object->rank - length;
    bool fits_leading = false, fits_trailing = false;
    for_each_object (other, layout) {
        const struct input_entry *entry = locator->view->input_entries[other->id];
        const struct object_info *info = entry ? &layout->catalog->infos.at[entry->info] : NULL;
        if (other->rule_kind != RULE_TILE || !info || info->fields.kind != KIND_DATASET ||
            info->fields.rank != length)
            continue;
        fits_leading |= has_shape_from(block, 0, entry, info);
        fits_trailing |= has_shape_from(block, spare, entry, info);
    }
    hsize_t last = block->count[object->rank - 1];
    bool may_be_vector = !fits_trailing && last <= MAX_COMPONENTS && !(object->unlimited & 1);
    block->head.guessed_axes = may_be_vector ? (uint16_t)length : 0;
    if (!fits_leading && !(may_be_vector && last < block->count[0]))
        return true;

    AUTO_FREE char *rule = tile_origin_leading_rule(object, length);
    if (fits_leading && !fits_trailing)
        return fail(locator->error,
                    "its origin has %d numbers for %d axes, and the tiles beside it show that they "
                    "are not for the last ones; use --rule %s",
                    length, object->rank, rule);
    notices_doubt(
        layout->notices, object->entry->label,
        "%s is placed along its last %d axes, though the last looks like the components of a "
        "vector; if it is, use --rule %s, and otherwise name the last ones with axes=",
        object->entry->label, length, rule);
    return true;
}

static bool guesses_axes(const struct object_layout *object, const struct block *block)
{
    const struct tiling *tiling = &object->planned->rule->tiling;
    return !tiling->dims && !tiling->axis_count && !tiling_named_axes(tiling) &&
           object->planned->rule->precedence != FROM_PRESET &&
           block->head.input == object->entry->variants->first_input;
}

bool tile_origin_find(const struct layout *layout, const struct object_layout *object,
                      const struct input_view *view, struct block *block, struct error *error)
{
    const struct tiling *tiling = &object->planned->rule->tiling;
    struct locator locator = {.path = object->entry->path,
                              .tiling = tiling,
                              .view = view,
                              .info = &view->catalog->infos.at[block->head.info],
                              .shape = block->count,
                              .error = error};
    for (int i = 0; i < tiling->axis_count; i++) {
        if (tiling->axes[i] >= object->rank)
            return fail(error,
                        "axes= names axis %d, but the tile has %d, counted from 0; mend the rule",
                        tiling->axes[i], object->rank);
    }
    int tiled_axes = 0, decomposed_axes = object->decomposed_axes ? object->decomposed_axes : 2;
    for (int axis = 0; axis < object->rank; axis++) {
        struct axis_numbers numbers = {0};
        if (!read_numbers(&locator, axis, &numbers))
            return false;
        struct axis_number place = numbers.of[numbers.is_indexed ? TILE_INDEX : TILE_ORIGIN];
        if (!place.found)
            continue;
        if (!tiled_axes && place.length && axis > 0 && guesses_axes(object, block) &&
            !check_axes(layout, object, &locator, block, place.length))
            return false;
        if (!locate_axis(&locator, block, axis, &numbers))
            return false;
        tiled_axes++;
        decomposed_axes = place.length ? place.length : decomposed_axes;
    }
    /* A coordinate lacks an axis of the decomposition, so several inputs bring each range. */
    block->head.has_digest = tiled_axes < decomposed_axes;
    return true;
}

static int count_named_axes(const struct object_layout *object)
{
    const struct locator locator = {.path = object->entry->path,
                                    .tiling = &object->planned->rule->tiling,
                                    .info = object->info};
    int count = 0;
    for (int axis = 0; axis < object->rank; axis++)
        count += tile_setting_for(&locator, TILE_ORIGIN, axis) ||
                 tile_setting_for(&locator, TILE_INDEX, axis);
    return count;
}

/* Staggered dimensions may have settings of their own, so the number of those does not tell. */
void tile_origin_count_axes(struct layout *layout)
{
    const struct rule_set *rules = layout->plan->rules;
    AUTO_FREE int *most = xcalloc(rules->rules.count, sizeof *most);
    for (int pass = 0; pass < 2; pass++) {
        for_each_object (object, layout) {
            const struct rule *rule = object->planned->rule;
            if (!object_is_array(object) || object->rule_kind != RULE_TILE ||
                !tiling_named_axes(&rule->tiling))
                continue;
            int *axes = &most[rule - rules->rules.at];
            int least = tiling_named_axes(&rule->tiling) > 1 ? 2 : 1,
                own = count_named_axes(object);
            *axes = *axes > least ? *axes : least;
            object->decomposed_axes = *axes = *axes > own ? *axes : own;
        }
    }
}

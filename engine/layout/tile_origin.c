#include "layout/tile_origin.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "plan/rule_operands.h"
#include "read/size_limits.h"
#include "util/paths.h"
#include "util/text.h"

struct locator {
    const struct object_layout *object;
    const struct tiling *tiling;
    const struct input_view *view;
    const struct object_info *info;
    struct error *error;
};

/* A dimension scale is its own scale. */
static const char *scale_of(const struct locator *locator, int axis)
{
    const char *scale = info_scale(locator->info, axis);
    return !scale && axis == 0 && locator->info->fields.is_scale ? locator->object->entry->path
                                                                 : scale;
}

/* Which of the names in dims= an axis has, or -1. Blanks separate names, and | their spellings. */
static int named_position(const struct locator *locator, int axis)
{
    const char *scale = scale_of(locator, axis);
    AUTO_STRINGS strings names = {0};
    struct error unused;
    text_split_words(locator->tiling->dims, &names, &unused);
    for (size_t i = 0; scale && i < names.count; i++) {
        AUTO_STRINGS strings spellings = {0};
        text_split(names.at[i], '|', &spellings);
        vec_each (spelling, &spellings) {
            if (glob_matches(*spelling, path_name(scale)))
                return (int)i;
        }
    }
    return -1;
}

/* Which of `length` numbers is about this axis, or -1. Leading axes, such as time, have none. */
static int position_of(const struct locator *locator, int axis, int length)
{
    int rank = locator->info->fields.rank;
    if (locator->tiling->dims)
        return named_position(locator, axis);
    for (int i = 0, count = locator->tiling->axis_count; i < count; i++) {
        if (locator->tiling->axes[i] == axis)
            return locator->tiling->fortran_order ? count - 1 - i : i;
    }
    if (locator->tiling->axis_count)
        return -1;
    int leading = rank > length ? rank - length : 0;
    int position = locator->tiling->fortran_order ? rank - 1 - axis : axis - leading;
    return position < length ? position : -1;
}

struct operand_value {
    bool found;
    int64_t value;
    int length; /* how many axes the attribute speaks of; 0 if it is a scale's */
};

/* Leaves `number` as it is where the operand says nothing of this axis. */
static bool read_operand(const struct locator *locator, const struct operand *operand, int axis,
                         struct operand_value *number)
{
    if (operand->given && !operand->choice_count)
        *number = (struct operand_value){.found = true, .value = operand->constant, .length = 1};
    if (!operand->choice_count)
        return true;

    const struct selector *choice = operand->choices;
    const struct object_info *info = operand_info(
        operand, locator->view, locator->object->entry->path, scale_of(locator, axis), &choice);
    bool of_scale = text_equal(choice->path, SCALE_PATH);
    if (!info)
        return of_scale || operand != &locator->tiling->origin ||
               fail(locator->error,
                    "the tile has no attribute %s to give its origin; name one with "
                    "tile:origin=@NAME",
                    operand->choices->attribute);

    long double numbers[MAX_RANK];
    int length = (int)info_numbers(info, numbers, MAX_RANK);
    int position = choice->column ? (int)strtol(choice->column, NULL, 10) : 0;
    bool is_single =
        of_scale || choice->column || (length == 1 && operand != &locator->tiling->origin);
    if (!is_single)
        position = position_of(locator, axis, length);
    if (!is_single && !locator->tiling->dims && !locator->tiling->ignores_spare &&
        length > locator->info->fields.rank)
        return fail(locator->error,
                    "the tile has %d axes, but @%s has %d numbers; give it another rule",
                    locator->info->fields.rank, choice->attribute, length);
    if (!is_single && locator->tiling->axis_count && length != locator->tiling->axis_count)
        return fail(locator->error, "axes= names %d axes, but @%s has %d numbers; mend the rule",
                    locator->tiling->axis_count, choice->attribute, length);
    if (position < 0 && length > 0)
        return true;
    if (position < 0 || position >= length || numbers[position] != floorl(numbers[position]) ||
        fabsl(numbers[position]) > MAX_DATASET_BYTES)
        return fail(locator->error, "the tile's @%s does not hold a whole number for axis %d",
                    choice->attribute, axis);
    *number = (struct operand_value){
        .found = true, .value = (int64_t)numbers[position], .length = of_scale ? 0 : length};
    return true;
}

static bool locate_axis(const struct locator *locator, struct block *block, int axis,
                        int64_t origin)
{
    const struct tiling *tiling = locator->tiling;
    struct operand_value base = {0}, size = {0}, last = {0}, own = {0}, halo = {0};
    if (!read_operand(locator, &tiling->base, axis, &base) ||
        !read_operand(locator, &tiling->size, axis, &size) ||
        !read_operand(locator, &tiling->last, axis, &last) ||
        !read_operand(locator, &tiling->count, axis, &own) ||
        !read_operand(locator, &tiling->halo, axis, &halo))
        return false;
    struct operand_value halo_end = halo;
    if (!read_operand(locator, &tiling->halo_end, axis, &halo_end))
        return false;

    int64_t count = (int64_t)block->count[axis] - halo.value - halo_end.value;
    int64_t whole = last.found ? last.value - base.value + 1 : size.value;
    origin += (tiling->origin_in_halo ? halo.value : 0) - base.value;
    if (own.found && count > own.value) {
        /* Values on faces: a tile shares its last ones with the next, unless there is none. */
        int64_t shared = count - own.value;
        count -= whole && origin + own.value == whole ? 0 : shared;
        whole += whole ? shared : 0;
    }
    if (origin < 0 || count < 0 || halo.value < 0 || halo_end.value < 0 || whole < 0 ||
        (whole && origin + count > whole))
        return fail(locator->error,
                    "along axis %d the tile has %" PRId64 " cells from %" PRId64
                    ", which is outside its grid; check the rule's base, order and halo",
                    axis, count, origin);
    block->source[axis] = (hsize_t)halo.value;
    block->origin[axis] = (hsize_t)origin;
    block->count[axis] = (hsize_t)count;
    block->whole[axis] = (hsize_t)whole;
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
static bool check_axes(const struct layout *layout, const struct locator *locator,
                       struct block *block, int length)
{
    const struct object_layout *object = locator->object;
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

static bool guesses_axes(const struct locator *locator, const struct block *block)
{
    const struct object_layout *object = locator->object;
    return !locator->tiling->dims && !locator->tiling->axis_count &&
           object->planned->rule->precedence != FROM_PRESET &&
           block->head.input == object->entry->variants->first_input;
}

bool tile_origin_find(const struct layout *layout, const struct object_layout *object,
                      const struct input_view *view, struct block *block, struct error *error)
{
    const struct tiling *tiling = &object->planned->rule->tiling;
    struct locator locator = {.object = object,
                              .tiling = tiling,
                              .view = view,
                              .info = &view->catalog->infos.at[block->head.info],
                              .error = error};
    for (int i = 0; i < tiling->axis_count; i++) {
        if (tiling->axes[i] >= object->rank)
            return fail(error,
                        "axes= names axis %d, but the tile has %d, counted from 0; mend the rule",
                        tiling->axes[i], object->rank);
    }
    int tiled_axes = 0, decomposed_axes = 2;
    for (int axis = 0; axis < object->rank; axis++) {
        struct operand_value origin = {0};
        if (!read_operand(&locator, &tiling->origin, axis, &origin))
            return false;
        bool is_first_tiled = origin.found && !tiled_axes;
        if (is_first_tiled && origin.length && axis > 0 && guesses_axes(&locator, block) &&
            !check_axes(layout, &locator, block, origin.length))
            return false;
        if (origin.found && !locate_axis(&locator, block, axis, origin.value))
            return false;
        tiled_axes += origin.found;
        decomposed_axes = origin.length ? origin.length : decomposed_axes;
    }
    /* A coordinate lacks an axis of the decomposition, so several inputs bring each range. */
    block->head.has_digest = tiled_axes < decomposed_axes;
    return true;
}

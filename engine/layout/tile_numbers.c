#include "layout/tile_numbers.h"

#include <math.h>

#include "plan/rule_operands.h"
#include "read/size_limits.h"
#include "util/paths.h"
#include "util/text.h"

/* Of a cell. Coordinates such as xmin and dx are rounded, often to single precision. */
static const long double ROUNDING = 0.01;

const char *tile_axis_scale(const struct locator *locator, int axis)
{
    const char *scale = info_scale(locator->info, axis);
    return !scale && axis == 0 && locator->info->fields.is_scale ? locator->path : scale;
}

/* `spellings` has globs with | between. */
static bool has_name(const struct locator *locator, int axis, const char *spellings)
{
    const char *scale = tile_axis_scale(locator, axis);
    AUTO_STRINGS strings globs = {0};
    text_split(spellings, '|', &globs);
    vec_each (glob, &globs) {
        if (scale && glob_matches(text_trim(*glob), path_name(scale)))
            return true;
    }
    return false;
}

/* Which of the names in dims= an axis has, or -1. */
static int named_position(const struct locator *locator, int axis)
{
    AUTO_STRINGS strings names = {0};
    struct error unused;
    text_split_words(locator->tiling->dims, &names, &unused);
    for (size_t i = 0; i < names.count; i++) {
        if (has_name(locator, axis, names.at[i]))
            return (int)i;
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

bool tile_setting_names(const struct tile_setting *setting, const struct locator *locator, int axis)
{
    int64_t number;
    return text_to_integer(setting->axis, -MAX_RANK, MAX_RANK, &number)
               ? axis == (number < 0 ? number + locator->info->fields.rank : number)
               : has_name(locator, axis, setting->axis);
}

const struct tile_setting *tile_setting_for(const struct locator *locator, enum tile_number which,
                                            int axis)
{
    const struct tile_setting *for_all = NULL;
    for (const struct tile_setting *each = locator->tiling->settings[which]; each;
         each = each->earlier) {
        if (!each->axis)
            for_all = for_all ? for_all : each;
        else if (tile_setting_names(each, locator, axis))
            return each;
    }
    return for_all;
}

/* The working out of one setting for one axis. */
struct reading {
    const struct locator *locator;
    const struct tile_setting *setting;
    int axis;
    bool has_failed;
    bool is_of_other_axes;           /* its numbers are, or the axis has no such scale */
    const struct expression *absent; /* the first thing that the input lacks */
    const struct expression *single; /* an attribute with one number, and no index after it */
    const struct expression *last;   /* that was read */
    int length;                      /* of the longest attribute */
    bool is_of_scale;
};

/* Which of a value's numbers is about the axis. False if they do not suit the tile. */
static bool choose_position(struct reading *reading, const struct expression *leaf, int length,
                            int *position)
{
    const struct locator *locator = reading->locator;
    const struct tiling *tiling = locator->tiling;
    if (reading->setting->axis)
        return fail(locator->error, "%s has %d numbers; choose one for %s[%s], as in %s[0]",
                    leaf->text, length, reading->setting->key, reading->setting->axis, leaf->text);
    if (!tiling->dims && !tiling->ignores_spare && length > locator->info->fields.rank)
        return fail(locator->error,
                    "the tile has %d axes, but %s has %d numbers; give it another rule",
                    locator->info->fields.rank, leaf->text, length);
    if (tiling->axis_count && length != tiling->axis_count)
        return fail(locator->error, "axes= names %d axes, but %s has %d numbers; mend the rule",
                    tiling->axis_count, leaf->text, length);
    *position = position_of(locator, reading->axis, length);
    reading->is_of_other_axes |= *position < 0;
    return true;
}

static long double read_value(struct reading *reading, const struct expression *leaf,
                              const struct object_info *info, bool is_of_scale)
{
    long double numbers[MAX_RANK];
    int length = (int)info_numbers(info, numbers, MAX_RANK);
    int position = leaf->index < 0 ? 0 : leaf->index;
    bool is_picked = is_of_scale || leaf->index >= 0;
    if (!is_picked && length > 1 && !choose_position(reading, leaf, length, &position))
        reading->has_failed = true;
    reading->single = !is_picked && length == 1 ? leaf : reading->single;
    reading->length = length > reading->length ? length : reading->length;
    reading->is_of_scale |= is_of_scale;
    reading->last = leaf;
    if (position < 0)
        return 0;
    return position < length && !isnan(numbers[position]) ? numbers[position] : INFINITY;
}

static long double look_up(void *context, const struct expression *leaf)
{
    struct reading *reading = context;
    const struct locator *locator = reading->locator;
    if (leaf->operation == OPERATION_OWN_LENGTH)
        return locator->shape[reading->axis];
    const struct object_info *info =
        operand_info(leaf, locator->view, locator->path, tile_axis_scale(locator, reading->axis));
    bool is_of_scale = text_equal(leaf->selector.path, SCALE_PATH);
    if (leaf->operation == OPERATION_LENGTH || (info && !info_is_value(info))) {
        reading->has_failed = true;
        error_set(locator->error,
                  "%s= takes numbers from attributes and scalar datasets, and %s is neither; mend "
                  "the rule",
                  reading->setting->key, leaf->text);
        return 0;
    }
    if (info)
        return read_value(reading, leaf, info, is_of_scale);
    if (is_of_scale)
        reading->absent = NULL;
    else if (!reading->absent)
        reading->absent = leaf;
    return NAN;
}

static bool lacks_place(const struct reading *reading)
{
    const struct selector *absent = &reading->absent->selector;
    return fail(reading->locator->error,
                "the tile has no %s %s to give its %s; name one with tile:%s=@NAME",
                absent->attribute ? "attribute" : "dataset",
                absent->attribute ? absent->attribute : absent->path, reading->setting->key,
                reading->setting->key);
}

bool tile_number_read(const struct locator *locator, enum tile_number which, int axis,
                      struct axis_number *number)
{
    const struct tile_setting *setting = tile_setting_for(locator, which, axis);
    if (!setting)
        return true;
    struct reading reading = {.locator = locator, .setting = setting, .axis = axis};
    long double value = expression_value(setting->value, look_up, &reading);
    bool is_place = which == TILE_ORIGIN || which == TILE_INDEX;
    if (reading.has_failed)
        return false;
    if (isnan(value))
        return !is_place || !reading.absent || lacks_place(&reading);

    /* One number is a halo for all axes, but a place along one. */
    int position;
    if (is_place && !setting->axis && reading.single && reading.length == 1 &&
        !reading.is_of_scale && !choose_position(&reading, reading.single, 1, &position))
        return false;
    if (reading.is_of_other_axes)
        return true;
    bool computes = expression_computes(setting->value);
    if (!(fabsl(value - roundl(value)) <= (computes ? ROUNDING : 0)) ||
        fabsl(value) > MAX_DATASET_BYTES)
        return computes || !reading.last
                   ? fail(locator->error,
                          "its %s= comes to %s for axis %d, which is not a whole number; mend the "
                          "rule",
                          setting->key, label_number(value).text, axis)
                   : fail(locator->error, "the tile's %s does not hold a whole number for axis %d",
                          reading.last->text, axis);
    bool is_by_name = setting->axis || reading.is_of_scale;
    *number = (struct axis_number){.found = true,
                                   .value = (int64_t)roundl(value),
                                   .length = is_by_name       ? 0
                                             : reading.length ? reading.length
                                                              : 1};
    return true;
}

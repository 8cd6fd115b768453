#include "options/tile_settings.h"

#include <string.h>

#include "util/text.h"

static const char *const number_keys[TILE_NUMBERS] = {
    [TILE_ORIGIN] = "origin", [TILE_INDEX] = "index", [TILE_BASE] = "base",
    [TILE_SIZE] = "size",     [TILE_LAST] = "last",   [TILE_TILES] = "tiles",
    [TILE_COUNT] = "count",   [TILE_HALO] = "halo",   [TILE_HALO_END] = "halo-end"};

static bool axes_parse(const char *text, struct tiling *tiling, struct error *error)
{
    AUTO_STRINGS strings words = {0};
    if (!text_split_words(text, &words, error))
        return false;
    uint64_t seen = 0;
    tiling->axis_count = 0;
    vec_each (word, &words) {
        int64_t axis;
        if (!text_to_integer(*word, 0, COUNT_OF(tiling->axes) - 1, &axis) || seen >> axis & 1)
            return fail(error, "axes= takes different axes from 0, with blanks between, not '%s'",
                        text);
        seen |= UINT64_C(1) << axis;
        tiling->axes[tiling->axis_count++] = (int)axis;
    }
    return true;
}

static bool add_number(struct tiling *tiling, enum tile_number number, const char *axis,
                       const char *text, struct arena *arena, struct error *error)
{
    struct tile_setting setting = {.key = number_keys[number],
                                   .axis = axis,
                                   .value = expression_parse(text, arena, error),
                                   .earlier = tiling->settings[number]};
    tiling->settings[number] = arena_copy(arena, &setting, sizeof setting);
    return setting.value != NULL;
}

static bool set_other(struct tiling *tiling, const char *key, const char *value,
                      struct arena *arena, struct error *error)
{
    const struct {
        const char *key, *off, *on;
        bool *choice;
    } switches[] = {{"order", "c", "fortran", &tiling->fortran_order},
                    {"origin-at", "interior", "halo", &tiling->origin_in_halo},
                    {"outer-halo", "cut", "keep", &tiling->keeps_outer_halo},
                    {"edges", "own", "shared", &tiling->shared_edges},
                    {"spare", "refuse", "ignore", &tiling->ignores_spare},
                    {"holes", "refuse", "allow", &tiling->holes}};
    for (size_t i = 0; i < COUNT_OF(switches); i++) {
        if (!text_equal(key, switches[i].key))
            continue;
        *switches[i].choice = text_equal(value, switches[i].on);
        return *switches[i].choice || text_equal(value, switches[i].off) ||
               fail(error, "%s= takes %s or %s, not '%s'", key, switches[i].off, switches[i].on,
                    value);
    }
    if (text_equal(key, "fill")) {
        tiling->fill = expression_parse(value, arena, error);
        return tiling->fill != NULL;
    }
    if (text_equal(key, "axes"))
        return axes_parse(value, tiling, error);
    if (!text_equal(key, "dims"))
        return fail(
            error,
            "tile has no setting '%s'; it has origin, index, base, order, size, last, "
            "tiles, count, halo, halo-end, outer-halo, origin-at, axes, dims, spare, edges, "
            "holes and fill",
            key);
    tiling->dims = value;
    return true;
}

static bool set(struct tiling *tiling, char *key, const char *value, struct arena *arena,
                struct error *error)
{
    char *axis = strchr(key, '[');
    if (axis && (!text_ends_with(key, "]") || axis[1] == ']'))
        return fail(error, "'%s' must end in [DIMENSION] or [AXIS]", key);
    if (axis) {
        key[strlen(key) - 1] = '\0';
        axis = cut_at(key, axis);
    }
    key = text_trim(key);
    for (enum tile_number number = 0; number < TILE_NUMBERS; number++) {
        if (text_equal(key, number_keys[number]))
            return add_number(tiling, number, axis, value, arena, error);
    }
    if (!set_other(tiling, key, value, arena, error))
        return false;
    return !axis || fail(error, "%s= is for all axes; leave out [%s]", key, axis);
}

bool tiling_parse(char *settings, struct tiling *tiling, struct arena *arena, struct error *error)
{
    for (char *setting = settings, *next; setting; setting = next) {
        next = cut_at(setting, expression_find_comma(setting));
        char *value = cut_at(setting, find_unescaped(setting, "="));
        if (!value || !*value)
            return fail(error, "tile takes settings such as origin=@NAME, not '%s'", setting);
        if (!set(tiling, text_trim(setting), value, arena, error))
            return false;
    }
    if (tiling->dims && tiling->axis_count)
        return fail(error, "axes= and dims= say the same thing; give one of them");
    if (tiling->settings[TILE_ORIGIN] || tiling->settings[TILE_INDEX])
        return true;
    return add_number(tiling, TILE_ORIGIN, NULL, "@origin|@offset|@start", arena, error);
}

int tiling_named_axes(const struct tiling *tiling)
{
    int count = 0;
    for (enum tile_number number = TILE_ORIGIN; number <= TILE_INDEX; number++) {
        for (const struct tile_setting *each = tiling->settings[number]; each; each = each->earlier)
            count += each->axis != NULL;
    }
    return count;
}

#include "layout/mismatch.h"

#include <math.h>

#include "scan/netcdf.h"
#include "util/paths.h"
#include "util/text.h"

static const double ROUNDING = 1e-5; /* of a coordinate's largest value */

enum mismatch mismatch_of_coordinate(const struct layout *layout,
                                     const struct object_layout *object, struct blocks blocks)
{
    if (netcdf_is_bare_dimension(layout->catalog, object->entry->path))
        return MISMATCH_PIECES;
    bool are_apart = true, are_close = true;
    for (const struct block *b = blocks.at + 1; b < blocks.at + blocks.count; b++) {
        const struct block_head *before = &b[-1].head, *now = &b->head;
        if (!now->has_ends || !before->has_ends) { /* names, such as those of stations */
            are_close = false;
            are_apart &= now->digest != before->digest;
            continue;
        }
        double slack = ROUNDING * fmax(fabs(now->first), fabs(now->last));
        are_close &= b->count[0] == b[-1].count[0] && fabs(now->first - before->first) <= slack &&
                     fabs(now->last - before->last) <= slack;
        are_apart &= fmin(now->first, now->last) >= fmax(before->first, before->last) ||
                     fmax(now->first, now->last) <= fmin(before->first, before->last);
    }
    /* Times may be large numbers that lie close together. */
    if (are_apart &&
        (!are_close || object->dims[0] > 1 || netcdf_is_time(layout->catalog, object->entry)))
        return MISMATCH_PIECES;
    return are_close ? MISMATCH_ROUNDING : MISMATCH_VALUES;
}

char *mismatch_advice_of_scalars(const struct layout *layout)
{
    AUTO(id_table_free) struct id_table coordinates = {0};
    netcdf_list_named(layout->catalog, "coordinates", &coordinates);
    for_each_object (object, layout) {
        if (object->action != ACTION_VALUE || object->rule_kind != RULE_SAME ||
            !netcdf_is_listed(&coordinates, object->entry) ||
            !entry_values_differ(layout->catalog, object->entry))
            continue;
        AUTO_FREE char *name = text_quote(object->entry->path);
        AUTO_FREE char *drop = suggest_rule(object->entry, RULE_DROP);
        if (netcdf_differs_by_variable(layout->catalog, object->entry))
            return text_format("the variables each have their own %s, which one file cannot hold; "
                               "merge them by themselves, or leave it out with --rule %s",
                               path_name(object->entry->path), drop);
        return text_format("the files differ in the coordinate %s, which --along %s makes an axis",
                           path_name(object->entry->path), name);
    }
    return NULL;
}

static char *netcdf_advice(const struct layout *layout, const struct object_layout *object)
{
    const struct object_layout *cut = NULL;
    size_t cuts = 0;
    bool has_odd_coordinate = false;
    for_each_object (scale, layout) {
        if (!scale->info->fields.is_scale || scale->mismatch == MISMATCH_NONE)
            continue;
        cut = scale->mismatch == MISMATCH_PIECES ? scale : cut;
        cuts += scale->mismatch == MISMATCH_PIECES;
        has_odd_coordinate |=
            scale->mismatch != MISMATCH_ROUNDING &&
            info_axis_of(object->info, object->entry->path, scale->entry->path) >= 0;
    }
    if (cuts == 1 && info_axis_of(object->info, object->entry->path, cut->entry->path) >= 0) {
        AUTO_FREE char *name = text_quote(cut->entry->path);
        return text_format("the files look like pieces along %s, which --along %s joins",
                           path_name(cut->entry->path), name);
    }
    AUTO_FREE char *by_scalar = cuts ? NULL : mismatch_advice_of_scalars(layout);
    if (by_scalar && !object->info->fields.is_scale && object->mismatch == MISMATCH_VALUES)
        return xstrdup(by_scalar);
    if (object->mismatch == MISMATCH_ROUNDING) {
        AUTO_FREE char *rule = suggest_rule(object->entry, RULE_FIRST);
        return text_format("if that is only rounding, keep the first input's with --rule %s", rule);
    }
    if (has_odd_coordinate || object->mismatch == MISMATCH_SHAPE)
        return xstrdup(
            "the files are not on one grid, so regrid them, or merge each grid's by themselves");
    AUTO_FREE char *rule = suggest_rule(object->entry, RULE_STACK);
    const char *first = info_scale(object->info, 0);
    if (!first || !netcdf_is_bare_dimension(layout->catalog, first))
        return text_format("keep each input's along a new dimension with --rule %s", rule);
    AUTO_FREE char *name = text_quote(first);
    return text_format("keep each input's along a new dimension with --rule %s, or, if the files "
                       "are pieces along %s, join them with --along %s",
                       rule, path_name(first), name);
}

/* A preset's format has readers, which a stack or one input's value would break or mislead. */
char *mismatch_advice(const struct layout *layout, const struct object_layout *object)
{
    const struct rule *rule = object->planned->rule;
    const char *preset = layout->plan->rules->preset;
    bool is_presets = rule && rule->precedence == FROM_PRESET;
    if (rule && rule->kind == RULE_SAME && rule->argument)
        return xstrdup(rule->argument);
    if (is_presets && (!preset || text_equal(preset, "netcdf")))
        return netcdf_advice(layout, object);
    if (is_presets || (preset && object->mismatch == MISMATCH_SHAPE))
        return text_format(
            "the preset %s needs it to agree, so check that the files are of one set", preset);
    bool is_shape = object->mismatch == MISMATCH_SHAPE;
    AUTO_FREE char *other = suggest_rule(object->entry, is_shape ? RULE_PER_RANK : RULE_FIRST);
    return text_format("give it another rule, such as --rule %s%s", other,
                       is_shape ? "" : ", or stack");
}

#include "options/box_spec.h"

#include <math.h>
#include <string.h>

#include "options/object_selector.h"
#include "util/paths.h"
#include "util/text.h"

static int group_length(const char *path)
{
    return (int)(path_name(path) - path);
}

static bool parse_siblings(const char *text, word_list *paths, struct arena *arena)
{
    if (!plain_paths(text, paths, arena))
        return false;
    vec_each (path, paths) {
        if (group_length(*path) != group_length(paths->at[0]) ||
            strncmp(*path, paths->at[0], (size_t)group_length(*path)) != 0)
            return false;
        for (const char **other = paths->at; other < path; other++) {
            if (text_equal(*other, *path))
                return false;
        }
    }
    return true;
}

char *box_spec_result(const struct box_spec *spec, const word_list *points, const char *ending)
{
    AUTO_FREE char *group = xstrndup(points->at[0], (size_t)group_length(points->at[0]) - 1);
    return text_format("%.*s%s.%s", group_length(spec->corners.at[LOW]), spec->corners.at[LOW],
                       *group ? path_name(group) : "points", ending);
}

static bool parse_points(struct box_spec *spec, const char *text, struct error *error)
{
    vec_append(&spec->points, (word_list){0});
    word_list *own = vec_last(&spec->points);
    if (!parse_siblings(text, own, &spec->arena) || own->count > MAX_AXES)
        return fail(error,
                    "--points '%s' is neither one dataset, nor two or three different ones of one "
                    "group; write /gas/pos, or /gas/x,/gas/y",
                    text);
    AUTO_FREE char *result = box_spec_result(spec, own, "rows");
    for (const word_list *other = spec->points.at; other < own; other++) {
        AUTO_FREE char *taken = box_spec_result(spec, other, "rows");
        if (text_equal(taken, result))
            return fail(error,
                        "the points %s and %s would both be listed in %s; give --points once for a "
                        "group of that name, with commas between its columns",
                        other->at[0], own->at[0], result);
    }
    return true;
}

static bool parse_periods(struct box_spec *spec)
{
    AUTO_STRINGS strings words = {0};
    text_split(spec->period_text, ',', &words);
    spec->period_count = words.count;
    for (size_t axis = 0; axis < MAX_AXES && words.count <= MAX_AXES; axis++) {
        char *text = text_trim(words.at[axis < words.count ? axis : 0]), *end;
        double period = spec->periods[axis] = strtod(text, &end);
        if (end == text || *end || !(period == 0 || (period > 0 && isnormal(period / 2))))
            return false;
    }
    return words.count <= MAX_AXES;
}

bool box_spec_parse(struct box_spec *spec, struct error *error)
{
    if (!spec->point_texts.count && !spec->corner_text && !spec->file && !spec->period_text &&
        !spec->keeps_only_inside && !spec->max_pairs)
        return true;
    if (!spec->point_texts.count || !spec->corner_text)
        return fail(error,
                    "a join to boxes needs both --points and --boxes, as in --points /gas/pos "
                    "--boxes /halos/low,/halos/high");
    if (!parse_siblings(spec->corner_text, &spec->corners, &spec->arena) ||
        spec->corners.count != 2)
        return fail(error,
                    "--boxes '%s' is not LOW,HIGH; name two datasets of one group, as in "
                    "/halos/low,/halos/high",
                    spec->corner_text);
    vec_each (text, &spec->point_texts) {
        if (!parse_points(spec, *text, error))
            return false;
    }
    return !spec->period_text || parse_periods(spec) ||
           fail(error,
                "--period '%s' is not a length, or one for each axis; write 100, or 100,100,0 if "
                "the third does not wrap",
                spec->period_text);
}

void box_spec_free(struct box_spec *spec)
{
    vec_each (points, &spec->points)
        free(points->at);
    free(spec->points.at);
    free(spec->point_texts.at);
    free(spec->corners.at);
    arena_free(&spec->arena);
}

#include "info_tables.h"

#include <float.h>
#include <inttypes.h>
#include <string.h>

#include "table.h"
#include "util/arith.h"
#include "util/log.h"
#include "util/text.h"

enum {
    MAX_TYPE_WIDTH = 20
};

static const struct table_column size_columns[] = {
    {.heading = "dataset"},
    {.heading = "type"},
    {.heading = "shape"},
    {.heading = "values", .is_right = true},
    {.heading = "stored", .is_right = true},
    {.heading = "ratio", .is_right = true},
};

static const struct table_column statistics_columns[] = {
    {.heading = "statistics"},
    {.heading = "minimum", .is_right = true},
    {.heading = "maximum", .is_right = true},
    {.heading = "NaN", .is_right = true},
    {.heading = "fill", .is_right = true},
    {.heading = "distinct", .is_right = true},
    {.heading = "mean", .is_right = true},
    {.heading = "std", .is_right = true},
};

static void print_paragraph(const struct table_column *columns, size_t count, const strings *cells)
{
    if (!cells->count)
        return;
    log_result("%s", "");
    table_print(columns, count, cells);
}

static void add_sizes(strings *cells, const struct entry *entry, const struct object_info *info,
                      uint64_t stored)
{
    hsize_t dims[MAX_RANK] = {entry->variants->rows};
    for (int axis = 1; axis < info->fields.rank; axis++)
        dims[axis] = info->dims[axis];
    uint64_t bytes =
        saturating_multiply(shape_volume(info->fields.rank, dims), info->fields.element_size);
    AUTO_H5 hid_t type = type_decode(info->type);
    char *type_name = type_text(type);
    if (strlen(type_name) > MAX_TYPE_WIDTH)
        type_name[strcspn(type_name, "{")] = '\0';
    /* What a variable value holds lies in heaps, which datasets share. */
    bool is_known = !info->fields.has_pointers;

    vec_append(cells, xstrdup(entry->path));
    vec_append(cells, type_name);
    vec_append(cells, shape_text(info->fields.rank, dims));
    vec_append(cells, xstrdup(is_known ? label_bytes(bytes).text : "-"));
    vec_append(cells, xstrdup(is_known ? label_bytes(stored).text : "-"));
    vec_append(cells, is_known && stored ? text_format("%.2f", (double)bytes / (double)stored)
                                         : xstrdup("-"));
}

bool info_tables_sizes(struct reader *reader, const struct catalog *catalog, struct error *error)
{
    AUTO_STRINGS strings cells = {0};
    vec_each (entry, &catalog->entries) {
        const struct object_info *info = variant_info(catalog, entry->variants);
        if (info->fields.kind != KIND_DATASET || info->problem)
            continue;
        if (!reader_open(reader, 0, entry->path, error))
            return false;
        add_sizes(&cells, entry, info, reader_stored_bytes(reader));
    }
    print_paragraph(size_columns, COUNT_OF(size_columns), &cells);
    return true;
}

static char *extreme_text(const struct statistics *statistics, long double value)
{
    if (!statistics->distinct)
        return xstrdup("-");
    return statistics->is_integer ? text_format("%.0Lf", value)
                                  : text_format("%.*Lg", FLT_DIG + 1, value);
}

static char *moment_text(const struct moments *moments, long double value)
{
    return moments->count ? text_format("%.*Lg", FLT_DIG + 1, value) : xstrdup("-");
}

void info_tables_statistics(const struct manifest *manifest)
{
    AUTO_STRINGS strings cells = {0};
    vec_each (dataset, &manifest->datasets) {
        vec_each (own, &dataset->statistics) {
            vec_append(&cells, statistics_label(dataset->path, own));
            vec_append(&cells, extreme_text(own, own->least));
            vec_append(&cells, extreme_text(own, own->most));
            vec_append(&cells, text_format("%" PRIu64, own->nans));
            vec_append(&cells, text_format("%" PRIu64, own->fills));
            vec_append(&cells,
                       text_format("%s%" PRIu64, own->distinct > DISTINCT_MAX_EXACT ? "~" : "",
                                   own->distinct));
            vec_append(&cells, moment_text(&own->moments, moments_mean(&own->moments)));
            vec_append(&cells, moment_text(&own->moments, moments_deviation(&own->moments)));
        }
    }
    print_paragraph(statistics_columns, COUNT_OF(statistics_columns), &cells);
}

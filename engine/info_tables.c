#include "info_tables.h"

#include <float.h>
#include <inttypes.h>
#include <string.h>

#include "hdf5/library.h"
#include "read/input_file.h"
#include "util/arith.h"
#include "util/log.h"
#include "util/text.h"

enum {
    COLUMNS = 6,
    MAX_WIDTH = 48, /* a longer cell pushes the rest of its line aside */
    MAX_TYPE_WIDTH = 20,
};

/* The cells, row after row. The first row holds the headings. */
typedef strings table;

static void add_cell(table *cells, const char *text)
{
    vec_append(cells, xstrdup(text));
}

static void add_headings(table *cells, const char *headings)
{
    text_split(headings, ',', cells);
}

/* Words come first, and stand to the left; numbers stand to the right. */
static void print_table(const table *cells, size_t word_columns)
{
    int widths[COLUMNS] = {0};
    if (cells->count <= COLUMNS)
        return;
    for (size_t i = 0; i < cells->count; i++)
        widths[i % COLUMNS] =
            (int)max_u64((uint64_t)widths[i % COLUMNS], min_u64(MAX_WIDTH, strlen(cells->at[i])));
    log_result("%s", "");
    for (size_t first = 0; first < cells->count; first += COLUMNS) {
        AUTO_FREE char *line = xstrdup("");
        for (size_t i = 0; i < COLUMNS; i++) {
            AUTO_FREE char *start = line;
            line = text_format("%s  %*s", start, i < word_columns ? -widths[i] : widths[i],
                               cells->at[first + i]);
        }
        log_result("%s", line);
    }
}

static void add_sizes(table *cells, const struct entry *entry, const struct object_info *info,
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

    add_cell(cells, entry->path);
    vec_append(cells, type_name);
    vec_append(cells, shape_text(info->fields.rank, dims));
    add_cell(cells, is_known ? label_bytes(bytes).text : "-");
    add_cell(cells, is_known ? label_bytes(stored).text : "-");
    vec_append(cells, is_known && stored ? text_format("%.2f", (double)bytes / (double)stored)
                                         : xstrdup("-"));
}

bool info_tables_sizes(const struct input *file, const struct catalog *catalog, struct error *error)
{
    AUTO_STRINGS table cells = {0};
    struct input_file source = {.input = file};
    bool ok = input_file_open(&source, false, error);
    add_headings(&cells, "dataset,type,shape,values,stored,ratio");
    vec_each (entry, &catalog->entries) {
        const struct object_info *info = variant_info(catalog, entry->variants);
        if (!ok || info->fields.kind != KIND_DATASET || info->problem)
            continue;
        AUTO_H5 hid_t dataset = H5Dopen2(source.file, entry->path, H5P_DEFAULT);
        ok = dataset >= 0 || fail(error, "%s: %s cannot be read (%s), so the file is damaged",
                                  file->label, entry->path, h5_reason());
        if (ok)
            add_sizes(&cells, entry, info, H5Dget_storage_size(dataset));
    }
    input_file_close(&source);
    if (ok)
        print_table(&cells, 3);
    return ok;
}

static char *extreme_text(const struct statistics *statistics, long double value)
{
    if (!statistics->distinct)
        return xstrdup("-");
    return statistics->is_integer ? text_format("%.0Lf", value)
                                  : text_format("%.*Lg", FLT_DIG + 1, value);
}

void info_tables_statistics(const struct manifest *manifest)
{
    AUTO_STRINGS table cells = {0};
    add_headings(&cells, "statistics,minimum,maximum,NaN,fill,distinct");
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
        }
    }
    print_table(&cells, 1);
}

#include "keys/key_reader.h"

#include <inttypes.h>

#include "util/paths.h"
#include "util/text.h"

struct key_column {
    char *path;
    struct buffer words;
    uint64_t width;
    enum number_kind kind;
};

static bool open_column(struct key_column *column, const struct plan *plan, struct reader *reader,
                        uint32_t input, bool is_key, const struct object_info **info,
                        struct error *error)
{
    const struct description *description = reader_open(reader, input, column->path, error);
    if (!description)
        return false;
    *info = &description->info;
    column->width = shape_volume((*info)->fields.rank - 1, (*info)->dims + 1);
    AUTO_H5 hid_t type = type_decode((*info)->type);
    if (number_kind_of(type, &column->kind) &&
        (is_key ? column->kind != NUMBER_REAL && column->width - 1 < MAX_KEY_WIDTH
                : column->width == 1))
        return true;
    AUTO_FREE char *name = type_text(type);
    AUTO_FREE char *wanted =
        is_key ? text_format("a key is 1 to %d integers a row; choose another -k", MAX_KEY_WIDTH)
               : xstrdup("one number of up to 64 bits is needed; choose another column");
    return fail(error, "%s: %s has %" PRIu64 " of %s in a row, but %s", plan_input(plan, input),
                column->path, column->width, name, wanted);
}

static bool read_words(const struct key_column *column, const struct object_info *info,
                       struct reader *reader, uint64_t first, uint64_t rows, uint64_t *words,
                       struct error *error)
{
    struct box box;
    box_set(&box, info->fields.rank, NULL, info->dims);
    box.start[0] = first;
    box.count[0] = rows;
    if (!reader_read_now(reader, &box, info->type, words, error))
        return false;
    AUTO_H5 hid_t type = type_decode(info->type);
    H5Tconvert(type, number_kind_type(column->kind), box_volume(&box), words, NULL, H5P_DEFAULT);
    return true;
}

bool numbers_read(uint64_t *words, enum number_kind *kind, const struct plan *plan,
                  struct reader *reader, const struct row_range *range, const char *name,
                  struct error *error)
{
    AUTO_FREE char *path = path_join(range->group, name);
    struct key_column column = {.path = path};
    const struct object_info *info;
    if (!open_column(&column, plan, reader, range->input, false, &info, error))
        return false;
    *kind = column.kind;
    return read_words(&column, info, reader, range->first, range->rows, words, error);
}

static bool read_key_column(struct key_column *column, const struct plan *plan,
                            struct reader *reader, const struct row_range *range,
                            bool is_from_source, struct error *error)
{
    const struct object_info *info;
    if (!open_column(column, plan, reader, range->input, true, &info, error))
        return false;
    uint64_t *words =
        (uint64_t *)buffer_resize(&column->words, range->rows * column->width * sizeof *words);
    if (!is_from_source)
        return read_words(column, info, reader, range->first, range->rows, words, error);
    if (!read_words(column, info, reader, 0, 1, words, error))
        return false;
    for (uint64_t row = 1; row < range->rows; row++)
        words[row] = words[0];
    return true;
}

static void lay_side_by_side(struct key_rows *to, const struct key_column *columns, size_t count,
                             uint64_t rows)
{
    uint64_t width = to->width;
    uint64_t *words = (uint64_t *)buffer_extend(&to->words, rows * width * sizeof *words);
    to->rows += rows;
    to->signed_words = 0;
    for (uint64_t i = 0, at = 0; i < count; i++) {
        const uint64_t *from = (const uint64_t *)columns[i].words.data;
        for (uint64_t k = 0, step = columns[i].width; k < step; k++, at++) {
            to->signed_words |= (uint64_t)(columns[i].kind == NUMBER_SIGNED) << at;
            for (uint64_t row = 0; row < rows; row++)
                words[row * width + at] = from[row * step + k];
        }
    }
}

bool key_rows_read(struct key_rows *to, const struct plan *plan, struct reader *reader,
                   const struct row_range *range, uint64_t source_columns, struct error *error)
{
    const struct key_spec *key = plan->key;
    struct key_column columns[MAX_KEY_WIDTH];
    size_t count = 0;
    uint64_t width = 0;
    bool ok = true;
    for (; ok && count < key->columns.count; width += columns[count++].width) {
        bool is_from_source = source_columns >> count & 1;
        const char *name = is_from_source ? key->sources.at[count] : key->columns.at[count];
        columns[count] = (struct key_column){.path = path_join(range->group, name)};
        ok = read_key_column(&columns[count], plan, reader, range, is_from_source, error);
    }
    uint64_t wanted = to->width ? to->width : MAX_KEY_WIDTH;
    if (ok && (to->width ? width != wanted : width > wanted))
        ok = fail(error,
                  "%s: the key in %s has %" PRIu64 " numbers a row, but %s %" PRIu64
                  "; choose another -k",
                  plan_input(plan, range->input), range->group, width,
                  to->width ? "that of the events has" : "the limit is", wanted);
    if (ok) {
        to->width = width;
        lay_side_by_side(to, columns, count, range->rows);
    }
    for (size_t i = 0; i < count; i++) {
        free(columns[i].path);
        buffer_free(&columns[i].words);
    }
    return ok;
}

char *key_text(const uint64_t *key, uint64_t width, uint64_t signed_words)
{
    struct buffer text = {0};
    for (uint64_t i = 0; i < width; i++) {
        AUTO_FREE char *word =
            number_text(key[i], signed_words >> i & 1 ? NUMBER_SIGNED : NUMBER_UNSIGNED);
        buffer_append_text(&text, i ? "," : "");
        buffer_append_text(&text, word);
    }
    return buffer_take_text(&text);
}

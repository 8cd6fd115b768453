#include "io/keys.h"

#include <inttypes.h>
#include <string.h>

#include "base/files.h"
#include "base/text.h"

#define ALL_ROWS UINT64_MAX

static uint64_t *words_of(const struct key_rows *keys)
{
    return (uint64_t *)keys->words.data;
}

/* Reads rows of one column as 64-bit words. It may have several to a row. */
static bool read_column(struct keys *keys, struct reader *reader, const char *path, uint64_t first,
                        uint64_t rows, struct key_rows *column, struct error *error)
{
    const struct description *description = reader_open(reader, keys->input, path, error);
    if (!description)
        return false;
    const struct form *form = &description->form;
    AUTO_H5 hid_t type = type_decode(form->type);
    column->rows = rows == ALL_ROWS ? description->rows : rows;
    column->width = shape_volume(form->facts.rank - 1, form->dims + 1);
    if (H5Tget_class(type) != H5T_INTEGER || form->facts.element_size > sizeof(uint64_t) ||
        column->width == 0 || column->width > MAX_KEY_WIDTH) {
        AUTO_FREE char *name = type_text(type);
        return fail(error, "%s: %s is %s, but a key is 1 to %d integers a row; choose another -k",
                    plan_input(keys->plan, keys->input), path, name, MAX_KEY_WIDTH);
    }
    column->signed_words =
        H5Tget_sign(type) == H5T_SGN_NONE ? 0 : UINT64_MAX >> (64 - column->width);

    struct box box;
    box_set(&box, form->facts.rank, NULL, form->dims);
    box.start[0] = first;
    box.count[0] = column->rows;
    void *values = buffer_resize(&column->words, box_volume(&box) * sizeof(uint64_t));
    if (!reader_finish(reader, reader_read(reader, &box, form->type, values, error), error))
        return false;
    H5Tconvert(type, column->signed_words ? H5T_NATIVE_INT64 : H5T_NATIVE_UINT64, box_volume(&box),
               values, NULL, H5P_DEFAULT);
    return true;
}

/* Appends the keys of some rows of a group, whose columns it lays side by side. */
static bool read_keys(struct keys *keys, struct reader *reader, const char *group, uint64_t first,
                      uint64_t rows, struct key_rows *to, struct error *error)
{
    const strings *names = &keys->plan->options->key.columns;
    AUTO_FREE struct key_rows *columns = xcalloc(names->count, sizeof *columns);
    uint64_t width = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < names->count; i++) {
        AUTO_FREE char *path = path_join(group, names->at[i]);
        ok = read_column(keys, reader, path, first, rows, &columns[i], error);
        width += columns[i].width;
    }
    if (ok && (width > MAX_KEY_WIDTH || (to->width && width != to->width)))
        ok = fail(error,
                  "%s: the key in %s has %" PRIu64 " numbers a row, unlike the event table's; "
                  "choose another -k",
                  plan_input(keys->plan, keys->input), group, width);

    rows = ok ? columns[0].rows : 0;
    uint64_t *words = (uint64_t *)buffer_extend(&to->words, rows * width * sizeof *words);
    to->signed_words = 0;
    for (uint64_t i = 0, at = 0; i < names->count; at += columns[i++].width) {
        const uint64_t *from = words_of(&columns[i]);
        for (uint64_t row = 0; row < rows; row++) {
            for (uint64_t k = 0; k < columns[i].width; k++)
                words[row * width + at + k] = *from++;
        }
        to->signed_words |= ok ? columns[i].signed_words << at : 0;
        buffer_free(&columns[i].words);
    }
    to->rows += rows;
    to->width = width;
    return ok;
}

static char *key_text(const uint64_t *key, uint64_t width, uint64_t signed_words)
{
    struct buffer text = {0};
    for (uint64_t i = 0; i < width; i++) {
        AUTO_FREE char *word = signed_words >> i & 1 ? text_format("%" PRId64, (int64_t)key[i])
                                                     : text_format("%" PRIu64, key[i]);
        buffer_append_text(&text, i ? "," : "");
        buffer_append_text(&text, word);
    }
    return buffer_take_text(&text);
}

static bool build_table(struct keys *keys, struct reader *reader, const struct part *part,
                        struct error *error)
{
    if (keys->has_table && keys->input == part->head.input)
        return true;
    const char *table = keys->plan->options->key.table;
    struct key_rows *events = &keys->events;
    keys->input = part->head.input;
    events->rows = events->width = events->words.size = 0;
    keys->has_table =
        part->facts->rows == 0 || read_keys(keys, reader, table, 0, ALL_ROWS, events, error);
    if (!keys->has_table || !events->rows)
        return keys->has_table;

    uint64_t repeat;
    joiner_build(keys->joiner, words_of(events), events->rows, events->width, &repeat);
    if (repeat == JOIN_NO_ROW)
        return true;
    AUTO_FREE char *key =
        key_text(words_of(events) + repeat * events->width, events->width, events->signed_words);
    return fail(error,
                "%s: %s lists the event %s twice, the second time in row %" PRIu64 "; add the "
                "columns that tell them apart, as in -k %s/run,%s/subrun,%s/evt",
                plan_input(keys->plan, keys->input), table, key, repeat, table, table, table);
}

/* -1 and 2^64 - 1 have the same bits, but are different events. */
static bool differs_in_sign(const uint64_t *key, uint64_t mixed_words)
{
    for (; mixed_words; mixed_words &= mixed_words - 1) {
        if (key[__builtin_ctzll(mixed_words)] >> 63)
            return true;
    }
    return false;
}

static bool store_matches(const struct keys *keys, struct parcel *parcel, uint64_t first,
                          uint64_t signed_words, struct error *error)
{
    const struct plan *plan = keys->plan;
    const struct part *part = &parcel->part;
    const uint64_t *matches = (const uint64_t *)keys->matches.data + first;
    uint64_t width = keys->probes.width, mixed_words = signed_words ^ keys->events.signed_words;
    int64_t *seq = (int64_t *)parcel->values;
    for (uint64_t row = 0; row < part->box.count[0]; row++) {
        const uint64_t *key = words_of(&keys->probes) + (first + row) * width;
        if (matches[row] != JOIN_NO_ROW && !differs_in_sign(key, mixed_words)) {
            seq[row] = (int64_t)(matches[row] + part->facts->rows_before);
        } else if ((seq[row] = plan->options->key_missing) == UNSET) {
            AUTO_FREE char *text = key_text(key, width, signed_words);
            AUTO_FREE char *group = path_folder(plan->targets[part->head.target].entry->path);
            return fail(error,
                        "%s: row %" PRIu64
                        " of %s has the key %s, which %s does not list; give such "
                        "rows a value with --key-missing=-1",
                        plan_input(plan, keys->input), (uint64_t)part->source[0] + row, group, text,
                        plan->options->key.table);
        }
    }
    return true;
}

bool keys_derive(struct keys *keys, struct reader *reader, struct parcel **parcels, size_t count,
                 struct error *error)
{
    if (!build_table(keys, reader, &parcels[0]->part, error))
        return false;
    struct key_rows *probes = &keys->probes;
    AUTO_FREE uint64_t *signs = xcalloc(count, sizeof *signs);
    probes->rows = probes->words.size = 0;
    probes->width = keys->events.width;
    for (size_t i = 0; i < count; i++) {
        const struct part *part = &parcels[i]->part;
        AUTO_FREE char *group = path_folder(keys->plan->targets[part->head.target].entry->path);
        if (!read_keys(keys, reader, group, part->source[0], part->box.count[0], probes, error))
            return false;
        signs[i] = probes->signed_words;
    }

    void *matches = buffer_resize(&keys->matches, probes->rows * sizeof(uint64_t));
    if (keys->events.rows)
        joiner_probe(keys->joiner, words_of(probes), probes->rows, matches);
    else
        memset(matches, 0xff, keys->matches.size);
    for (uint64_t i = 0, first = 0; i < count; first += parcels[i++]->part.box.count[0]) {
        if (!store_matches(keys, parcels[i], first, signs[i], error))
            return false;
    }
    return true;
}

void keys_free(struct keys *keys)
{
    buffer_free(&keys->events.words);
    buffer_free(&keys->probes.words);
    buffer_free(&keys->matches);
}

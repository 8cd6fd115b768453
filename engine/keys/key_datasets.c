#include "keys/key_datasets.h"

#include <inttypes.h>

#include "options/object_selector.h"
#include "read/size_limits.h"
#include "util/paths.h"
#include "util/text.h"

#define NO_ROWS UINT64_MAX

struct deriver {
    const struct key_options *options;
    const char *label;
    struct catalog *catalog;
    input_entry_list *input_entries;
    size_t first;
    size_t *position_of; /* by entry: 1 + its position in `input_entries`, or 0 */
    size_t entry_count;
};

static const struct object_info *info_of(const struct deriver *deriver,
                                         const struct input_entry *input_entry)
{
    return &deriver->catalog->infos.at[input_entry->info];
}

/* Only among what the input has of its own. Valid until the next addition. */
static struct input_entry *find(const struct deriver *deriver, const char *group, const char *name)
{
    AUTO_FREE char *path = path_join(group, name);
    uint32_t entry = catalog_find(deriver->catalog, path, NULL);
    size_t position = entry < deriver->entry_count ? deriver->position_of[entry] : 0;
    return position ? &deriver->input_entries->at[position - 1] : NULL;
}

/* Groups may share a column through links. */
static const struct input_entry *find_array(const struct deriver *deriver, const char *group,
                                            const char *name)
{
    const struct input_entry *input_entry = find(deriver, group, name);
    for (int hop = 0; input_entry && hop < MAX_LINK_HOPS; hop++) {
        const struct object_info *info = info_of(deriver, input_entry);
        if (!info->link_target || info->link_file)
            break;
        AUTO_FREE char *path =
            path_beside(deriver->catalog->entries.at[input_entry->entry].path, info->link_target);
        input_entry = find(deriver, "/", path);
    }
    return input_entry && info_of(deriver, input_entry)->fields.rank > 0 ? input_entry : NULL;
}

/* Like `model`, if that is not NULL; otherwise of int64. A .seq replaces the input's own. */
static void add(struct deriver *deriver, const char *group, const char *name, enum derivation how,
                uint64_t rows, const struct object_info *model)
{
    AUTO_BUFFER struct buffer int64 = {0};
    type_encode(H5T_NATIVE_INT64, &int64);
    const hsize_t dims[] = {0, how == DERIVED_COUNTS ? 2 : 1};
    struct object_info info = {
        .fields = {.kind = KIND_DATASET,
                   .rank = model ? model->fields.rank : 2,
                   .unlimited = 1,
                   .element_size = model ? model->fields.element_size : sizeof(int64_t),
                   .is_empty = rows == 0 && how != DERIVED_COUNTS,
                   .is_derived = how},
        .type = model ? model->type : buffer_bytes(&int64),
        .dims = model ? model->dims : dims};

    input_entry_list *input_entries = deriver->input_entries;
    AUTO_FREE char *path = path_join(group, name);
    struct input_entry input_entry = catalog_add(deriver->catalog, path, NULL, &info, rows,
                                                 input_entries->at[deriver->first].input,
                                                 (uint32_t)(input_entries->count - deriver->first));
    struct input_entry *old = find(deriver, group, name);
    if (old && how != DERIVED_COUNTS)
        *old = input_entry;
    else
        vec_append(input_entries, input_entry);
}

/* A column that --key-from supplies counts as there. `rows` is NO_ROWS if another is not. */
static bool find_key_rows(const struct deriver *deriver, const char *group, uint64_t *rows,
                          struct error *error)
{
    const struct key_spec *key = &deriver->options->spec;
    const char *odd_name = NULL;
    uint64_t odd_rows = 0;
    *rows = NO_ROWS;
    for (size_t i = 0; i < key->columns.count; i++) {
        const struct input_entry *column = find_array(deriver, group, key->columns.at[i]);
        if (!column && key->sources.at[i] && text_equal(group, key->table) &&
            !find(deriver, group, key->columns.at[i]))
            continue;
        if (!column) {
            *rows = NO_ROWS;
            return true;
        }
        if (*rows == NO_ROWS) {
            *rows = column->rows;
        } else if (*rows != column->rows) {
            odd_name = key->columns.at[i];
            odd_rows = column->rows;
        }
    }
    AUTO_FREE char *path = odd_name ? path_join(group, odd_name) : NULL;
    return !path || fail(error,
                         "%s: %s has %" PRIu64 " rows, but the key's other columns have %" PRIu64
                         "; mend the file, or choose another -k",
                         deriver->label, path, odd_rows, *rows);
}

static bool add_source_columns(struct deriver *deriver, uint64_t rows, struct error *error)
{
    const struct key_spec *key = &deriver->options->spec;
    for (size_t i = 0; i < key->columns.count; i++) {
        if (find(deriver, key->table, key->columns.at[i]))
            continue;
        const struct input_entry *source = find_array(deriver, "/", key->sources.at[i]);
        const struct object_info *info = source ? info_of(deriver, source) : NULL;
        if (info && (source->rows || !rows) && !info->fields.has_pointers &&
            shape_volume(info->fields.rank - 1, info->dims + 1) == 1)
            add(deriver, key->table, key->columns.at[i], DERIVED_COLUMN, rows, info);
        else if (rows)
            return fail(error,
                        "%s: %s is missing, empty or not one number a row, so it has no value for "
                        "the events in %s; choose another --key-from",
                        deriver->label, key->sources.at[i], key->table);
    }
    return true;
}

static bool check_windows(const struct deriver *deriver, uint64_t rows, struct error *error)
{
    const struct key_spec *key = &deriver->options->spec;
    for (size_t i = WINDOW_START; rows && key->window.count && i <= WINDOW_END; i++) {
        const struct input_entry *bound = find_array(deriver, key->table, key->window.at[i]);
        if (!bound || bound->rows != rows)
            return fail(error,
                        "%s: %s has no column %s with a row for each of its %" PRIu64
                        " events; choose another --key-window",
                        deriver->label, key->table, key->window.at[i], rows);
    }
    return true;
}

static bool is_skipped(const struct key_options *options, const char *group)
{
    vec_each (glob, &options->skips) {
        AUTO_FREE char *absolute = path_join("/", *glob);
        if (glob_matches(absolute, group) && !text_equal(group, options->spec.table))
            return true;
    }
    return false;
}

static bool add_to_group(struct deriver *deriver, const char *group, struct error *error)
{
    const struct key_options *options = deriver->options;
    const struct key_spec *key = &options->spec;
    bool is_table = text_equal(group, key->table), is_wanted = !is_skipped(options, group);
    const struct input_entry *seq = find(deriver, group, key->seq);
    uint64_t seq_rows = seq ? seq->rows : NO_ROWS;
    uint64_t rows = NO_ROWS;
    if (is_wanted && !find_key_rows(deriver, group, &rows, error))
        return false;
    if (is_table && rows != NO_ROWS) {
        if (!add_source_columns(deriver, rows, error))
            return false;
        if (!check_windows(deriver, rows, error))
            return false;
    }

    enum derivation how = DERIVED_BY_KEY;
    if (rows == NO_ROWS && key->window.count && is_wanted && !is_table) {
        const struct input_entry *times = find_array(deriver, group, key->window.at[WINDOW_TIME]);
        rows = times ? times->rows : NO_ROWS;
        how = DERIVED_BY_WINDOW;
    }
    if (rows != NO_ROWS && (seq_rows == NO_ROWS || options->renews))
        add(deriver, group, key->seq, how, rows, NULL);
    else if (rows != NO_ROWS && rows != seq_rows)
        return fail(error,
                    "%s: %s has %" PRIu64 " rows, but its %s has %" PRIu64
                    "; make the keys again with h5concat keys --force",
                    deriver->label, group, rows, key->seq, seq_rows);
    if (find(deriver, group, key->counts) ||
        (options->counts && is_wanted && (seq_rows != NO_ROWS || rows != NO_ROWS)))
        add(deriver, group, key->counts, DERIVED_COUNTS, 0, NULL);
    return true;
}

bool key_datasets_add(const struct key_options *options, const struct input *input,
                      struct catalog *catalog, input_entry_list *input_entries, size_t first,
                      struct error *error)
{
    if (!options->spec.table)
        return true;
    size_t end = input_entries->count, entry_count = catalog->entries.count;
    AUTO_FREE size_t *position_of = xcalloc(entry_count, sizeof *position_of);
    struct deriver deriver = {.options = options,
                              .label = input->label,
                              .catalog = catalog,
                              .input_entries = input_entries,
                              .first = first,
                              .position_of = position_of,
                              .entry_count = entry_count};
    for (size_t i = first; i < end; i++)
        position_of[input_entries->at[i].entry] = i + 1;

    bool ok = true;
    for (size_t i = first; ok && i < end; i++) {
        const struct object_fields *fields = &info_of(&deriver, &input_entries->at[i])->fields;
        if (fields->kind == KIND_GROUP && !fields->is_moved)
            ok =
                add_to_group(&deriver, catalog->entries.at[input_entries->at[i].entry].path, error);
    }
    return ok;
}

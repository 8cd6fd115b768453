#include "keys/key_datasets.h"

#include <inttypes.h>

#include "options/object_selector.h"
#include "read/size_limits.h"
#include "util/paths.h"
#include "util/text.h"

#define NO_ROWS UINT64_MAX

struct deriver {
    const struct options *options;
    const char *label;
    struct catalog *catalog;
    holding_list *holdings;
    size_t first;
    size_t *place_of; /* by entry, below `entry_count`: 1 + its place in `holdings`, or 0 */
    size_t entry_count;
};

static const struct form *form_of(const struct deriver *deriver, const struct holding *holding)
{
    return &deriver->catalog->forms.at[holding->form];
}

/* Only among what the input has of its own. Valid until the next addition. */
static struct holding *find(const struct deriver *deriver, const char *group, const char *name)
{
    AUTO_FREE char *path = path_join(group, name);
    uint32_t entry = catalog_find(deriver->catalog, path, NULL);
    size_t place = entry < deriver->entry_count ? deriver->place_of[entry] : 0;
    return place ? &deriver->holdings->at[place - 1] : NULL;
}

/* Groups may share a column through links. */
static const struct holding *find_array(const struct deriver *deriver, const char *group,
                                        const char *name)
{
    const struct holding *holding = find(deriver, group, name);
    for (int hop = 0; holding && hop < MAX_LINK_HOPS; hop++) {
        const struct form *form = form_of(deriver, holding);
        if (!form->link_target || form->link_file)
            break;
        AUTO_FREE char *path =
            path_beside(deriver->catalog->entries.at[holding->entry].path, form->link_target);
        holding = find(deriver, "/", path);
    }
    return holding && form_of(deriver, holding)->facts.rank > 0 ? holding : NULL;
}

/* Like `model`, if that is not NULL; otherwise of int64. A .seq replaces the input's own. */
static void add(struct deriver *deriver, const char *group, const char *name, enum derivation how,
                uint64_t rows, const struct form *model)
{
    AUTO_BUFFER struct buffer int64 = {0};
    type_encode(H5T_NATIVE_INT64, &int64);
    const hsize_t dims[] = {0, how == DERIVED_COUNTS ? 2 : 1};
    struct form form = {
        .facts = {KIND_DATASET, .rank = model ? model->facts.rank : 2, .unlimited = 1,
                  .element_size = model ? model->facts.element_size : sizeof(int64_t),
                  .is_empty = rows == 0 && how != DERIVED_COUNTS, .is_derived = how},
        .type = model ? model->type : buffer_bytes(&int64),
        .dims = model ? model->dims : dims};

    holding_list *holdings = deriver->holdings;
    AUTO_FREE char *path = path_join(group, name);
    struct holding holding =
        catalog_add(deriver->catalog, path, NULL, &form, rows, holdings->at[deriver->first].input,
                    (uint32_t)(holdings->count - deriver->first));
    struct holding *old = find(deriver, group, name);
    if (old && how != DERIVED_COUNTS)
        *old = holding;
    else
        vec_append(holdings, holding);
}

/* A column that the event table may borrow counts as there. `rows` is NO_ROWS if another is not. */
static bool find_key_rows(const struct deriver *deriver, const char *group, uint64_t *rows,
                          struct error *error)
{
    const struct key *key = &deriver->options->key;
    const char *odd_name = NULL;
    uint64_t odd_rows = 0;
    *rows = NO_ROWS;
    for (size_t i = 0; i < key->columns.count; i++) {
        const struct holding *column = find_array(deriver, group, key->columns.at[i]);
        if (!column && key->lenders.at[i] && text_equal(group, key->table) &&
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

static bool borrow_columns(struct deriver *deriver, uint64_t rows, struct error *error)
{
    const struct key *key = &deriver->options->key;
    for (size_t i = 0; i < key->columns.count; i++) {
        if (find(deriver, key->table, key->columns.at[i]))
            continue;
        const struct holding *lender = find_array(deriver, "/", key->lenders.at[i]);
        const struct form *form = lender ? form_of(deriver, lender) : NULL;
        if (form && (lender->rows || !rows) && !form->facts.is_variable &&
            shape_volume(form->facts.rank - 1, form->dims + 1) == 1)
            add(deriver, key->table, key->columns.at[i], DERIVED_COLUMN, rows, form);
        else if (rows)
            return fail(error,
                        "%s: %s is missing, empty or not one number a row, so it has no value for "
                        "the events in %s; choose another --key-from",
                        deriver->label, key->lenders.at[i], key->table);
    }
    return true;
}

static bool check_windows(const struct deriver *deriver, uint64_t rows, struct error *error)
{
    const struct key *key = &deriver->options->key;
    for (size_t i = WINDOW_START; rows && key->window.count && i <= WINDOW_END; i++) {
        const struct holding *bound = find_array(deriver, key->table, key->window.at[i]);
        if (!bound || bound->rows != rows)
            return fail(error,
                        "%s: %s has no column %s with a row for each of its %" PRIu64
                        " events; choose another --key-window",
                        deriver->label, key->table, key->window.at[i], rows);
    }
    return true;
}

static bool is_skipped(const struct options *options, const char *group)
{
    vec_each (glob, &options->key_skips) {
        AUTO_FREE char *absolute = path_join("/", *glob);
        if (glob_matches(absolute, group) && !text_equal(group, options->key.table))
            return true;
    }
    return false;
}

static bool add_to_group(struct deriver *deriver, const char *group, struct error *error)
{
    const struct options *options = deriver->options;
    const struct key *key = &options->key;
    bool is_table = text_equal(group, key->table), is_wanted = !is_skipped(options, group);
    const struct holding *seq = find(deriver, group, key->seq);
    uint64_t seq_rows = seq ? seq->rows : NO_ROWS;
    uint64_t rows = NO_ROWS;
    if (is_wanted && !find_key_rows(deriver, group, &rows, error))
        return false;
    if (is_table && rows != NO_ROWS &&
        !(borrow_columns(deriver, rows, error) && check_windows(deriver, rows, error)))
        return false;

    enum derivation how = DERIVED_BY_KEY;
    if (rows == NO_ROWS && key->window.count && is_wanted && !is_table) {
        const struct holding *times = find_array(deriver, group, key->window.at[WINDOW_TIME]);
        rows = times ? times->rows : NO_ROWS;
        how = DERIVED_BY_WINDOW;
    }
    if (rows != NO_ROWS &&
        (seq_rows == NO_ROWS || (options->command == COMMAND_KEYS && options->force)))
        add(deriver, group, key->seq, how, rows, NULL);
    else if (rows != NO_ROWS && rows != seq_rows)
        return fail(error,
                    "%s: %s has %" PRIu64 " rows, but its %s has %" PRIu64
                    "; make the keys again with h5concat keys --force",
                    deriver->label, group, rows, key->seq, seq_rows);
    if (find(deriver, group, key->counts) ||
        (options->key_counts && is_wanted && (seq_rows != NO_ROWS || rows != NO_ROWS)))
        add(deriver, group, key->counts, DERIVED_COUNTS, 0, NULL);
    return true;
}

bool derived_add(const struct options *options, const char *label, struct catalog *catalog,
                 holding_list *holdings, size_t first, struct error *error)
{
    if (!options->key.table)
        return true;
    size_t end = holdings->count, entry_count = catalog->entries.count;
    AUTO_FREE size_t *place_of = xcalloc(entry_count, sizeof *place_of);
    struct deriver deriver = {options, label, catalog, holdings, first, place_of, entry_count};
    for (size_t i = first; i < end; i++)
        place_of[holdings->at[i].entry] = i + 1;

    bool ok = true;
    for (size_t i = first; ok && i < end; i++) {
        const struct form_facts *facts = &form_of(&deriver, &holdings->at[i])->facts;
        if (facts->kind == KIND_GROUP && !facts->is_moved)
            ok = add_to_group(&deriver, catalog->entries.at[holdings->at[i].entry].path, error);
    }
    return ok;
}

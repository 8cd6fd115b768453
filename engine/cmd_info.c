/* h5concat info: describes a file's groups, events and datasets, and what its manifest adds. */
#include <inttypes.h>
#include <string.h>

#include "comm/comm.h"
#include "command.h"
#include "info_tables.h"
#include "read/catalog_file.h"
#include "table.h"
#include "util/arith.h"
#include "util/fs.h"
#include "util/log.h"
#include "util/paths.h"
#include "util/text.h"
#include "verify/manifest_json.h"
#include "verify/seq_order.h"
#include "verify/verify.h"

static const struct table_column group_columns[] = {
    {.heading = "group"},
    {.heading = "columns", .width = 8, .is_right = true},
    {.heading = "rows", .width = 14, .is_right = true},
    {.heading = "values", .width = 10, .is_right = true},
};

/* Of the datasets in a group, without its subgroups. */
struct group_totals {
    uint64_t datasets, least_rows, most_rows, bytes;
};

struct keyed_group {
    const struct entry *seq;
    struct seq_order order;
};
typedef VEC(struct keyed_group) keyed_list;

static void add_dataset(struct group_totals *totals, uint64_t rows, uint64_t bytes)
{
    totals->least_rows = totals->datasets++ ? min_u64(totals->least_rows, rows) : rows;
    totals->most_rows = max_u64(totals->most_rows, rows);
    totals->bytes = saturating_add(totals->bytes, bytes);
}

static void print_groups(const struct input *file, const struct catalog *catalog,
                         struct group_totals *totals)
{
    struct group_totals all = {0};
    uint64_t groups = 0;
    vec_each (entry, &catalog->entries) {
        const struct object_info *info = variant_info(catalog, entry->variants);
        int rank = info->fields.rank;
        groups += info->fields.kind == KIND_GROUP && entry->parent != NOT_FOUND;
        if (info->fields.kind != KIND_DATASET)
            continue;
        uint64_t rows = rank > 0 ? entry->variants->rows : rank == 0;
        uint64_t values =
            saturating_multiply(rows, rank > 0 ? shape_volume(rank - 1, info->dims + 1) : 1);
        uint64_t bytes = saturating_multiply(values, info->fields.element_size);
        add_dataset(&all, rows, bytes);
        if (!text_ends_with(entry->path, ".seq_cnt")) /* which is no column of the table */
            add_dataset(&totals[entry->parent], rows, bytes);
    }
    log_result("%s: %s on disk, %s, %s, %s of values", file->label, label_bytes(file->id.size).text,
               label_count(groups, "group").text, label_count(all.datasets, "dataset").text,
               label_bytes(all.bytes).text);

    AUTO_STRINGS strings cells = {0};
    for (size_t id = 0; id < catalog->entries.count; id++) {
        const struct group_totals *own = &totals[id];
        if (!own->datasets)
            continue;
        vec_append(&cells, xstrdup(catalog->entries.at[id].path));
        vec_append(&cells, text_format("%" PRIu64, own->datasets));
        vec_append(&cells,
                   own->least_rows == own->most_rows
                       ? text_format("%" PRIu64, own->most_rows)
                       : text_format("%" PRIu64 " to %" PRIu64, own->least_rows, own->most_rows));
        vec_append(&cells, xstrdup(label_bytes(own->bytes).text));
    }
    if (all.datasets)
        table_print(group_columns, COUNT_OF(group_columns), &cells);
}

static bool is_seq(const struct catalog *catalog, const struct entry *entry)
{
    const struct object_info *info = variant_info(catalog, entry->variants);
    if (info->fields.kind != KIND_DATASET || info->problem || !text_ends_with(entry->path, ".seq"))
        return false;
    AUTO_H5 hid_t type = type_decode(info->type);
    AUTO_FREE char *name = type_text(type);
    return seq_order_applies(entry->path, name, info->fields.rank, info->dims);
}

static bool share_a_name(const struct keyed_group *a, const struct keyed_group *b)
{
    return text_equal(path_name(a->seq->path), path_name(b->seq->path));
}

/* The longest .seq of a name that counts 0, 1, 2, ... has a row for each event. */
static bool lists_events(const keyed_list *all, const struct keyed_group *group)
{
    vec_each (other, all) {
        uint64_t rows = group->seq->variants->rows, other_rows = other->seq->variants->rows;
        if (share_a_name(group, other) && !other->order.skips &&
            (other_rows > rows || (other_rows == rows && other < group)))
            return false;
    }
    return !group->order.skips && group->seq->variants->rows > 0;
}

static bool print_events(struct reader *reader, const keyed_list *all,
                         const struct keyed_group *table, const struct group_totals *totals,
                         struct error *error)
{
    uint64_t events = table->seq->variants->rows, least = UINT64_MAX, most = 0;
    AUTO_FREE uint64_t *bytes = xcalloc(events, sizeof *bytes);
    vec_each (group, all) {
        uint64_t rows = max_u64(1, group->seq->variants->rows);
        struct event_bytes event_bytes = {
            .bytes = bytes, .count = events, .row_bytes = totals[group->seq->parent].bytes / rows};
        if (share_a_name(group, table) &&
            !seq_order_read(reader, group->seq->path, &(struct seq_order){0}, &event_bytes, error))
            return false;
    }
    uint64_t bare = 0;
    for (uint64_t event = 0; event < events; event++) {
        least = min_u64(least, bytes[event]);
        most = max_u64(most, bytes[event]);
        bare += bytes[event] == totals[table->seq->parent].bytes / events;
    }
    log_result("  %s: %s of %s to %s, %" PRIu64 " with rows in no other group",
               path_name(table->seq->path), label_count(events, "event").text,
               label_bytes(least).text, label_bytes(most).text, bare);
    return true;
}

static bool print_keys(struct reader *reader, const char *label, const struct catalog *catalog,
                       const struct group_totals *totals, struct error *error)
{
    AUTO_VEC keyed_list all = {0};
    vec_each (entry, &catalog->entries) {
        if (!is_seq(catalog, entry))
            continue;
        struct keyed_group group = {.seq = entry};
        if (!seq_order_read(reader, entry->path, &group.order, NULL, error))
            return false;
        seq_order_report(label, entry->path, &group.order);
        vec_append(&all, group);
    }
    vec_each (group, &all) {
        if (lists_events(&all, group) && !print_events(reader, &all, group, totals, error))
            return false;
    }
    return true;
}

/* On the root rank. It leaves the file's catalog for the statistics. */
static bool print_contents(const char *path, unsigned threads, struct catalog *catalog,
                           struct error *error)
{
    struct input file;
    if (!input_from_path(&file, path, path, error))
        return false;
    if (!catalog_of_file(&file, catalog, error))
        return false;
    AUTO_FREE struct group_totals *totals = xcalloc(catalog->entries.count, sizeof *totals);
    print_groups(&file, catalog, totals);
    struct reader *reader = reader_for_file(&file, threads);
    bool ok = print_keys(reader, path, catalog, totals, error);
    ok = ok && info_tables_sizes(reader, catalog, error);
    reader_free(reader);
    return ok;
}

/* Short of reading every value, only this tells that a file is as it was written. */
static bool is_untouched(const char *path, const struct manifest *manifest)
{
    struct file_id now;
    return file_id_read(path, &now) && file_id_unchanged(manifest->output, now);
}

static void print_reshaping(const struct manifest *manifest)
{
    const struct manifest_part *part = &manifest->part;
    if (part->count || manifest->reshaping.count)
        log_result("%s", "");
    if (part->count)
        log_result("  part %" PRIu32 " of the %" PRIu32 " in %s", part->index, part->count,
                   part->names);
    vec_each (option, &manifest->reshaping)
        log_result("  made with %s", *option);
}

/* Collective. */
static void print_manifest(const char *path, bool with_statistics)
{
    AUTO(manifest_free) struct manifest manifest = {0};
    struct error error;
    if (!manifest_exists(path))
        return;
    if (!manifest_load(path, &manifest, &error)) {
        log_notice("%s", error.text);
    } else if (comm_is_root() && is_untouched(path, &manifest)) {
        print_reshaping(&manifest);
        if (with_statistics)
            info_tables_statistics(&manifest);
    } else if (with_statistics && manifest.has_statistics) {
        log_notice("%s was changed or copied after its manifest was written, so the statistics "
                   "there may be wrong; h5concat info --stats takes them from the file",
                   path);
    }
}

/* Collective. Takes them from the values, by a manifest of what the file holds now. */
static bool print_statistics(const char *path, const struct catalog *catalog,
                             struct resources resources, struct error *error)
{
    AUTO(manifest_free) struct manifest present = {0};
    manifest_of_catalog(&present, catalog);
    manifest_bcast(&present);
    vec_each (entry, &catalog->entries) {
        AUTO_FREE char *filter =
            pipeline_missing_filter(variant_info(catalog, entry->variants)->filters);
        if (filter)
            log_notice("%s: %s has no statistics, since the plugin for %s is missing", path,
                       entry->path, filter);
    }
    if (!verify_and_summarise(path, path, &present, resources, error))
        return false;
    info_tables_statistics(&present);
    return true;
}

static bool describe_file(const struct options *options, const char *path, struct error *error)
{
    struct resources resources = resources_of(options);
    AUTO(catalog_free) struct catalog catalog = {0};
    if (!comm_all_ok(!comm_is_root() || print_contents(path, resources.threads, &catalog, error),
                     error))
        return false;
    print_manifest(path, !options->stats);
    return !options->stats || print_statistics(path, &catalog, resources, error);
}

static bool run(const struct options *options)
{
    bool all_ok = true;
    vec_each (path, &options->inputs) {
        struct error error;
        if (!describe_file(options, *path, &error)) {
            log_error("%s", error.text);
            all_ok = false;
        }
    }
    return all_ok;
}

const struct command cmd_info = {.options = "stats, buffer, threads, quiet", .run = run};

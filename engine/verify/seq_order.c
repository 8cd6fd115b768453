#include "verify/seq_order.h"

#include <inttypes.h>

#include "comm/comm.h"
#include "util/log.h"
#include "util/paths.h"
#include "util/text.h"

#define BOX_BYTES (8 * MIB)

bool seq_order_applies(const char *path, const char *type_name, int rank, const hsize_t *dims)
{
    return text_ends_with(path, ".seq") && text_starts_with(type_name, "int") && rank > 0 &&
           shape_volume(rank - 1, dims + 1) == 1;
}

bool seq_order_read(struct reader *reader, const char *path, struct seq_order *order,
                    const struct event_bytes *event_bytes, struct error *error)
{
    const struct description *description = reader_open(reader, 0, path, error);
    if (!description)
        return false;
    AUTO_BUFFER struct buffer type = {0};
    AUTO_BUFFER struct buffer room = {0};
    type_encode(H5T_NATIVE_INT64, &type);
    struct box all;
    box_set(&all, description->info.fields.rank, NULL, description->info.dims);

    int64_t last = INT64_MIN;
    reader_for_each_box (cursor, reader, &all, BOX_BYTES) {
        uint64_t first = cursor.box.start[0], count = cursor.box.count[0];
        int64_t *values = (int64_t *)buffer_resize(&room, count * sizeof *values);
        if (!reader_read_now(reader, &cursor.box, buffer_bytes(&type), values, error))
            return false;
        for (uint64_t i = 0; i < count; i++) {
            if (values[i] < last && !order->first_fall)
                order->first_fall = first + i;
            order->skips |= (uint64_t)values[i] != first + i;
            if (event_bytes && (uint64_t)values[i] < event_bytes->count)
                event_bytes->bytes[values[i]] += event_bytes->row_bytes;
            last = values[i];
        }
    }
    return true;
}

bool seq_order_report(const char *file, const char *path, const struct seq_order *order)
{
    if (order->first_fall)
        log_notice("%s: %s is out of order, first in row %" PRIu64
                   "; a reader cannot divide that group into ranges of events",
                   file, path, order->first_fall);
    return !order->first_fall;
}

static char *event_seq_path(const struct manifest *manifest)
{
    struct key_spec key = {0};
    struct error unused;
    char *path = NULL;
    if (manifest->key && key_spec_parse(manifest->key, &key, &unused))
        path = path_join(key.table, key.seq);
    key_spec_free(&key);
    return path;
}

bool seq_order_check(const char *path, const struct manifest *manifest, unsigned threads,
                     bool quiet, struct error *error)
{
    AUTO_VEC word_list paths = {0};
    vec_each (dataset, &manifest->datasets) {
        if (seq_order_applies(dataset->path, dataset->type, dataset->rank, dataset->dims))
            vec_append(&paths, dataset->path);
    }
    struct input file = {0};
    struct reader *reader = reader_for_file(&file, threads);
    AUTO_FREE struct seq_order *orders = xcalloc(paths.count, sizeof *orders);
    bool ok = input_from_path(&file, path, path, error);
    for (size_t i = comm_rank(); ok && i < paths.count; i += comm_size())
        ok = seq_order_read(reader, paths.at[i], &orders[i], NULL, error);
    reader_free(reader);
    if (!comm_all_ok(ok, error))
        return false;
    comm_allreduce_sum((uint64_t *)orders, paths.count * (sizeof *orders / sizeof(uint64_t)));

    AUTO_FREE char *events = event_seq_path(manifest);
    size_t in_order = 0;
    for (size_t i = 0; i < paths.count; i++) {
        if (text_equal(paths.at[i], events) && orders[i].skips)
            log_notice("%s: %s does not count 0, 1, 2, ...; make the keys again with h5concat keys "
                       "--force",
                       path, events);
        else
            in_order += seq_order_report(path, paths.at[i], &orders[i]);
    }
    if (paths.count && !quiet)
        log_result("h5concat: %s has its .seq in order in %zu of %s", path, in_order,
                   label_count(paths.count, "group").text);
    return true;
}

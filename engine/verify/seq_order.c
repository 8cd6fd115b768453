#include "verify/seq_order.h"

#include <inttypes.h>

#include "util/log.h"
#include "util/text.h"

#define STRIDE_BYTES (8 * MIB)

bool is_seq_dataset(const char *path, const char *type_name, int rank, const hsize_t *dims)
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
    reader_for_each_box (cursor, reader, &all, STRIDE_BYTES) {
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

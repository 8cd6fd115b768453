#include "verify/seq_order.h"

#include <inttypes.h>
#include <string.h>

#include "util/arith.h"
#include "util/log.h"
#include "util/text.h"

#define STRIDE_BYTES (8 * MIB)

bool is_seq_dataset(const char *path, const char *type_name, int rank, const hsize_t *dims)
{
    return text_ends_with(path, ".seq") && text_starts_with(type_name, "int") && rank > 0 &&
           shape_volume(rank - 1, dims + 1) == 1;
}

bool seq_order_read(struct reader *reader, const char *path, struct seq_order *sequence,
                    const struct event_bytes *event_bytes, struct error *error)
{
    const struct description *description = reader_open(reader, 0, path, error);
    if (!description)
        return false;
    if (description->rows == 0)
        return true;
    AUTO_BUFFER struct buffer type = {0};
    AUTO_BUFFER struct buffer room = {0};
    type_encode(H5T_NATIVE_INT64, &type);
    struct box box;
    hsize_t stride[MAX_RANK];
    box_set(&box, description->info.fields.rank, NULL, description->info.dims);
    reader_stride(reader, STRIDE_BYTES, stride);

    for (int64_t last = INT64_MIN; box.start[0] < description->rows; box.start[0] += stride[0]) {
        box.count[0] = min_u64(stride[0], description->rows - box.start[0]);
        int64_t *values = (int64_t *)buffer_resize(&room, box.count[0] * sizeof *values);
        if (!reader_finish(reader, reader_read(reader, &box, buffer_bytes(&type), values, error),
                           error))
            return false;
        for (uint64_t i = 0; i < box.count[0]; last = values[i++]) {
            if (values[i] < last && !sequence->first_fall)
                sequence->first_fall = box.start[0] + i;
            sequence->skips |= (uint64_t)values[i] != box.start[0] + i;
            if (event_bytes && (uint64_t)values[i] < event_bytes->count)
                event_bytes->bytes[values[i]] += event_bytes->row_bytes;
        }
    }
    return true;
}

bool seq_order_report(const char *file, const char *path, const struct seq_order *sequence)
{
    if (sequence->first_fall)
        log_notice("%s: %s is out of order, first in row %" PRIu64
                   "; a reader cannot divide that group into ranges of events",
                   file, path, sequence->first_fall);
    return !sequence->first_fall;
}

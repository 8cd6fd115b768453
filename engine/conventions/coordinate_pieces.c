#include "conventions/coordinate_pieces.h"

#include <string.h>

#include "comm/comm.h"
#include "conventions/numbers.h"
#include "conventions/steps.h"
#include "hdf5/checksum.h"
#include "hdf5/packed_values.h"
#include "util/arith.h"

/* Of one piece, as it is read. */
struct reading {
    struct coordinate_piece piece;
    struct buffer *labels; /* a hash of each, or NULL */
};

static void add_label(struct reading *reading, struct bytes label)
{
    uint64_t hash = bytes_hash(label);
    reading->piece.digest += checksum_word(hash, reading->piece.rows++);
    if (reading->labels)
        put_u64(reading->labels, hash);
}

static void add_number(void *context, long double number)
{
    struct reading *reading = context;
    struct coordinate_piece *piece = &reading->piece;
    if (piece->rows) {
        piece->rises |= !(number < piece->last);
        piece->falls |= !(number > piece->last);
    } else {
        piece->first = number;
        piece->rises = piece->falls = number != number;
    }
    piece->last = number;
    const double parts[] = {(double)number, (double)(number - (double)number)}; /* in any type */
    add_label(reading, bytes_of(parts, sizeof parts));
}

/* A label is a row, without the zeros that pad it to its input's width. */
static bool read_labels(struct reader *reader, const char *path, struct reading *reading,
                        struct error *error)
{
    const struct description *dataset = reader_open(reader, reading->piece.input, path, error);
    if (!dataset)
        return false;
    struct box all;
    box_set(&all, dataset->info.fields.rank, NULL, dataset->dims);
    AUTO_BUFFER struct buffer packed = {0};
    if (!reader_read_packed(reader, &all, dataset->info.type, &packed, error))
        return false;
    AUTO_H5 hid_t type = type_decode(dataset->info.type);
    AUTO_FREE size_t *sizes = packed_element_sizes(type, box_volume(&all), buffer_bytes(&packed));
    uint64_t width = box_volume(&all) / dataset->rows;
    const unsigned char *next = packed.data;
    for (uint64_t row = 0; row < dataset->rows; row++) {
        struct bytes label = {.data = next};
        for (uint64_t i = 0; i < width; i++)
            label.size += sizes[row * width + i];
        next = label.size ? next + label.size : next;
        while (label.size && !label.data[label.size - 1])
            label.size--;
        add_label(reading, label);
    }
    reading->piece.rises = reading->piece.falls = true;
    return true;
}

static bool read_piece(const struct scan_result *scan, struct reader *reader,
                       const struct input_entry *own, struct reading *reading, struct error *error)
{
    const struct object_info *info = &scan->catalog.infos.at[own->info];
    const char *path = scan->catalog.entries.at[own->entry].path;
    memset(&reading->piece, 0, sizeof reading->piece);
    reading->piece.entry = own->entry;
    reading->piece.input = own->input;
    struct numeric_field field;
    if (info->fields.rank <= 1 && number_field(info, &field))
        return numbers_visit(reader, own->input, path, add_number, reading, error);
    return read_labels(reader, path, reading, error);
}

static int compare_pieces(const void *left, const void *right)
{
    const struct coordinate_piece *a = left, *b = right;
    return a->entry == b->entry ? compare_u64(a->input, b->input) : compare_u64(a->entry, b->entry);
}

bool coordinate_pieces_read(const struct scan_result *scan, const bool *is_wanted,
                            piece_list *pieces, struct error *error)
{
    AUTO_BUFFER struct buffer message = {0};
    struct reader *reader = scan_new_reader(scan, 1);
    bool ok = true;
    vec_each (own, &scan->input_entries) {
        struct reading reading = {0};
        if (!ok || !is_wanted[own->entry] || !own->rows)
            continue;
        ok = read_piece(scan, reader, own, &reading, error);
        put_struct(&message, &reading.piece, sizeof reading.piece);
    }
    reader_free(reader);
    if (!comm_all_ok(ok, error))
        return false;
    comm_allgather(&message);
    for (size_t at = 0; at < message.size; at += sizeof *pieces->at) {
        vec_append(pieces, (struct coordinate_piece){0});
        memcpy(vec_last(pieces), message.data + at, sizeof *pieces->at);
    }
    vec_sort(pieces, compare_pieces);
    return true;
}

bool coordinate_labels_are_distinct(const struct scan_result *scan, uint32_t entry,
                                    const bool *is_counted, bool *are_distinct, struct error *error)
{
    AUTO_BUFFER struct buffer labels = {0};
    struct reader *reader = scan_new_reader(scan, 1);
    bool ok = true;
    vec_each (own, &scan->input_entries) {
        if (ok && own->entry == entry && own->rows && is_counted[own->input])
            ok = read_piece(scan, reader, own, &(struct reading){.labels = &labels}, error);
    }
    reader_free(reader);
    if (!comm_all_ok(ok, error))
        return false;
    comm_gather(&labels);
    VEC(uint64_t) hashes = {.at = (uint64_t *)labels.data, .count = labels.size / sizeof(uint64_t)};
    vec_sort(&hashes, compare_u64_at);
    bool has_repeats = false;
    for (size_t i = 1; i < hashes.count; i++)
        has_repeats |= hashes.at[i] == hashes.at[i - 1];
    *are_distinct = !comm_any(has_repeats);
    return true;
}

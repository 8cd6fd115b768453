#include "read/flat_array.h"

#include "util/arith.h"
#include "util/fs.h"

/* Skipping less is cheaper than another call, and a span of this size stays in cache. */
#define MAX_GAP_BYTES (8 * KIB)
#define MAX_SPAN_BYTES (256 * KIB)

/* In words of 16 bits, which even the oldest vector units can shift and reorder. */
typedef uint16_t word_vector __attribute__((vector_size(16)));

static inline __attribute__((always_inline)) void swap_elements(unsigned char *values,
                                                                uint64_t size, size_t element_size)
{
    uint64_t at = 0;
    for (word_vector w; at + sizeof w <= size; at += sizeof w) {
        memcpy(&w, values + at, sizeof w);
        w = w << 8 | w >> 8;
        if (element_size == 4)
            w = (word_vector){w[1], w[0], w[3], w[2], w[5], w[4], w[7], w[6]};
        if (element_size == 8)
            w = (word_vector){w[3], w[2], w[1], w[0], w[7], w[6], w[5], w[4]};
        memcpy(values + at, &w, sizeof w);
    }
    for (; at < size; at += element_size)
        store_big_endian(values + at, element_size, little_endian(values + at, element_size));
}

void swap_bytes(unsigned char *values, uint64_t count, size_t element_size)
{
    if (element_size == 2)
        swap_elements(values, 2 * count, 2);
    else if (element_size == 4)
        swap_elements(values, 4 * count, 4);
    else if (element_size == 8)
        swap_elements(values, 8 * count, 8);
}

/* A span is whole along the last axes, so its values are neighbours in the box. */
static void choose_span(struct flat_read *read)
{
    uint64_t bytes = read->element_size;
    bool grows = true;
    read->span_count = box_volume(&read->box) > 0;
    for (int axis = read->box.rank; read->span_count && axis-- > 0;) {
        uint64_t stride = read->strides[axis], count = read->box.count[axis];
        grows = grows && stride - bytes <= MAX_GAP_BYTES;
        uint64_t length = grows ? max_u64(1, min_u64(count, MAX_SPAN_BYTES / stride)) : 1;
        bytes += (length - 1) * stride;
        grows = grows && length == count;
        read->span_shape[axis] = length;
        read->span_count *= divide_up(count, length);
    }
}

void flat_read_plan(struct flat_read *read, const struct flat_array *array, const hsize_t *dims,
                    size_t element_size, const struct box *box)
{
    box_set(&read->box, box->rank, NULL, box->count);
    read->element_size = element_size;
    read->is_swapped = array->is_swapped;
    read->address = array->address;
    uint64_t stride = element_size;
    for (int axis = box->rank; axis-- > 0; stride *= dims[axis]) {
        read->strides[axis] = axis ? stride : array->row_stride;
        read->address += box->start[axis] * read->strides[axis];
    }
    choose_span(read);
}

/* One span: the part of the box that it holds, in runs, and where it lies. */
struct span {
    struct box part;
    uint64_t address, size, run_bytes;
    int run_axis; /* 0 if it has no gaps */
};

static void find_span(const struct flat_read *read, uint64_t index, struct span *span)
{
    struct box *part = &span->part;
    span->run_axis = part->rank = read->box.rank;
    span->address = read->address;
    span->run_bytes = span->size = read->element_size;
    for (int axis = part->rank; axis-- > 0;) {
        uint64_t length = read->span_shape[axis], spans = divide_up(read->box.count[axis], length);
        part->start[axis] = index % spans * length;
        part->count[axis] = min_u64(length, read->box.count[axis] - part->start[axis]);
        index /= spans;
        span->address += part->start[axis] * read->strides[axis];
        span->size += (part->count[axis] - 1) * read->strides[axis];
        if (span->run_axis == axis + 1 && span->size == span->run_bytes * part->count[axis]) {
            span->run_axis = axis;
            span->run_bytes = span->size;
        }
    }
}

/* Copies the runs that begin along the axes from `axis` on. Returns their end among the values. */
static unsigned char *copy_runs(const struct flat_read *read, const struct span *span, int axis,
                                unsigned char *stored, unsigned char *values, bool is_writing)
{
    if (axis >= span->run_axis) {
        memcpy(is_writing ? stored : values, is_writing ? values : stored, span->run_bytes);
        return values + span->run_bytes;
    }
    for (hsize_t i = 0; i < span->part.count[axis]; i++)
        values =
            copy_runs(read, span, axis + 1, stored + i * read->strides[axis], values, is_writing);
    return values;
}

bool flat_write_span(const struct flat_read *read, uint64_t index, int fd, struct buffer *scratch,
                     unsigned char *values)
{
    struct span span;
    find_span(read, index, &span);
    unsigned char *from = values + box_index(&read->box, span.part.start) * read->element_size;
    if (read->is_swapped)
        swap_bytes(from, box_volume(&span.part), read->element_size);
    if (!span.run_axis)
        return write_at(fd, from, span.size, span.address);
    if (!read_at(fd, buffer_resize(scratch, span.size), span.size, span.address))
        return false;
    copy_runs(read, &span, 0, scratch->data, from, true);
    return write_at(fd, scratch->data, span.size, span.address);
}

bool flat_read_span(const struct flat_read *read, uint64_t index, int fd, struct buffer *scratch,
                    unsigned char *values)
{
    struct span span;
    find_span(read, index, &span);
    unsigned char *to = values + box_index(&read->box, span.part.start) * read->element_size;
    if (!read_at(fd, span.run_axis ? buffer_resize(scratch, span.size) : to, span.size,
                 span.address))
        return false;
    if (span.run_axis)
        copy_runs(read, &span, 0, scratch->data, to, false);
    if (read->is_swapped)
        swap_bytes(to, box_volume(&span.part), read->element_size);
    return true;
}

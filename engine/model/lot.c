#include "model/lot.h"

#include <string.h>

#include "base/number.h"
#include "model/checksum.h"
#include "model/flat.h"

/*
 * After the head come the marks, and then the values. A mark is the row of the bucket at which a
 * run starts. With this bit, the next mark is its length, and otherwise that is 1.
 */
#define HAS_LENGTH (UINT32_C(1) << 31)

/* Where the elements of some rows lie. */
struct extents {
    uint64_t row_elements, element_size;
    size_t *starts; /* of each flat element, and the end; NULL for an array */
};

static struct extents extents_of(const struct target *target, uint64_t rows, struct bytes values)
{
    struct extents extents = {shape_volume(target->rank - 1, target->dims + 1),
                              .element_size = target->element_size};
    if (!target->is_variable)
        return extents;
    AUTO_H5 hid_t type = type_decode(target->type);
    uint64_t count = rows * extents.row_elements;
    AUTO_FREE size_t *sizes = flat_element_sizes(type, count, values);
    extents.starts = xcalloc(count + 1, sizeof *extents.starts);
    for (uint64_t i = 0; i < count; i++)
        extents.starts[i + 1] = extents.starts[i] + sizes[i];
    return extents;
}

static inline size_t row_start(const struct extents *extents, uint64_t row)
{
    uint64_t element = row * extents->row_elements;
    return extents->starts ? extents->starts[element] : element * extents->element_size;
}

/* What a run adds to the checksum if it starts at `row` of its part. */
static uint64_t sum_run(const struct extents *extents, const unsigned char *values,
                        const struct run *run, uint64_t row)
{
    uint64_t first = run->from * extents->row_elements, count = run->count * extents->row_elements;
    uint64_t position = row * extents->row_elements, sum = 0;
    if (!extents->starts)
        return checksum_run(values + first * extents->element_size, count, extents->element_size,
                            position);
    for (const size_t *start = extents->starts + first; count--; start++)
        sum += checksum_flat((struct bytes){values + start[0], start[1] - start[0]}, position++);
    return sum;
}

/* The keys of `runs` are rows of the bucket. */
static void put_lot(struct buffer *message, const struct bucket *bucket, const run_list *runs,
                    const struct extents *extents, const unsigned char *values)
{
    struct lot_head head = {.bucket = *bucket};
    size_t value_bytes = 0;
    vec_each (run, runs) {
        head.rows += run->count;
        head.mark_count += run->count > 1 ? 2 : 1;
        value_bytes += row_start(extents, run->from + run->count) - row_start(extents, run->from);
    }
    head.size = round_up(sizeof head + head.mark_count * sizeof(uint32_t) + value_bytes, 8);

    unsigned char *lot = buffer_extend(message, head.size);
    memset(lot + head.size - 8, 0, 8);
    uint32_t *mark = (uint32_t *)(lot + sizeof head);
    unsigned char *to = (unsigned char *)(mark + head.mark_count);
    vec_each (run, runs) {
        size_t start = row_start(extents, run->from);
        size_t size = row_start(extents, run->from + run->count) - start;
        *mark++ = (uint32_t)run->key | (run->count > 1 ? HAS_LENGTH : 0);
        if (run->count > 1)
            *mark++ = run->count;
        to = mempcpy(to, values + start, size);
    }
    vec_each (run, runs)
        head.checksum += sum_run(extents, values, run, bucket->first_row + (uint64_t)run->key);
    memcpy(lot, &head, sizeof head);
}

void lots_make(const struct mapping *mapping, const struct rows *rows, const run_list *runs,
               struct buffer *messages, uint32_t rank_count)
{
    struct extents extents = extents_of(rows->column->target, rows->count, rows->values);
    struct bucket bucket = {0};
    struct buffer *message = NULL;
    AUTO_VEC run_list pending = {0};
    vec_each (run, runs) {
        uint64_t end = min_u64(run->from + run->count, rows->from + rows->count);
        for (uint64_t row = max_u64(run->from, rows->from), count; row < end; row += count) {
            uint64_t place = (uint64_t)run->key + row - run->from;
            if (place - bucket.first_place >= bucket.rows) {
                if (message)
                    put_lot(message, &bucket, &pending, &extents, rows->values.data);
                pending.count = 0;
                bucket = bucket_at(mapping, rows->column, place);
                message = &messages[bucket_owner(mapping, &bucket, rank_count)];
            }
            count = min_u64(end - row, bucket.first_place + bucket.rows - place);
            vec_append(&pending, (struct run){(int64_t)(place - bucket.first_place),
                                              (uint32_t)(row - rows->from), (uint32_t)count});
        }
    }
    if (message)
        put_lot(message, &bucket, &pending, &extents, rows->values.data);
    free(extents.starts);
}

const struct lot_head *get_lot(struct bytes *rest)
{
    return get_struct(rest, ((const struct lot_head *)rest->data)->size);
}

/* Goes through the runs of a lot. */
struct cursor {
    const uint32_t *mark, *end;
    struct bytes values;
    struct run run; /* its key is the row of the bucket, and it is `from` a row of the lot */
};

static struct cursor open_lot(struct target *target, const struct lot_head *head)
{
    const uint32_t *marks = (const uint32_t *)(head + 1), *end = marks + head->mark_count;
    size_t size = head->size - sizeof *head - head->mark_count * sizeof *marks;
    target->checksum += head->checksum;
    return (struct cursor){marks, end, .values = {(const unsigned char *)end, size}};
}

static inline bool next_run(struct cursor *cursor)
{
    if (cursor->mark == cursor->end)
        return false;
    uint32_t mark = *cursor->mark++;
    cursor->run = (struct run){mark & ~HAS_LENGTH, cursor->run.from + cursor->run.count,
                               mark & HAS_LENGTH ? *cursor->mark++ : 1};
    return true;
}

void lots_unpack(struct target *target, struct bytes lots, unsigned char *values)
{
    size_t row_bytes = target_row_bytes(target);
    while (lots.size) {
        for (struct cursor lot = open_lot(target, get_lot(&lots)); next_run(&lot);)
            memcpy(values + (uint64_t)lot.run.key * row_bytes,
                   lot.values.data + lot.run.from * row_bytes, lot.run.count * row_bytes);
    }
}

void lots_unpack_flat(struct target *target, struct bytes lots, struct buffer *flat)
{
    uint64_t rows = ((const struct lot_head *)lots.data)->bucket.rows;
    AUTO_FREE struct bytes *runs = xcalloc(rows, sizeof *runs); /* by their first row */
    while (lots.size) {
        const struct lot_head *head = get_lot(&lots);
        struct cursor lot = open_lot(target, head);
        struct extents extents = extents_of(target, head->rows, lot.values);
        while (next_run(&lot)) {
            size_t start = row_start(&extents, lot.run.from);
            runs[lot.run.key] = (struct bytes){
                lot.values.data + start, row_start(&extents, lot.run.from + lot.run.count) - start};
        }
        free(extents.starts);
    }
    for (uint64_t row = 0; row < rows; row++)
        buffer_append(flat, runs[row].data, runs[row].size);
}

#include "rows/row_batch.h"

#include <string.h>

#include "hdf5/checksum.h"
#include "hdf5/packed_values.h"
#include "util/arith.h"

/*
 * After the head come the marks, and then the values. A mark is the row of the bucket at which a
 * run starts. With this bit, the next mark is its length, and otherwise that is 1.
 */
#define HAS_LENGTH (UINT32_C(1) << 31)

#define ALWAYS_INLINE inline __attribute__((always_inline))

enum {
    MAX_SHORT_RUN_ELEMENTS = 8,
    PREFETCH_RUNS = 16,
};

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

static size_t runs_bytes(const struct extents *extents, const run_list *runs, uint64_t rows)
{
    size_t bytes = 0;
    if (!extents->starts)
        return row_start(extents, rows);
    vec_each (run, runs)
        bytes += row_start(extents, run->from + run->count) - row_start(extents, run->from);
    return bytes;
}

struct source_rows {
    const unsigned char *values;
    struct extents extents;
};

/* These copy a run, and return what it adds to the checksum if it goes to `position`. */
static uint64_t copy_run(unsigned char **to, const struct source_rows *source,
                         const struct run *run, uint64_t position)
{
    const struct extents *extents = &source->extents;
    size_t first = row_start(extents, run->from);
    *to = mempcpy(*to, source->values + first, row_start(extents, run->from + run->count) - first);
    uint64_t count = run->count * extents->row_elements, sum = 0;
    if (!extents->starts)
        return checksum_run(source->values + first, count, extents->element_size, position);
    for (const size_t *start = extents->starts + run->from * extents->row_elements; count--;
         start++)
        sum += checksum_flat((struct bytes){source->values + start[0], start[1] - start[0]},
                             position++);
    return sum;
}

static ALWAYS_INLINE uint64_t copy_words(unsigned char **to, const unsigned char *from,
                                         uint64_t count, size_t size, uint64_t position)
{
    uint64_t sum = 0;
    for (; count--; from += size, *to += size) {
        memcpy(*to, from, size);
        sum += checksum_word(little_endian(from, size), position++);
    }
    return sum;
}

/* A shuffle has a run for each row, so with a constant `word_size` short ones take no call. */
static ALWAYS_INLINE uint64_t copy_runs(unsigned char *to, const struct source_rows *source,
                                        const run_list *runs, uint64_t first_row, size_t word_size)
{
    const unsigned char *values = source->values;
    uint64_t width = source->extents.row_elements, sum = 0;
    for (const struct run *run = runs->at, *end = run + runs->count; run < end; run++) {
        uint64_t position = (first_row + (uint64_t)run->key) * width, count = run->count * width;
        if (run + PREFETCH_RUNS < end)
            __builtin_prefetch(values + run[PREFETCH_RUNS].from * width * word_size);
        if (word_size && count <= MAX_SHORT_RUN_ELEMENTS) {
            sum +=
                copy_words(&to, values + run->from * width * word_size, count, word_size, position);
        } else {
            unsigned char *next = to;
            sum += copy_run(&next, source, run, position);
            to = next;
        }
    }
    return sum;
}

static uint64_t copy_values(unsigned char *to, const struct source_rows *source,
                            const run_list *runs, uint64_t first_row)
{
    switch (source->extents.starts ? 0 : source->extents.element_size) {
    case 1:
        return copy_runs(to, source, runs, first_row, 1);
    case 2:
        return copy_runs(to, source, runs, first_row, 2);
    case 4:
        return copy_runs(to, source, runs, first_row, 4);
    case 8:
        return copy_runs(to, source, runs, first_row, 8);
    default:
        return copy_runs(to, source, runs, first_row, 0);
    }
}

/* The keys of `runs` are rows of the bucket. */
static void put_lot(struct buffer *lots, const struct bucket *bucket, const run_list *runs,
                    const struct source_rows *source)
{
    size_t start = lots->size;
    struct lot_head head = {.bucket = *bucket};
    uint32_t *marks =
        (uint32_t *)(buffer_extend(lots, sizeof head + 2 * runs->count * sizeof *marks) +
                     sizeof head);
    for (size_t i = 0; i < runs->count; i++) {
        struct run run = runs->at[i];
        marks[head.mark_count] = (uint32_t)run.key | (run.count > 1 ? HAS_LENGTH : 0);
        marks[head.mark_count + 1] = run.count;
        head.mark_count += run.count > 1 ? 2 : 1;
        head.rows += run.count;
    }
    size_t marks_end = sizeof head + head.mark_count * sizeof *marks;
    size_t values_end = marks_end + runs_bytes(&source->extents, runs, head.rows);
    head.size = round_up(values_end, sizeof(uint64_t));

    unsigned char *lot = buffer_resize(lots, start + head.size) + start;
    head.checksum = copy_values(lot + marks_end, source, runs, bucket->first_row);
    memset(lot + values_end, 0, head.size - values_end);
    memcpy(lot, &head, sizeof head);
}

/*
 * Keeps what the runs from `run` on have of both the rows and the bucket, counted from the first of
 * each. Returns the first run that has rows for a later bucket.
 */
static const struct run *clip_runs(const struct run *run, const struct run *end,
                                   const struct rows *rows, const struct bucket *bucket,
                                   run_list *clipped)
{
    int64_t from = rows->from, first_place = (int64_t)bucket->first_place;
    int64_t row_count = rows->count, place_count = (int64_t)bucket->rows;
    size_t count = 0;
    for (; run < end; run++) {
        int64_t row = run->from - from, place = run->key - first_place;
        if (run->count == 1 && place < place_count) { /* as all are in a shuffle */
            clipped->at[count] = (struct run){place, (uint32_t)row, 1};
            count += (uint64_t)row < (uint64_t)row_count;
            continue;
        }
        int64_t skip = -min_i64(0, min_i64(row, place));
        int64_t stop = min_i64(run->count, min_i64(row_count - row, place_count - place));
        clipped->at[count] =
            (struct run){place + skip, (uint32_t)(row + skip), (uint32_t)(stop - skip)};
        count += stop > skip;
        if (place + run->count > place_count)
            break;
    }
    clipped->count = count;
    return run;
}

void lots_make(const struct mapping *mapping, const struct rows *rows, const run_list *runs,
               struct buffer *lots)
{
    struct source_rows source = {rows->values.data,
                                 extents_of(rows->column->target, rows->count, rows->values)};
    AUTO_VEC run_list clipped = {xrealloc(NULL, runs->count, sizeof(struct run)), 0, runs->count};
    struct bucket bucket = {0};
    buffer_reserve(lots,
                   rows->values.size + 2 * sizeof(uint32_t) * min_u64(runs->count, rows->count));
    for (const struct run *run = runs->at; run && run < runs->at + runs->count;) {
        bucket = bucket_at(mapping, rows->column,
                           max_u64((uint64_t)run->key, bucket.first_place + bucket.rows));
        run = clip_runs(run, runs->at + runs->count, rows, &bucket, &clipped);
        if (clipped.count)
            put_lot(lots, &bucket, &clipped, &source);
    }
    free(source.extents.starts);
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

static struct cursor open_lot(const struct lot_head *head, uint64_t *checksum)
{
    const uint32_t *marks = (const uint32_t *)(head + 1), *end = marks + head->mark_count;
    size_t size = head->size - sizeof *head - head->mark_count * sizeof *marks;
    *checksum += head->checksum;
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

/* A call to memcpy costs more than a short row does. */
static inline void copy_bytes(unsigned char *to, const unsigned char *from, size_t size)
{
    if (size >= 4 && size < 8) {
        memcpy(to, from, 4);
        memcpy(to + size - 4, from + size - 4, 4);
    } else if (size >= 8 && size <= 16) {
        memcpy(to, from, 8);
        memcpy(to + size - 8, from + size - 8, 8);
    } else {
        memcpy(to, from, size);
    }
}

uint64_t lots_unpack(const struct target *target, struct bytes lots, unsigned char *values)
{
    size_t row_bytes = target_row_bytes(target);
    uint64_t checksum = 0;
    while (lots.size) {
        for (struct cursor lot = open_lot(get_lot(&lots), &checksum); next_run(&lot);)
            copy_bytes(values + (uint64_t)lot.run.key * row_bytes,
                       lot.values.data + lot.run.from * row_bytes, lot.run.count * row_bytes);
    }
    return checksum;
}

uint64_t lots_unpack_flat(const struct target *target, struct bytes lots, struct buffer *flat)
{
    uint64_t rows = ((const struct lot_head *)lots.data)->bucket.rows, checksum = 0;
    AUTO_FREE struct bytes *runs = xcalloc(rows, sizeof *runs); /* by their first row */
    while (lots.size) {
        const struct lot_head *head = get_lot(&lots);
        struct cursor lot = open_lot(head, &checksum);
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
    return checksum;
}

#include "rows/row_batch.h"

#include <string.h>

#include "hdf5/checksum.h"
#include "hdf5/packed_values.h"
#include "util/arith.h"

/*
 * After the head come the row indexes, and then the values. An index is the row of the bucket at
 * which a run starts. With this bit, the next word is the run's length, which otherwise is 1.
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
    size_t *starts; /* of each packed element, and the end; NULL for an array */
};

static struct extents extents_of(const struct object_layout *object, uint64_t rows,
                                 struct bytes values)
{
    struct extents extents = {.row_elements = shape_volume(object->rank - 1, object->dims + 1),
                              .element_size = object->element_size};
    if (!object->has_pointers)
        return extents;
    AUTO_H5 hid_t type = type_decode(object->type);
    uint64_t count = rows * extents.row_elements;
    AUTO_FREE size_t *sizes = packed_element_sizes(type, count, values);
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
        sum += checksum_packed(
            (struct bytes){.data = source->values + start[0], .size = start[1] - start[0]},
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
static void put_batch(struct buffer *batches, const struct bucket *bucket, const run_list *runs,
                      const struct source_rows *source)
{
    size_t start = batches->size;
    struct row_batch head = {.bucket = *bucket};
    uint32_t *row_indexes =
        (uint32_t *)(buffer_extend(batches, sizeof head + 2 * runs->count * sizeof *row_indexes) +
                     sizeof head);
    for (size_t i = 0; i < runs->count; i++) {
        struct run run = runs->at[i];
        row_indexes[head.row_index_count] = (uint32_t)run.key | (run.count > 1 ? HAS_LENGTH : 0);
        row_indexes[head.row_index_count + 1] = run.count;
        head.row_index_count += run.count > 1 ? 2 : 1;
        head.rows += run.count;
    }
    size_t indexes_end = sizeof head + head.row_index_count * sizeof *row_indexes;
    size_t values_end = indexes_end + runs_bytes(&source->extents, runs, head.rows);
    head.size = round_up(values_end, sizeof(uint64_t));

    unsigned char *batch = buffer_resize(batches, start + head.size) + start;
    head.checksum = copy_values(batch + indexes_end, source, runs, bucket->first_row);
    memset(batch + values_end, 0, head.size - values_end);
    memcpy(batch, &head, sizeof head);
}

/*
 * Keeps what the runs from `run` on have of both the rows and the bucket, counted from the first of
 * each. Returns the first run that has rows for a later bucket.
 */
static const struct run *clip_runs(const struct run *run, const struct run *end,
                                   const struct rows *rows, const struct bucket *bucket,
                                   run_list *clipped)
{
    int64_t from = rows->from, first_output_row = (int64_t)bucket->first_output_row;
    int64_t row_count = rows->count, output_row_count = (int64_t)bucket->rows;
    size_t count = 0;
    for (; run < end; run++) {
        int64_t row = run->from - from, output_row = run->key - first_output_row;
        if (run->count == 1 && output_row < output_row_count) { /* as all are in a shuffle */
            clipped->at[count] = (struct run){.key = output_row, .from = (uint32_t)row, .count = 1};
            count += (uint64_t)row < (uint64_t)row_count;
            continue;
        }
        int64_t skip = -min_i64(0, min_i64(row, output_row));
        int64_t stop = min_i64(run->count, min_i64(row_count - row, output_row_count - output_row));
        clipped->at[count] = (struct run){.key = output_row + skip,
                                          .from = (uint32_t)(row + skip),
                                          .count = (uint32_t)(stop - skip)};
        count += stop > skip;
        if (output_row + run->count > output_row_count)
            break;
    }
    clipped->count = count;
    return run;
}

void row_batches_make(const struct row_map *row_map, const struct rows *rows, const run_list *runs,
                      struct buffer *batches)
{
    struct source_rows source = {.values = rows->values.data,
                                 .extents =
                                     extents_of(rows->column->object, rows->count, rows->values)};
    AUTO_VEC run_list clipped = {.at = xrealloc(NULL, runs->count, sizeof(struct run)),
                                 .capacity = runs->count};
    struct bucket bucket = {0};
    buffer_reserve(batches,
                   rows->values.size + 2 * sizeof(uint32_t) * min_u64(runs->count, rows->count));
    for (const struct run *run = runs->at; run && run < runs->at + runs->count;) {
        bucket = bucket_at(row_map, rows->column,
                           max_u64((uint64_t)run->key, bucket.first_output_row + bucket.rows));
        run = clip_runs(run, runs->at + runs->count, rows, &bucket, &clipped);
        if (clipped.count)
            put_batch(batches, &bucket, &clipped, &source);
    }
    free(source.extents.starts);
}

const struct row_batch *get_row_batch(struct bytes *rest)
{
    return get_struct(rest, ((const struct row_batch *)rest->data)->size);
}

/* Goes through the runs of a batch. */
struct cursor {
    const uint32_t *row_index, *end;
    struct bytes values;
    struct run run; /* its key is the row of the bucket, and it is `from` a row of the batch */
};

static struct cursor open_batch(const struct row_batch *head, uint64_t *checksum)
{
    const uint32_t *row_indexes = (const uint32_t *)(head + 1),
                   *end = row_indexes + head->row_index_count;
    size_t size = head->size - sizeof *head - head->row_index_count * sizeof *row_indexes;
    *checksum += head->checksum;
    return (struct cursor){.row_index = row_indexes,
                           .end = end,
                           .values = {.data = (const unsigned char *)end, .size = size}};
}

static inline bool next_run(struct cursor *cursor)
{
    if (cursor->row_index == cursor->end)
        return false;
    uint32_t row_index = *cursor->row_index++;
    cursor->run = (struct run){.key = row_index & ~HAS_LENGTH,
                               .from = cursor->run.from + cursor->run.count,
                               .count = row_index & HAS_LENGTH ? *cursor->row_index++ : 1};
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

uint64_t row_batches_unpack(const struct object_layout *object, struct bytes batches,
                            unsigned char *values)
{
    size_t row_bytes = object_row_bytes(object);
    uint64_t checksum = 0;
    while (batches.size) {
        for (struct cursor batch = open_batch(get_row_batch(&batches), &checksum);
             next_run(&batch);)
            copy_bytes(values + (uint64_t)batch.run.key * row_bytes,
                       batch.values.data + batch.run.from * row_bytes, batch.run.count * row_bytes);
    }
    return checksum;
}

uint64_t row_batches_unpack_packed(const struct object_layout *object, struct bytes batches,
                                   struct buffer *packed)
{
    uint64_t rows = ((const struct row_batch *)batches.data)->bucket.rows, checksum = 0;
    AUTO_FREE struct bytes *runs = xcalloc(rows, sizeof *runs); /* by their first row */
    while (batches.size) {
        const struct row_batch *head = get_row_batch(&batches);
        struct cursor batch = open_batch(head, &checksum);
        struct extents extents = extents_of(object, head->rows, batch.values);
        while (next_run(&batch)) {
            size_t start = row_start(&extents, batch.run.from);
            runs[batch.run.key] = (struct bytes){
                .data = batch.values.data + start,
                .size = row_start(&extents, batch.run.from + batch.run.count) - start};
        }
        free(extents.starts);
    }
    for (uint64_t row = 0; row < rows; row++)
        buffer_append(packed, runs[row].data, runs[row].size);
    return checksum;
}

#include "verify/stats_collect.h"

#include <pthread.h>
#include <string.h>

#include "comm/comm.h"
#include "hdf5/type_convert.h"

/* Their distinct counts take at most 16 MiB. */
enum {
    SHARED_FIELDS_PER_REDUCTION = 256
};

struct stats_collector {
    struct buffer encoded_fields; /* which holds the names of the fields */
    stats_field_list fields;
    size_t *first_field; /* by dataset, and one more */

    /* By field. */
    struct stats_accumulator *accumulators;
    pthread_mutex_t *locks;
    bool *is_shared;

    size_t finalized;      /* the fields before this one are, unless they are shared */
    VEC(size_t) unreduced; /* shared fields */
};

/* netCDF's attribute comes first, if it is one value that the dataset's type can hold. */
static const void *fill_of(const struct catalog *catalog, const char *path, hid_t type,
                           struct buffer *converted)
{
    const struct object_info *marker = catalog_first_info(catalog, path, "_FillValue");
    if (marker && !marker->problem && !marker->fields.has_pointers &&
        shape_volume(marker->fields.rank, marker->dims) == 1 && !type_has_pointers(type)) {
        AUTO_H5 hid_t own = type_decode(marker->type);
        if (convert_packed(own, type, 1, marker->value, converted))
            return converted->data;
    }
    struct bytes fill = catalog_first_info(catalog, path, NULL)->fill;
    return fill.size ? fill.data : NULL;
}

static void encode_fields(const struct manifest_dataset *dataset, const struct catalog *catalog,
                          struct buffer *encoded_fields)
{
    AUTO_H5 hid_t type = type_decode(catalog_first_info(catalog, dataset->path, NULL)->type);
    AUTO_BUFFER struct buffer fill = {0};
    AUTO_VEC stats_field_list list = {0};
    struct arena names = {0};
    if (dataset->checksum_of != CHECKSUM_STORED)
        stats_fields_find(type, fill_of(catalog, dataset->path, type, &fill), &list, &names);
    put_u64(encoded_fields, list.count);
    vec_each (field, &list) {
        put_struct(encoded_fields, field, sizeof *field);
        put_string(encoded_fields, field->name);
    }
    arena_free(&names);
}

static void decode_fields(struct stats_collector *collector, size_t dataset_count)
{
    struct bytes rest = buffer_bytes(&collector->encoded_fields);
    collector->first_field = xcalloc(dataset_count + 1, sizeof(size_t));
    for (size_t dataset = 0; dataset < dataset_count; dataset++) {
        for (uint64_t count = get_u64(&rest); count > 0; count--) {
            struct stats_field field = *(const struct stats_field *)get_struct(&rest, sizeof field);
            field.name = get_string(&rest);
            vec_append(&collector->fields, field);
        }
        collector->first_field[dataset + 1] = collector->fields.count;
    }
}

/* A scalar's value is in the catalog, and nobody reads it again. */
static void add_scalars(struct stats_collector *collector, const struct manifest *manifest,
                        const struct catalog *catalog)
{
    for (size_t i = 0; i < manifest->datasets.count; i++) {
        const struct object_info *info =
            catalog_first_info(catalog, manifest->datasets.at[i].path, NULL);
        if (info->fields.rank == 0)
            stats_collector_add(collector, i, info->value.data, 1);
    }
}

struct stats_collector *stats_collector_new(const struct manifest *manifest,
                                            const struct catalog *catalog)
{
    struct stats_collector *collector = xcalloc(1, sizeof *collector);
    for (size_t i = 0; comm_is_root() && i < manifest->datasets.count; i++)
        encode_fields(&manifest->datasets.at[i], catalog, &collector->encoded_fields);
    comm_bcast(&collector->encoded_fields);
    decode_fields(collector, manifest->datasets.count);
    collector->accumulators = xcalloc(collector->fields.count, sizeof(struct stats_accumulator));
    collector->locks = xcalloc(collector->fields.count, sizeof(pthread_mutex_t));
    collector->is_shared = xcalloc(collector->fields.count, sizeof(bool));
    for (size_t i = 0; i < collector->fields.count; i++)
        pthread_mutex_init(&collector->locks[i], NULL);
    if (comm_is_root())
        add_scalars(collector, manifest, catalog);
    return collector;
}

void stats_collector_free(struct stats_collector *collector)
{
    if (!collector)
        return;
    for (size_t i = 0; i < collector->fields.count; i++) {
        distinct_count_free(&collector->accumulators[i].distinct_count);
        pthread_mutex_destroy(&collector->locks[i]);
    }
    buffer_free(&collector->encoded_fields);
    free(collector->fields.at);
    free(collector->first_field);
    free(collector->accumulators);
    free(collector->locks);
    free(collector->is_shared);
    free(collector->unreduced.at);
    free(collector);
}

bool stats_collector_covers(const struct stats_collector *collector, size_t dataset)
{
    return collector->first_field[dataset] < collector->first_field[dataset + 1];
}

void stats_collector_add(struct stats_collector *collector, size_t dataset, const void *elements,
                         uint64_t count)
{
    for (size_t i = collector->first_field[dataset]; i < collector->first_field[dataset + 1]; i++) {
        struct stats_accumulator own = {0};
        stats_accumulator_add(&own, &collector->fields.at[i], elements, count);
        pthread_mutex_lock(&collector->locks[i]);
        struct stats_accumulator *all = &collector->accumulators[i];
        if (!all->counts.numbers) { /* most datasets come all at once */
            all->distinct_count = own.distinct_count;
            own.distinct_count = (struct distinct_count){0};
        }
        stats_accumulator_join(all, &own);
        pthread_mutex_unlock(&collector->locks[i]);
        distinct_count_free(&own.distinct_count);
    }
}

bool stats_collector_share(struct stats_collector *collector, size_t dataset)
{
    for (size_t i = collector->first_field[dataset]; i < collector->first_field[dataset + 1]; i++) {
        collector->is_shared[i] = true;
        vec_append(&collector->unreduced, i);
    }
    return collector->unreduced.count >= SHARED_FIELDS_PER_REDUCTION;
}

void stats_collector_finalize_before(struct stats_collector *collector, size_t end)
{
    for (; collector->finalized < collector->first_field[end]; collector->finalized++) {
        size_t i = collector->finalized;
        if (!collector->is_shared[i])
            stats_accumulator_finalize(&collector->accumulators[i], &collector->fields.at[i]);
    }
}

static void encode_unreduced(const void *state, struct buffer *encoded)
{
    const struct stats_collector *collector = state;
    vec_each (i, &collector->unreduced) {
        put_struct(encoded, &collector->accumulators[*i].counts, sizeof(struct stats_counts));
        put_distinct_count(encoded, &collector->accumulators[*i].distinct_count);
    }
}

static void absorb_unreduced(void *state, struct bytes encoded)
{
    struct stats_collector *collector = state;
    vec_each (i, &collector->unreduced) {
        struct stats_accumulator other; /* which is aligned to more than a word */
        memcpy(&other.counts, get_struct(&encoded, sizeof other.counts), sizeof other.counts);
        other.distinct_count = get_distinct_count(&encoded);
        stats_accumulator_join(&collector->accumulators[*i], &other);
    }
}

void stats_collector_reduce(struct stats_collector *collector)
{
    comm_reduce(collector, encode_unreduced, absorb_unreduced);
    vec_each (i, &collector->unreduced) {
        struct stats_accumulator *accumulator = &collector->accumulators[*i];
        if (!comm_is_root()) {
            distinct_count_free(&accumulator->distinct_count);
            *accumulator = (struct stats_accumulator){0};
        }
        stats_accumulator_finalize(accumulator, &collector->fields.at[*i]);
    }
    collector->unreduced.count = 0;
}

/* One rank has the counts of each field, and the others have zeros. */
void stats_collector_finish(struct stats_collector *collector)
{
    AUTO_FREE struct stats_counts *all = xcalloc(collector->fields.count, sizeof *all);
    for (size_t i = 0; i < collector->fields.count; i++)
        all[i] = collector->accumulators[i].counts;
    comm_allreduce_sum((uint64_t *)all, collector->fields.count * (sizeof *all / sizeof(uint64_t)));
    for (size_t i = 0; i < collector->fields.count; i++)
        collector->accumulators[i].counts = all[i];
}

void stats_collector_result(const struct stats_collector *collector, size_t dataset,
                            statistics_list *result)
{
    for (size_t i = collector->first_field[dataset]; i < collector->first_field[dataset + 1]; i++)
        vec_append(result,
                   statistics_of(&collector->fields.at[i], &collector->accumulators[i].counts));
}

#include "verify/stats_collect.h"

#include <pthread.h>

#include "comm/comm.h"
#include "hdf5/type_convert.h"

/* Their sketches take at most 16 MiB. */
enum {
    SHARED_SERIES_PER_FOLD = 256
};

struct census {
    struct buffer description; /* which holds the names of the fields */
    series_list series;
    size_t *first_series; /* by dataset, and one more */

    /* By series. */
    struct tally *tallies;
    pthread_mutex_t *locks;
    bool *is_shared;

    size_t settled; /* how many series, apart from the shared ones */
    VEC(size_t) unfolded;
};

/* netCDF's attribute comes first, if it is one value that the dataset's type can hold. */
static const void *fill_of(const struct catalog *catalog, const char *path, hid_t type,
                           struct buffer *converted)
{
    const struct form *marker = catalog_first_form(catalog, path, "_FillValue");
    if (marker && !marker->problem && !marker->facts.is_variable &&
        shape_volume(marker->facts.rank, marker->dims) == 1 && !type_is_variable(type)) {
        AUTO_H5 hid_t own = type_decode(marker->type);
        if (convert_flat(own, type, 1, marker->value, converted))
            return converted->data;
    }
    struct bytes fill = catalog_first_form(catalog, path, NULL)->fill;
    return fill.size ? fill.data : NULL;
}

static void describe_series(const struct manifest_dataset *dataset, const struct catalog *catalog,
                            struct buffer *description)
{
    AUTO_H5 hid_t type = type_decode(catalog_first_form(catalog, dataset->path, NULL)->type);
    AUTO_BUFFER struct buffer fill = {0};
    AUTO_VEC series_list list = {0};
    struct arena names = {0};
    if (dataset->checksum_of != CHECKSUM_STORED)
        series_find(type, fill_of(catalog, dataset->path, type, &fill), &list, &names);
    put_u64(description, list.count);
    vec_each (series, &list) {
        put_string(description, series->field);
        put_struct(description, &series->layout, sizeof series->layout);
    }
    arena_free(&names);
}

static void read_series(struct census *census, size_t dataset_count)
{
    struct bytes rest = buffer_bytes(&census->description);
    census->first_series = xcalloc(dataset_count + 1, sizeof(size_t));
    for (size_t dataset = 0; dataset < dataset_count; dataset++) {
        for (uint64_t count = get_u64(&rest); count > 0; count--) {
            struct series series = {.field = get_string(&rest)};
            series.layout = *(const struct number_layout *)get_struct(&rest, sizeof series.layout);
            vec_append(&census->series, series);
        }
        census->first_series[dataset + 1] = census->series.count;
    }
}

/* A scalar's value is in the catalog, and nobody reads it again. */
static void add_scalars(struct census *census, const struct manifest *manifest,
                        const struct catalog *catalog)
{
    for (size_t i = 0; i < manifest->datasets.count; i++) {
        const struct form *form = catalog_first_form(catalog, manifest->datasets.at[i].path, NULL);
        if (form->facts.rank == 0)
            census_add(census, i, form->value.data, 1);
    }
}

struct census *census_new(const struct manifest *manifest, const struct catalog *catalog)
{
    struct census *census = xcalloc(1, sizeof *census);
    for (size_t i = 0; team_leads() && i < manifest->datasets.count; i++)
        describe_series(&manifest->datasets.at[i], catalog, &census->description);
    team_broadcast(&census->description);
    read_series(census, manifest->datasets.count);
    census->tallies = xcalloc(census->series.count, sizeof(struct tally));
    census->locks = xcalloc(census->series.count, sizeof(pthread_mutex_t));
    census->is_shared = xcalloc(census->series.count, sizeof(bool));
    for (size_t i = 0; i < census->series.count; i++)
        pthread_mutex_init(&census->locks[i], NULL);
    if (team_leads())
        add_scalars(census, manifest, catalog);
    return census;
}

void census_free(struct census *census)
{
    if (!census)
        return;
    for (size_t i = 0; i < census->series.count; i++) {
        sketch_free(&census->tallies[i].sketch);
        pthread_mutex_destroy(&census->locks[i]);
    }
    buffer_free(&census->description);
    free(census->series.at);
    free(census->first_series);
    free(census->tallies);
    free(census->locks);
    free(census->is_shared);
    free(census->unfolded.at);
    free(census);
}

bool census_covers(const struct census *census, size_t dataset)
{
    return census->first_series[dataset] < census->first_series[dataset + 1];
}

void census_add(struct census *census, size_t dataset, const void *elements, uint64_t count)
{
    for (size_t i = census->first_series[dataset]; i < census->first_series[dataset + 1]; i++) {
        struct tally own = {0};
        tally_add(&own, &census->series.at[i].layout, elements, count);
        pthread_mutex_lock(&census->locks[i]);
        struct tally *all = &census->tallies[i];
        if (!all->counts.numbers) { /* most datasets come in one piece */
            all->sketch = own.sketch;
            own.sketch = (struct sketch){0};
        }
        tally_join(all, &own);
        pthread_mutex_unlock(&census->locks[i]);
        sketch_free(&own.sketch);
    }
}

bool census_share(struct census *census, size_t dataset)
{
    for (size_t i = census->first_series[dataset]; i < census->first_series[dataset + 1]; i++) {
        census->is_shared[i] = true;
        vec_append(&census->unfolded, i);
    }
    return census->unfolded.count >= SHARED_SERIES_PER_FOLD;
}

void census_settle(struct census *census, size_t end)
{
    for (; census->settled < census->first_series[end]; census->settled++) {
        size_t i = census->settled;
        if (!census->is_shared[i])
            tally_settle(&census->tallies[i], &census->series.at[i].layout);
    }
}

static void encode_unfolded(const void *state, struct buffer *encoded)
{
    const struct census *census = state;
    vec_each (i, &census->unfolded) {
        put_struct(encoded, &census->tallies[*i].counts, sizeof(struct tally_counts));
        put_sketch(encoded, &census->tallies[*i].sketch);
    }
}

static void absorb_unfolded(void *state, struct bytes encoded)
{
    struct census *census = state;
    vec_each (i, &census->unfolded) {
        struct tally other = {
            .counts = *(const struct tally_counts *)get_struct(&encoded, sizeof other.counts)};
        other.sketch = get_sketch(&encoded);
        tally_join(&census->tallies[*i], &other);
    }
}

void census_fold(struct census *census)
{
    team_fold(census, encode_unfolded, absorb_unfolded);
    vec_each (i, &census->unfolded) {
        struct tally *tally = &census->tallies[*i];
        if (!team_leads()) {
            sketch_free(&tally->sketch);
            *tally = (struct tally){0};
        }
        tally_settle(tally, &census->series.at[*i].layout);
    }
    census->unfolded.count = 0;
}

/* One rank has the counts of each series, and the others have zeros. */
void census_finish(struct census *census)
{
    AUTO_FREE struct tally_counts *all = xcalloc(census->series.count, sizeof *all);
    for (size_t i = 0; i < census->series.count; i++)
        all[i] = census->tallies[i].counts;
    team_sum((uint64_t *)all, census->series.count * (sizeof *all / sizeof(uint64_t)));
    for (size_t i = 0; i < census->series.count; i++)
        census->tallies[i].counts = all[i];
}

void census_result(const struct census *census, size_t dataset, statistics_list *result)
{
    for (size_t i = census->first_series[dataset]; i < census->first_series[dataset + 1]; i++)
        vec_append(result, statistics_of(&census->series.at[i], &census->tallies[i].counts));
}

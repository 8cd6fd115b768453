/* Finds integers that ascend to the length of an array beside them, and so delimit its rows. */
#include "comm/comm.h"
#include "doubts/inquiry.h"
#include "layout/time_spans.h"
#include "util/paths.h"
#include "util/text.h"

/* Summed over the inputs. */
struct run_of_values {
    uint64_t inputs, ascending, rising, from_zero, from_one;
    uint64_t counting;            /* those that go up by one all the way, as ids do */
    uint64_t ends, ends_less_one; /* rows fingerprints of the last value */
};

static bool add_input(struct inquiry *inquiry, const struct input_entry *own,
                      struct run_of_values *run, struct error *error)
{
    const char *path = inquiry->layout->objects[own->entry].entry->path;
    const struct description *dataset = reader_open(inquiry->reader, own->input, path, error);
    struct series series;
    run->inputs++;
    if (!dataset || !series_read(inquiry->reader, dataset, 0, &series, error))
        return inquiry_met_damage(error);
    if (!series.ascends || series.first < 0)
        return true;
    run->ascending++;
    run->rising += series.last > series.first;
    run->from_zero += series.first == 0;
    run->from_one += series.first == 1;
    run->counting += !series.has_repeats && series.last - series.first + 1 == own->rows;
    run->ends += rows_fingerprint(own->input, (uint64_t)series.last);
    run->ends_less_one += rows_fingerprint(own->input, (uint64_t)series.last - 1);
    return true;
}

/* By object, and to be freed; NULL on failure. A sample is the first input that has rows. */
static struct run_of_values *read_runs(struct inquiry *inquiry, const bool *is_wanted,
                                       bool is_sample, struct error *error)
{
    const struct layout *layout = inquiry->layout;
    struct run_of_values *runs = xcalloc(layout->object_count, sizeof *runs);
    bool ok = true;
    vec_each (own, inquiry->input_entries) {
        if (ok && is_wanted[own->entry] && own->rows && !(is_sample && runs[own->entry].inputs))
            ok = add_input(inquiry, own, &runs[own->entry], error);
    }
    if (!comm_all_ok(ok, error)) {
        free(runs);
        return NULL;
    }
    comm_allreduce_sum(&runs->inputs, layout->object_count * sizeof *runs / sizeof(uint64_t));
    return runs;
}

/* The concatenated arrays, by their group and their rows in each input. */
struct neighbours {
    struct id_table keys;
    VEC(const struct object_layout *) arrays;
    uint32_t *lengths; /* by group: how many different ones it has */
};

static void neighbours_free(struct neighbours *neighbours)
{
    id_table_free(&neighbours->keys);
    free(neighbours->arrays.at);
    free(neighbours->lengths);
}

static void list_neighbours(const struct layout *layout, struct neighbours *neighbours)
{
    neighbours->lengths = xcalloc(layout->object_count, sizeof *neighbours->lengths);
    for_each_object (object, layout) {
        if (!object_is_column(object) || !object->dims[0] || inquiry_is_derived(layout, object))
            continue;
        const uint64_t key[] = {object->entry->parent, entry_rows_fingerprint(object->entry)};
        if (id_table_add(&neighbours->keys, key, sizeof key) < neighbours->arrays.count)
            continue;
        vec_append(&neighbours->arrays, object);
        neighbours->lengths[object->entry->parent]++;
    }
}

static const struct object_layout *neighbour_of(const struct neighbours *neighbours,
                                                const struct object_layout *object,
                                                uint64_t fingerprint)
{
    const uint64_t key[] = {object->entry->parent, fingerprint};
    uint32_t id = id_table_find(&neighbours->keys, key, sizeof key);
    bool is_own_length = fingerprint == entry_rows_fingerprint(object->entry);
    return id >= neighbours->arrays.count || is_own_length ? NULL : neighbours->arrays.at[id];
}

/* 0, 1, ... n in every input are more likely the edges of n bins, which equal_arrays.c finds. */
static bool is_one_ruler(const struct object_layout *object, const struct run_of_values *run)
{
    if (run->counting < run->inputs || run->from_zero < run->inputs)
        return false;
    uint64_t equal_rows = 0;
    for (uint32_t input = 0; input < run->inputs; input++)
        equal_rows += rows_fingerprint(input, object->dims[0] / run->inputs);
    return equal_rows == entry_rows_fingerprint(object->entry);
}

static void judge(struct inquiry *inquiry, const struct neighbours *neighbours,
                  const struct object_layout *object, const struct run_of_values *run)
{
    if (!run->inputs || run->ascending < run->inputs || !run->rising || is_one_ruler(object, run))
        return;
    const struct object_layout *base = neighbour_of(neighbours, object, run->ends);
    bool has_start = run->from_zero == run->inputs;
    if (!base && run->from_one == run->inputs && run->counting < run->inputs) {
        base = neighbour_of(neighbours, object, run->ends_less_one);
        has_start = true;
    }
    /* A single row needs no delimiting, and flags of 0 and 1 end at its length. */
    if (!base || base->dims[0] <= run->inputs)
        return;
    AUTO_FREE char *evidence =
        text_format("ascends to the length of %s in every input, so it starts again with each",
                    base->entry->path);
    AUTO_FREE char *rule =
        text_format("=%s:%s", has_start ? "indptr" : "offset", path_name(base->entry->path));
    inquiry_add(inquiry, (struct doubt){.object = object,
                                        .evidence = evidence,
                                        .condition = "if it delimits that array's rows",
                                        .rule = rule});
}

static bool holds_integers(const struct object_layout *object)
{
    AUTO_H5 hid_t type = type_decode(object->type);
    return H5Tget_class(type) == H5T_INTEGER;
}

bool doubt_index_pointers(struct inquiry *inquiry, struct error *error)
{
    const struct layout *layout = inquiry->layout;
    AUTO(neighbours_free) struct neighbours neighbours = {0};
    list_neighbours(layout, &neighbours);
    AUTO_FREE bool *is_candidate = xcalloc(layout->object_count, sizeof *is_candidate);
    for_each_object (object, layout) {
        is_candidate[object->id] =
            inquiry_is_guessed(inquiry, object) && neighbours.lengths[object->entry->parent] > 1 &&
            object->dims[0] > entry_inputs(object->entry) && holds_integers(object) &&
            object_is_series(layout->plan, object->planned);
    }
    AUTO_FREE bool *is_sample = inquiry_pick_samples(inquiry, is_candidate);
    AUTO_FREE struct run_of_values *samples = read_runs(inquiry, is_sample, true, error);
    if (!samples)
        return false;
    for (size_t id = 0; id < layout->object_count; id++)
        is_sample[id] &= samples[id].ascending == samples[id].inputs;
    inquiry_keep_kinds(inquiry, is_sample, is_candidate);

    AUTO_FREE struct run_of_values *runs = read_runs(inquiry, is_candidate, false, error);
    if (!runs)
        return false;
    for_each_object (object, layout)
        judge(inquiry, &neighbours, object, &runs[object->id]);
    return true;
}

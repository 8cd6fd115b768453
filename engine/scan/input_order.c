#include "scan/input_order.h"

#include <math.h>
#include <string.h>

#include "comm/comm.h"
#include "util/arith.h"
#include "util/text.h"

struct sortable {
    size_t position, count;
    const long double *values;
};

static bool is_number(struct bytes encoded_type)
{
    AUTO_H5 hid_t type = type_decode(encoded_type);
    return H5Tget_class(type) == H5T_INTEGER || H5Tget_class(type) == H5T_FLOAT;
}

/* An empty dataset and a NaN give infinity, so that they come last. */
static bool read_first(struct reader *reader, const struct options *options,
                       const struct input_set *set, uint32_t number, const char *path,
                       long double *value, struct error *error)
{
    const char *label = set->inputs.at[number].label;
    const struct description *description;
    if (!reader_probe(reader, number, path, options->allow_unclosed, &description, error))
        return false;
    if (description && description->info.problem)
        return fail(error, "%s: %s: %s", label, path, description->info.problem);
    if (!description || !is_number(description->info.type))
        return fail(error, "%s: %s is %s; give --sort-by datasets of numbers that all inputs have",
                    label, path, description ? "not a number" : "missing");
    *value = INFINITY;
    struct box first = {.rank = description->info.fields.rank};
    if (shape_volume(first.rank, description->dims) == 0)
        return true;
    for (int axis = 0; axis < first.rank; axis++)
        first.count[axis] = 1;
    AUTO_BUFFER struct buffer type = {0};
    type_encode(H5T_NATIVE_LDOUBLE, &type);
    if (!reader_read_now(reader, &first, buffer_bytes(&type), value, error))
        return false;
    *value = isnan(*value) ? INFINITY : *value;
    return true;
}

/* For each input that this rank scans: its number, and a value for each path. */
static bool read_own(const struct options *options, const struct input_set *set,
                     const struct conversions *conversions, const strings *paths,
                     struct buffer *message, struct error *error)
{
    struct reader *reader = reader_new(set, NULL, conversions, 1);
    bool ok = true;
    for (uint32_t number = 0; ok && number < set->inputs.count; number++) {
        const struct input *input = &set->inputs.at[number];
        if (input->is_earlier_output || input_scan_rank(input, comm_topology()) != comm_rank())
            continue;
        put_u64(message, number);
        vec_each (path, paths) {
            long double value = 0;
            ok = ok && read_first(reader, options, set, number, *path, &value, error);
            put_struct(message, &value, sizeof value);
        }
    }
    reader_free(reader);
    return ok;
}

static int compare_sortables(const void *left, const void *right)
{
    const struct sortable *a = left, *b = right;
    for (size_t i = 0; i < a->count; i++) {
        if (a->values[i] != b->values[i])
            return a->values[i] < b->values[i] ? -1 : 1;
    }
    return compare_u64(a->position, b->position);
}

bool input_order_set(struct input_set *set, const uint32_t *order)
{
    size_t size = set->inputs.count * sizeof *set->inputs.at;
    AUTO_FREE struct input *before = memcpy(xmalloc(size), set->inputs.at, size);
    bool has_changed = false;
    for (size_t i = 0; i < set->inputs.count; i++) {
        set->inputs.at[i] = before[order[i]];
        has_changed |= order[i] != i;
    }
    return has_changed;
}

bool input_order_sort(const struct options *options, struct input_set *set,
                      const struct conversions *conversions, bool *has_changed, struct error *error)
{
    if (!options->sort_by)
        return true;
    AUTO_STRINGS strings names = {0};
    AUTO_STRINGS strings paths = {0};
    text_split(options->sort_by, ',', &names);
    vec_each (name, &names)
        vec_append(&paths, key_spec_path(text_trim(*name)));

    AUTO_BUFFER struct buffer message = {0};
    inputs_share_out(set, comm_topology());
    if (!comm_all_ok(read_own(options, set, conversions, &paths, &message, error), error))
        return false;
    comm_allgather(&message);

    AUTO_FREE long double *values = xcalloc(set->inputs.count, paths.count * sizeof *values);
    AUTO_VEC VEC(struct sortable) all = {0};
    for (struct bytes rest = buffer_bytes(&message); rest.size;) {
        size_t position = get_u64(&rest);
        long double *own = values + position * paths.count;
        for (size_t i = 0; i < paths.count; i++)
            memcpy(&own[i], get_struct(&rest, sizeof *own), sizeof *own);
        vec_append(&all,
                   (struct sortable){.position = position, .count = paths.count, .values = own});
    }
    vec_sort(&all, compare_sortables);
    AUTO_FREE uint32_t *order = xcalloc(set->inputs.count, sizeof *order);
    for (size_t i = 0; i < all.count; i++)
        order[set->inputs.count - all.count + i] = (uint32_t)all.at[i].position;
    *has_changed |= input_order_set(set, order);
    return true;
}

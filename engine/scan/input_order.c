#include "scan/input_order.h"

#include <math.h>
#include <string.h>

#include "comm/comm.h"
#include "hdf5/library.h"
#include "read/dataset_reader.h"
#include "read/input_file.h"
#include "util/arith.h"
#include "util/text.h"

struct sortable {
    struct input input;
    size_t place, count;
    const long double *values;
};

static bool read_first(const struct input_file *source, const char *path, long double *value,
                       struct error *error)
{
    AUTO_H5 hid_t dataset = H5Dopen2(source->file, path, H5P_DEFAULT);
    AUTO_H5 hid_t type = H5Dget_type(dataset), space = H5Dget_space(dataset);
    if (H5Tget_class(type) != H5T_INTEGER && H5Tget_class(type) != H5T_FLOAT)
        return fail(error, "%s: %s is %s; give --sort-by datasets of numbers that all inputs have",
                    source->input->label, path, dataset < 0 ? "missing" : "not a number");
    *value = INFINITY;
    if (H5Sget_simple_extent_npoints(space) == 0)
        return true;
    if (H5Sget_simple_extent_ndims(space) > 0)
        H5Sselect_elements(space, H5S_SELECT_SET, 1, (const hsize_t[MAX_RANK]){0});
    AUTO_H5 hid_t one = H5Screate(H5S_SCALAR);
    if (H5Dread(dataset, H5T_NATIVE_LDOUBLE, one, space, H5P_DEFAULT, value) < 0) {
        struct h5_failure failure = h5_failure();
        error_set_code(error, failure.code, "%s cannot be read (%s); restore the file from a copy",
                       path, failure.reason);
        return input_file_blame(source, error);
    }
    *value = isnan(*value) ? INFINITY : *value;
    return true;
}

static bool read_own(const struct options *options, const struct input_set *set,
                     const strings *paths, struct buffer *message, struct error *error)
{
    bool ok = true;
    for (uint32_t number = 0; ok && number < set->inputs.count; number++) {
        struct input_file source = {&set->inputs.at[number], .number = number};
        if (source.input->is_earlier_output ||
            input_scan_rank(source.input, comm_topology()) != comm_rank())
            continue;
        ok = input_file_open(&source, options->allow_unclosed, error);
        put_u64(message, number);
        vec_each (path, paths) {
            long double value = 0;
            ok = ok && read_first(&source, *path, &value, error);
            put_struct(message, &value, sizeof value);
        }
        input_file_close(&source);
    }
    return ok;
}

static int compare_sortables(const void *left, const void *right)
{
    const struct sortable *a = left, *b = right;
    for (size_t i = 0; i < a->count; i++) {
        if (a->values[i] != b->values[i])
            return a->values[i] < b->values[i] ? -1 : 1;
    }
    return compare_u64(a->place, b->place);
}

bool sort_inputs(const struct options *options, struct input_set *set, struct error *error)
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
    if (!comm_all_ok(read_own(options, set, &paths, &message, error), error))
        return false;
    comm_allgather(&message);

    AUTO_FREE long double *values = xcalloc(set->inputs.count, paths.count * sizeof *values);
    AUTO_VEC VEC(struct sortable) all = {0};
    for (struct bytes rest = buffer_bytes(&message); rest.size;) {
        size_t place = get_u64(&rest);
        long double *own = values + place * paths.count;
        for (size_t i = 0; i < paths.count; i++)
            memcpy(&own[i], get_struct(&rest, sizeof *own), sizeof *own);
        vec_append(&all, (struct sortable){set->inputs.at[place], place, paths.count, own});
    }
    vec_sort(&all, compare_sortables);
    for (size_t i = 0; i < all.count; i++)
        set->inputs.at[set->inputs.count - all.count + i] = all.at[i].input;
    return true;
}

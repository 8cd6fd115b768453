#include "boxes/corners.h"

#include <inttypes.h>
#include <string.h>

#include "cuda/join.h"
#include "read/description.h"
#include "util/arith.h"

void corners_free(struct corners *corners)
{
    for (int corner = LOW; corner <= HIGH; corner++) {
        buffer_free(&corners->arrays[corner].type);
        buffer_free(&corners->arrays[corner].values);
    }
}

bool corners_check_shape(struct bytes type, int rank, const hsize_t *dims, uint64_t *axes,
                         struct error *error)
{
    AUTO_H5 hid_t decoded = type_decode(type);
    AUTO_FREE char *name = type_text(decoded);
    H5T_class_t class = H5Tget_class(decoded);
    size_t size = H5Tget_size(decoded);
    if (!(class == H5T_INTEGER && size <= sizeof(uint64_t)) &&
        !(class == H5T_FLOAT && size <= sizeof(long double)))
        return fail(error, "holds %s; name a dataset of integers or floats", name);
    *axes = rank == 2 ? dims[1] : rank == 1;
    return (*axes >= 1 && *axes <= MAX_AXES) ||
           fail(error, "has not 1 to %d numbers in each row; name a dataset of the shape (N, D)",
                MAX_AXES);
}

/* The first sets the shape, which the second must have. */
static bool note_shape(struct corners *corners, const struct box_spec *spec, int corner,
                       struct bytes type, int rank, const hsize_t *dims, struct error *error)
{
    uint64_t axes;
    if (!corners_check_shape(type, rank, dims, &axes, error))
        return fail(error, "%s %s", spec->corners.at[corner], error->text);
    if (corner == HIGH && (axes != corners->axes || dims[0] != corners->count))
        return fail(error, "%s and %s differ in shape; give each box both its corners",
                    spec->corners.at[LOW], spec->corners.at[HIGH]);
    corners->count = dims[0];
    corners->axes = axes;
    corners->arrays[corner].rank = rank;
    buffer_append(&corners->arrays[corner].type, type.data, type.size);
    return corners->count <= JOIN_MAX_BOXES ||
           fail(error, "%s has more than the limit of %d boxes; join to some of them at a time",
                spec->corners.at[corner], JOIN_MAX_BOXES);
}

static bool read_array(struct corners *corners, const struct box_spec *spec, int corner,
                       struct reader *reader, struct error *error)
{
    const char *path = spec->corners.at[corner];
    const struct description *found;
    if (!reader_probe(reader, 0, path, false, &found, error) || !found || found->info.problem)
        return fail(error, "%s has no dataset %s that can be read; check --boxes", spec->file,
                    path);
    const struct object_info *info = &found->info;
    hsize_t dims[] = {found->rows, info->fields.rank > 1 ? info->dims[1] : 1};
    if (!note_shape(corners, spec, corner, info->type, info->fields.rank, dims, error))
        return fail(error, "%s: %s", spec->file, error->text);
    struct box all;
    struct corner_array *array = &corners->arrays[corner];
    box_set(&all, array->rank, NULL, dims);
    return !dims[0] ||
           reader_read_values(reader, &all, buffer_bytes(&array->type), &array->values, error);
}

static bool read_on_root(struct corners *corners, const struct box_spec *spec, unsigned threads,
                         struct error *error)
{
    struct input file;
    AUTO(input_file_close) struct input_file whole = {.input = &file};
    if (!input_from_path(&file, spec->file, spec->file, error) ||
        !input_file_open(&whole, false, error))
        return false;
    struct reader *reader = reader_for_file(&file, threads);
    bool ok = read_array(corners, spec, LOW, reader, error) &&
              read_array(corners, spec, HIGH, reader, error);
    reader_free(reader);
    return ok;
}

bool corners_read_file(struct corners *corners, const struct box_spec *spec, unsigned threads,
                       struct error *error)
{
    if (!comm_all_ok(!comm_is_root() || read_on_root(corners, spec, threads, error), error))
        return fail(error, "--boxes-from: %s",
                    error->text); /* and --skip-damaged blames no input */
    uint64_t shape[] = {corners->count, corners->axes, (uint64_t)corners->arrays[LOW].rank,
                        (uint64_t)corners->arrays[HIGH].rank};
    comm_allreduce_sum(shape, COUNT_OF(shape));
    corners->count = shape[0];
    corners->axes = shape[1];
    for (int corner = LOW; corner <= HIGH; corner++) {
        corners->arrays[corner].rank = (int)shape[2 + corner];
        comm_bcast(&corners->arrays[corner].type);
        comm_bcast(&corners->arrays[corner].values);
    }
    return true;
}

struct gathering {
    struct object_layout *columns[2];
    struct buffer runs; /* of each: its first row, and the bytes of both corners */
};

static bool note_runs(void *context, const struct row_mask *mask, const run_list *runs,
                      struct error *error)
{
    (void)error;
    struct gathering *gathering = context;
    vec_each (run, runs) {
        put_u64(&gathering->runs, (uint64_t)run->key);
        for (int corner = LOW; corner <= HIGH; corner++) {
            const struct object_layout *object = gathering->columns[corner];
            uint64_t size = object_row_bytes(object);
            put_bytes(
                &gathering->runs,
                bytes_of(values_of(&mask->columns, object) + run->from * size, run->count * size));
        }
    }
    return true;
}

struct corner_run {
    uint64_t first;
    struct bytes values[2];
};

static int compare_runs(const void *left, const void *right)
{
    return compare_u64(((const struct corner_run *)left)->first,
                       ((const struct corner_run *)right)->first);
}

bool corners_read_inputs(struct corners *corners, const struct row_inputs *row_inputs,
                         struct error *error)
{
    const struct layout *layout = row_inputs->row_map->layout;
    const struct box_spec *spec = &row_inputs->row_map->options->boxes;
    struct gathering gathering = {0};
    for (int corner = LOW; corner <= HIGH; corner++) {
        struct object_layout *object = layout_find(layout, spec->corners.at[corner]);
        gathering.columns[corner] = object;
        if (!note_shape(corners, spec, corner, object->type, object->rank, object->dims, error))
            return fail(error, "%s: %s", object_first_input(layout, object), error->text);
    }
    const struct column_scan scan = {.columns = gathering.columns,
                                     .column_count = 2,
                                     .scope = SCAN_KEPT_ROWS,
                                     .visit = note_runs,
                                     .context = &gathering};
    bool ok = column_scan_run(&scan, row_inputs, NULL, error);
    AUTO_BUFFER struct buffer message = gathering.runs;
    if (!ok)
        return false;
    comm_allgather(&message);

    AUTO_VEC VEC(struct corner_run) runs = {0};
    for (struct bytes rest = buffer_bytes(&message); rest.size;) {
        struct corner_run run = {.first = get_u64(&rest)};
        run.values[LOW] = get_bytes(&rest);
        run.values[HIGH] = get_bytes(&rest);
        vec_append(&runs, run);
    }
    vec_sort(&runs, compare_runs);
    vec_each (run, &runs) {
        for (int corner = LOW; corner <= HIGH; corner++)
            buffer_append(&corners->arrays[corner].values, run->values[corner].data,
                          run->values[corner].size);
    }
    corners->count = corners->arrays[LOW].values.size / object_row_bytes(gathering.columns[LOW]);
    return true;
}

long double *corners_numbers(const struct corners *corners, int corner)
{
    const struct corner_array *array = &corners->arrays[corner];
    AUTO_H5 hid_t type = type_decode(buffer_bytes(&array->type));
    size_t count = corners->count * corners->axes;
    long double *numbers = xcalloc(count, sizeof *numbers);
    if (count)
        H5Tconvert(type, H5T_NATIVE_LDOUBLE, count,
                   memcpy(numbers, array->values.data, array->values.size), NULL, H5P_DEFAULT);
    return numbers;
}

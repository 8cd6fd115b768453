/* h5concat which: names the input that an element came from, and its index there. */
#include <inttypes.h>

#include "comm/comm.h"
#include "command.h"
#include "origins/origins_read.h"
#include "read/hdf5_file.h"
#include "read/input_format.h"
#include "util/log.h"
#include "util/text.h"
#include "verify/manifest_json.h"

static const struct manifest_dataset *find_listed(const struct manifest *manifest, const char *path)
{
    vec_each (dataset, &manifest->datasets) {
        if (text_equal(dataset->path, path))
            return dataset;
    }
    return NULL;
}

/* The first name of what a link leads to, or NULL. */
static char *follow_links(const char *output, const char *path)
{
    struct input input;
    struct error unused;
    AUTO(input_file_close) struct input_file file = {.input = &input};
    if (!input_from_path(&input, output, output, &unused) ||
        !input_file_open(&file, true, &unused) || file.format != &hdf5_format)
        return NULL;
    struct hdf5_file *hdf5 = file.state;
    AUTO_H5 hid_t object = H5Oopen(hdf5->id, path, H5P_DEFAULT);
    return object < 0 ? NULL : hdf5_file_name_of(hdf5, object);
}

static const struct manifest_dataset *
find_dataset(const char *output, const struct manifest *manifest, const char *name)
{
    AUTO_FREE char *path = path_beside("/", name);
    const struct manifest_dataset *dataset = find_listed(manifest, path);
    AUTO_FREE char *target = dataset ? NULL : follow_links(output, path);
    return target ? find_listed(manifest, target) : dataset;
}

static bool parse_index(const char *text, const struct manifest_dataset *dataset,
                        struct element *element, struct error *error)
{
    if (dataset->rank <= 0)
        return fail(error, "it is one value for all inputs, by the rule %s, and has no index",
                    dataset->rule ? dataset->rule : "same");
    AUTO_STRINGS strings words = {0};
    text_split(text, ',', &words);
    AUTO_FREE char *shape = shape_text(dataset->rank, dataset->dims);
    vec_each (word, &words) {
        int64_t index;
        if (element->count == dataset->rank ||
            !text_to_integer(text_trim(*word), 0, (int64_t)dataset->dims[element->count] - 1,
                             &index))
            return fail(error,
                        "there is no such element in the shape %s; count each axis from 0, with "
                        "commas between",
                        shape);
        element->index[element->count++] = (hsize_t)index;
    }
    return true;
}

/* Not by log_result, which would escape the tab. */
static void print_origin(const struct manifest *manifest, const struct element *element)
{
    AUTO_FREE char *path = text_printable(manifest->inputs.at[element->input].path);
    printf("%s\t", path);
    for (int axis = 0; axis < element->count; axis++)
        printf("%s%" PRIu64, axis ? "," : "", (uint64_t)element->index[axis]);
    putchar('\n');
}

static bool which(const char *output, const char *name, const char *index, struct error *error)
{
    AUTO(manifest_free) struct manifest manifest = {0};
    if (!manifest_load(output, &manifest, error))
        return false;
    const struct manifest_dataset *dataset = find_dataset(output, &manifest, name);
    if (!dataset)
        return fail(error, "%s has no dataset %s; h5concat info lists those that it has", output,
                    name);
    struct element element = {0};
    if (!parse_index(index, dataset, &element, error) ||
        !origins_trace(output, &manifest, dataset, &element, error))
        return fail(error, "%s: %s[%s] cannot be traced: %s", output, name, index, error->text);
    if (comm_is_root())
        print_origin(&manifest, &element);
    return fflush(stdout) == 0 || fail(error, "the answer cannot be written");
}

static bool run(const struct options *options)
{
    struct error error;
    const char *const *words = options->inputs.at;
    if (which(words[0], words[1], words[2], &error))
        return true;
    log_error("%s", error.text);
    return false;
}

const struct command cmd_which = {.options = "", .run = run};

#include "boxes/box_datasets.h"

#include <string.h>

#include "util/paths.h"
#include "util/text.h"

struct adder {
    const struct input *input;
    struct catalog *catalog;
    input_entry_list *entries;
    size_t first;
};

/* Valid until the next addition. */
static struct input_entry *find(const struct adder *adder, const char *path)
{
    uint32_t entry = catalog_find(adder->catalog, path, NULL);
    for (size_t i = adder->first; entry != NOT_FOUND && i < adder->entries->count; i++) {
        if (adder->entries->at[i].entry == entry)
            return &adder->entries->at[i];
    }
    return NULL;
}

static void add(const struct adder *adder, const char *path, const struct object_info *info)
{
    input_entry_list *entries = adder->entries;
    struct input_entry entry =
        catalog_add(adder->catalog, path, NULL, info, 0, entries->at[adder->first].input,
                    (uint32_t)(entries->count - adder->first));
    struct input_entry *old = find(adder, path);
    if (old)
        *old = entry;
    else
        vec_append(entries, entry);
}

static void add_array(const struct adder *adder, const char *path, enum derivation how,
                      struct bytes type, int rank, uint64_t width)
{
    AUTO_H5 hid_t decoded = type_decode(type);
    const struct object_info info = {.fields = {.kind = KIND_DATASET,
                                                .rank = rank,
                                                .unlimited = 1,
                                                .element_size = (uint32_t)H5Tget_size(decoded),
                                                .is_empty = true,
                                                .is_derived = how},
                                     .type = type,
                                     .dims = (const hsize_t[]){0, width}};
    add(adder, path, &info);
}

static bool add_groups(const struct adder *adder, const char *path, struct error *error)
{
    for (const char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        AUTO_FREE char *group = xstrndup(path, (size_t)(slash - path));
        const struct input_entry *own = find(adder, group);
        if (!own)
            add(adder, group, &(struct object_info){.fields.kind = KIND_GROUP});
        else if (adder->catalog->infos.at[own->info].fields.kind != KIND_GROUP)
            return fail(error, "%s is no group; check --boxes", group);
    }
    return true;
}

static bool is_result(const struct object_info *info)
{
    if (!info || info->fields.kind != KIND_DATASET || info->fields.rank != 1 || info->problem)
        return false;
    AUTO_H5 hid_t type = type_decode(info->type);
    return H5Tequal(type, H5T_NATIVE_INT64) > 0;
}

static bool has_result(const struct adder *adder, const char *path)
{
    const struct input_entry *own = find(adder, path);
    return own && is_result(&adder->catalog->infos.at[own->info]);
}

static bool add_all(const struct adder *adder, const struct box_spec *spec,
                    const struct corners *corners, struct error *error)
{
    if (!add_groups(adder, spec->corners.at[LOW], error))
        return false;
    for (int corner = LOW; spec->file && corner <= HIGH; corner++) {
        const struct corner_array *array = &corners->arrays[corner];
        if (find(adder, spec->corners.at[corner]))
            return fail(
                error,
                "it has %s already, which that of %s would replace; leave out --boxes-from%s",
                spec->corners.at[corner], spec->file,
                adder->input->is_earlier_output ? "" : ", or leave this file out of the inputs");
        add_array(adder, spec->corners.at[corner], DERIVED_CORNERS, buffer_bytes(&array->type),
                  array->rank, corners->axes);
    }
    AUTO_BUFFER struct buffer int64 = {0};
    type_encode(H5T_NATIVE_INT64, &int64);
    vec_each (points, &spec->points) {
        AUTO_FREE char *rows = box_spec_result(spec, points, "rows");
        AUTO_FREE char *start = box_spec_result(spec, points, "start");
        if ((find(adder, rows) || find(adder, start)) &&
            !(has_result(adder, rows) && has_result(adder, start)))
            return fail(error,
                        "the join would replace %s, which is not from an earlier one; rename that",
                        find(adder, rows) ? rows : start);
        add_array(adder, rows, DERIVED_PAIRS, buffer_bytes(&int64), 1, 1);
        add_array(adder, start, DERIVED_PAIRS, buffer_bytes(&int64), 1, 1);
    }
    return true;
}

bool box_datasets_add(const struct box_spec *spec, const struct corners *corners,
                      const struct input *input, struct catalog *catalog, input_entry_list *entries,
                      size_t first, struct error *error)
{
    const struct adder adder = {
        .input = input, .catalog = catalog, .entries = entries, .first = first};
    return !spec->points.count || add_all(&adder, spec, corners, error) ||
           fail(error, "%s: %s", input->label, error->text);
}

static bool has_whole_rows(const struct output_object *object)
{
    enum rule_kind kind = object->rule_kind;
    return object->action == ACTION_PLACE && !rule_is(object->rule, FORM_FILL) &&
           (kind == RULE_CONCAT ? object->axis == 0
                                : kind == RULE_STACK || kind == RULE_SAME || kind == RULE_FIRST);
}

static bool check_operand(const struct plan *plan, const char *option, const char *path,
                          struct error *error)
{
    const struct output_object *object = plan_find(plan, path);
    if (!object || object->info->fields.kind != KIND_DATASET)
        return fail(error,
                    "%s: neither %s nor any other input has a dataset %s; --dry-run without the "
                    "join lists the paths",
                    option, plan_input(plan, 0), path);
    if (object->action == ACTION_DROP || object->is_hidden)
        return fail(error, "%s: %s needs %s, which is left out; keep it",
                    plan_first_input(plan, object), option, path);
    return has_whole_rows(object) ||
           fail(error,
                "%s: %s needs rows that are concatenated, stacked or the same in all inputs, and "
                "%s has none; merge first, and then join that file",
                plan_first_input(plan, object), option, path);
}

static bool plan_made(struct plan *plan, struct output_object *object, struct error *error)
{
    const char *path = object->entry->path,
               *group = plan->objects[object->entry->parent].entry->path;
    bool is_changed = object->action == ACTION_DROP || object->is_hidden || object->ops.count;
    vec_each (condition, &plan->conditions)
        is_changed |= text_equal((*condition)->path, path);
    vec_each (choice, &plan->filter->choices)
        is_changed |=
            object->info->fields.is_derived == DERIVED_CORNERS && text_equal(choice->group, group);
    object->rule_kind = RULE_CONCAT;
    object->axis = 0;
    return !is_changed ||
           fail(
               error,
               "%s: %s comes from the join to boxes, so it cannot be left out, filtered or changed "
               "in the same merge; leave out the option that does",
               plan_input(plan, 0), path);
}

static void doubt_old_results(const struct plan *plan)
{
    for_each_object (object, plan) {
        const char *path = object->entry->path;
        if (object->entry->attribute || object->action == ACTION_DROP ||
            !text_ends_with(path, ".rows") || info_is_of_boxes(object->info) ||
            !is_result(object->info))
            continue;
        AUTO_FREE char *start =
            text_format("%.*s.start", (int)(strlen(path) - strlen(".rows")), path);
        if (is_result(catalog_first_info(plan->catalog, start, NULL)))
            notices_doubt(plan->notices, path,
                          "%s: %s lists rows of that file, and will be wrong in this one; give the "
                          "--points and --boxes that made it, and it is made again",
                          plan_first_input(plan, object), path);
    }
}

bool box_datasets_plan(struct plan *plan, const struct options *options,
                       const struct manifest *earlier, struct error *error)
{
    const struct box_spec *spec = &options->rows.boxes;
    vec_each (dataset, &earlier->datasets) {
        const struct output_object *object =
            text_equal(dataset->rule, PAIRS_RULE) ? plan_find_kept(plan, dataset->path) : NULL;
        if (options->append && object && !info_is_of_boxes(object->info))
            return fail(
                error, "%s: %s would lack the new rows; give the --points and --boxes that made it",
                plan_input(plan, 0), dataset->path);
    }
    if (plan->set->inputs.count > 1 || plan->moves_rows)
        doubt_old_results(plan);
    if (!spec->points.count)
        return true;
    if (!notices_check(plan->notices, false, error))
        return false; /* a fault may have dropped what it needs */
    for_each_object (object, plan) {
        if (info_is_of_boxes(object->info) && !plan_made(plan, object, error))
            return false;
    }
    vec_each (points, &spec->points) {
        vec_each (path, points) {
            if (!check_operand(plan, "--points", *path, error))
                return false;
        }
    }
    return check_operand(plan, "--boxes", spec->corners.at[LOW], error) &&
           check_operand(plan, "--boxes", spec->corners.at[HIGH], error);
}

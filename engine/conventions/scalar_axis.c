#include "conventions/scalar_axis.h"

#include "conventions/steps.h"
#include "read/netcdf4_model.h"
#include "scan/netcdf.h"
#include "util/paths.h"
#include "util/text.h"

struct expander {
    const struct scan_result *scan;
    const char *path;
    int32_t id;          /* of the new dimension; -1 unless the files are netCDF */
    word_list variables; /* that gain the axis */
};

static void find_id(struct expander *expander)
{
    const struct catalog *catalog = &expander->scan->catalog;
    expander->id = catalog_find(catalog, "/", NETCDF_PROPERTIES) == NOT_FOUND ? -1 : 0;
    vec_each (entry, &catalog->entries) {
        if (!text_equal(entry->attribute, NETCDF_DIMENSION_ID))
            continue;
        for_each_variant (variant, entry) {
            long double id = info_number_at(variant_info(catalog, variant), -1);
            if (id >= expander->id && id < INT32_MAX / 2)
                expander->id = (int32_t)id + 1;
        }
    }
}

/* As in xarray, the data variables gain it, and of the coordinates only scalars that differ. */
static void find_variables(struct expander *expander)
{
    const struct catalog *catalog = &expander->scan->catalog;
    AUTO(id_table_free) struct id_table auxiliary = {0};
    AUTO(id_table_free) struct id_table own_bounds = {0};
    netcdf_list_named(catalog, "coordinates", &auxiliary);
    netcdf_list_named(catalog, "grid_mapping", &auxiliary);
    netcdf_list_named(catalog, "bounds", &auxiliary);
    netcdf_list_named_by(catalog, expander->path, "bounds", &own_bounds);
    AUTO_FREE char *group = path_folder(expander->path);
    vec_each (entry, &catalog->entries) {
        const struct object_info *first = variant_info(catalog, entry->variants);
        if (first->fields.kind != KIND_DATASET || first->fields.is_moved ||
            first->fields.is_scale || text_equal(entry->path, expander->path) ||
            !(text_equal(group, "/") || path_is_inside(entry->path, group)))
            continue;
        const struct rule *rule = user_rule(expander->scan, entry);
        if (rule && !rule_is(rule, FORM_ALONG))
            continue;
        if (!netcdf_is_listed(&auxiliary, entry) || netcdf_is_listed(&own_bounds, entry) ||
            entry_values_differ(catalog, entry))
            vec_append(&expander->variables, entry->path);
    }
}

static struct description *add_axis(struct revision *revision, const char *path)
{
    struct description *description =
        revision_convert(revision, path, &(struct conversion){.gains_axis = true});
    description->info.value = (struct bytes){0};
    revision_remove(revision, path, NETCDF_DIMENSION_IDS); /* readers then go by the scales */
    revision_remove(revision, path, "DIMENSION_LABELS");
    return description;
}

static void attach_axis(struct description *description, const char *scale)
{
    put_u64(&description->scales, 0);
    put_string(&description->scales, scale);
    for (struct bytes rest = description->info.scales; rest.size;) {
        put_u64(&description->scales, get_u64(&rest) + 1);
        put_string(&description->scales, get_string(&rest));
    }
    description->info.scales = buffer_bytes(&description->scales);
}

static bool expand(void *context, struct revision *revision, struct error *error)
{
    const struct expander *expander = context;
    const char *scale = expander->path, *input = input_label(expander->scan, revision->input);
    const struct object_info *coordinate = input_view_info(revision->view, scale, NULL);
    if (!coordinate)
        return fail(error, "%s has no %s to be joined along; add it, or leave this file out", input,
                    scale);
    if (coordinate->fields.rank != 0)
        return true;
    add_axis(revision, scale)->info.fields.is_scale = true;
    describe_string_attribute(revision_edit(revision, scale, "CLASS"), "DIMENSION_SCALE");
    describe_string_attribute(revision_edit(revision, scale, "NAME"), path_name(scale));
    if (expander->id >= 0)
        describe_numbers_attribute(revision_edit(revision, scale, NETCDF_DIMENSION_ID),
                                   H5T_NATIVE_INT32, 0, 1, &expander->id);

    vec_each (path, &expander->variables) {
        const struct object_info *info = input_view_info(revision->view, *path, NULL);
        if (!info || info->fields.kind != KIND_DATASET || info->problem || info->fields.rank < 0)
            continue;
        if (info->fields.rank == MAX_RANK)
            return fail(error,
                        "%s: %s has all the %d axes that HDF5 allows; leave it out with --exclude",
                        input, *path, MAX_RANK);
        attach_axis(add_axis(revision, *path), scale);
    }
    return true;
}

bool scalar_axis_add(struct scan_result *scan, const char *path, struct error *error)
{
    struct expander expander = {.scan = scan, .path = path};
    find_id(&expander);
    find_variables(&expander);
    bool ok = scan_revise(scan, expand, &expander, error);
    free(expander.variables.at);
    return ok;
}

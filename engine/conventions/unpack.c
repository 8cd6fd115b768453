/* --unpack: applies each input's own scale_factor and add_offset, and marks what is missing by NaN.
 */
#include <math.h>
#include <strings.h>

#include "conventions/scaled_variable.h"
#include "conventions/steps.h"
#include "read/netcdf4_model.h"
#include "util/text.h"

struct packed_variable {
    const char *path;
    bool needs_double;
};

struct unpacker {
    const struct scan_result *scan;
    VEC(struct packed_variable) variables;
};

static const char *const packing_attributes[] = {"scale_factor", "add_offset"};

/* As CF has it, the type of the attributes decides, unless the stored numbers need more. */
static bool survey(const struct catalog *catalog, const struct entry *entry,
                   struct packed_variable *variable)
{
    struct numeric_field field;
    bool is_packed = false;
    *variable = (struct packed_variable){.path = entry->path};
    for (size_t i = 0; i < COUNT_OF(packing_attributes); i++) {
        uint32_t id = catalog_find(catalog, entry->path, packing_attributes[i]);
        if (id == NOT_FOUND)
            continue;
        is_packed = true;
        for_each_variant (variant, &catalog->entries.at[id])
            variable->needs_double |=
                variant_info(catalog, variant)->fields.element_size > sizeof(float);
    }
    if (!is_packed || !is_sound_dataset(catalog, entry))
        return false;
    for_each_variant (variant, entry) {
        if (!number_field(variant_info(catalog, variant), &field))
            return false;
        variable->needs_double |= field.size > (field.kind == NUMBER_REAL ? 4 : 2);
    }
    return true;
}

static bool read_packing(const struct input_view *view, const struct packed_variable *variable,
                         struct scaling *scaling, struct error *error)
{
    *scaling = (struct scaling){.kind = variable->needs_double ? SCALE_AS_DOUBLE : SCALE_AS_FLOAT,
                                .factor = 1};
    long double *const numbers[] = {&scaling->factor, &scaling->offset};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        const struct object_info *info =
            input_view_info(view, variable->path, packing_attributes[i]);
        *numbers[i] = info ? info_number_at(info, -1) : *numbers[i];
        if (!isfinite(*numbers[i]))
            return fail(error, "its %s is not one number", packing_attributes[i]);
    }
    struct numeric_field field;
    number_field(input_view_info(view, variable->path, NULL), &field);
    const struct object_info *info = input_view_info(view, variable->path, "_Unsigned");
    AUTO_FREE char *text = info ? info_text(info) : NULL;
    if (text && !strcasecmp(text, "true") && field.kind == NUMBER_SIGNED)
        scaling->wrap = ldexpl(1, 8 * (int)field.size);
    if (text && !strcasecmp(text, "false") && field.kind == NUMBER_UNSIGNED)
        return fail(error, "its _Unsigned denies its type");
    return scaling_add_missing(scaling, view, variable->path) ||
           fail(error, "it has more than %d missing values", MAX_MISSING);
}

/* Limits that are floats beside packed integers are those of the unpacked values already. */
static void unpack_limits(struct revision *revision, const char *path, struct scaling scaling,
                          hid_t type)
{
    static const char *const names[] = {"valid_min", "valid_range", "valid_max"};
    struct numeric_field stored, limit;
    number_field(input_view_info(revision->view, path, NULL), &stored);
    scaling.missing_count = 0;
    scaling.unwritten = 0;
    bool is_packed[COUNT_OF(names)];
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const struct object_info *info = input_view_info(revision->view, path, names[i]);
        is_packed[i] = info && number_field(info, &limit) &&
                       (limit.kind != NUMBER_REAL || stored.kind == NUMBER_REAL);
        if (is_packed[i])
            revision_remove(revision, path, names[i]);
    }
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (is_packed[i])
            scale_attribute(revision, path, names[i],
                            names[scaling.factor < 0 ? COUNT_OF(names) - 1 - i : i], &scaling,
                            type);
    }
}

static bool unpack(void *context, struct revision *revision, struct error *error)
{
    static const char *const spent[] = {"scale_factor", "add_offset", "missing_value", "_Unsigned"};
    const struct unpacker *unpacker = context;
    vec_each (variable, &unpacker->variables) {
        const char *path = variable->path;
        struct scaling scaling;
        if (!input_view_info(revision->view, path, NULL))
            continue;
        if (!read_packing(revision->view, variable, &scaling, error))
            return fail(error, "%s: %s cannot be unpacked, since %s; mend that input",
                        input_label(unpacker->scan, revision->input), path, error->text);
        hid_t type = variable->needs_double ? H5T_NATIVE_DOUBLE : H5T_NATIVE_FLOAT;
        struct description *description = scale_variable(revision, path, &scaling, type);
        struct description *marker = revision_edit(revision, path, "_FillValue");
        describe_numbers_attribute(marker, type, 1, 1,
                                   variable->needs_double ? (const void *)&(double){NAN}
                                                          : &(float){NAN});
        description->info.fill = marker->info.value;
        unpack_limits(revision, path, scaling, type);
        for (size_t i = 0; i < COUNT_OF(spent); i++)
            revision_remove(revision, path, spent[i]);
    }
    return true;
}

bool unpack_all(struct harmoniser *harmoniser, struct error *error)
{
    struct scan_result *scan = harmoniser->scan;
    struct unpacker unpacker = {.scan = scan};
    vec_each (entry, &scan->catalog.entries) {
        struct packed_variable variable;
        if (!entry->attribute && survey(&scan->catalog, entry, &variable))
            vec_append(&unpacker.variables, variable);
    }
    if (!unpacker.variables.count)
        notices_add(harmoniser->notices, "", "--unpack has no effect, since nothing is packed");
    bool ok = !unpacker.variables.count || scan_revise(scan, unpack, &unpacker, error);
    free(unpacker.variables.at);
    return ok;
}

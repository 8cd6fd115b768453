/*
 * Times whose units differ are converted to those of the first input. Integers stay exact: where
 * they would fall between its steps, all get a finer step from the same epoch. Floats may be
 * rounded by less than a microsecond, which is as fine as CF's readers go, unless they are
 * durations.
 */
#include <float.h>
#include <math.h>
#include <string.h>

#include "comm/comm.h"
#include "conventions/numbers.h"
#include "conventions/scaled_variable.h"
#include "conventions/steps.h"
#include "conventions/time_units.h"
#include "read/netcdf4_model.h"
#include "scan/netcdf.h"
#include "util/text.h"

static const long double MAX_ROUNDING = 1000; /* nanoseconds */

/* What the converted times of a variable need. */
struct needs {
    long double least, most; /* in nanoseconds from the first input's epoch */
    uint32_t step;           /* the coarsest of which all are multiples */
    bool needs_double;
};

struct time_variable {
    const char *path;
    const char *owner; /* of the units: itself, or the coordinate whose bounds it holds */
    const struct object_info *first_units;
    const char *calendar;
    struct time_units target;
    bool has_reals; /* in some input */
    struct needs needs;
};

struct aligner {
    struct scan_result *scan;
    VEC(struct time_variable) variables;
    struct arena texts;
};

static const char *keep_text(struct aligner *aligner, const struct object_info *info)
{
    return info ? arena_adopt(&aligner->texts, info_text(info)) : NULL;
}

static bool is_convertible(const struct scan_result *scan, const char *path, bool *has_reals,
                           bool *is_used)
{
    const struct catalog *catalog = &scan->catalog;
    uint32_t id = catalog_find(catalog, path, NULL);
    if (id == NOT_FOUND || !is_sound_dataset(catalog, &catalog->entries.at[id]))
        return false;
    const struct rule *rule = user_rule(scan, &catalog->entries.at[id]);
    *is_used = !rule || (rule->kind != RULE_DROP && rule->kind != RULE_FIRST);
    if (!*is_used)
        return false;
    uint32_t packing = unit_attribute_bit("scale_factor") | unit_attribute_bit("add_offset") |
                       unit_attribute_bit("_Unsigned");
    for_each_variant (variant, &catalog->entries.at[id]) {
        const struct object_info *info = variant_info(catalog, variant);
        struct numeric_field field;
        struct conversion unpacking;
        if (!number_field(info, &field) || info->fields.unit_attributes & packing ||
            conversions_find(&scan->conversions, variant->first_input, path, &unpacking))
            return false;
        *has_reals |= field.kind == NUMBER_REAL;
    }
    return true;
}

static void list_bounds(const struct catalog *catalog, const char *path, struct id_table *bounds)
{
    netcdf_list_named_by(catalog, path, "bounds", bounds);
    netcdf_list_named_by(catalog, path, "climatology", bounds);
}

/* The coordinate whose bounds a variable holds, or NULL. */
static const char *find_bounded(const struct catalog *catalog, const char *path)
{
    vec_each (entry, &catalog->entries) {
        AUTO(id_table_free) struct id_table bounds = {0};
        if (text_equal(entry->attribute, "bounds") || text_equal(entry->attribute, "climatology"))
            list_bounds(catalog, entry->path, &bounds);
        if (id_table_find(&bounds, path, strlen(path)) != NOT_FOUND)
            return entry->path;
    }
    return NULL;
}

/* False if it names none in a file that has a model's calendar, since it may mean either. */
static bool find_calendar(struct aligner *aligner, struct time_variable *variable)
{
    const struct catalog *catalog = &aligner->scan->catalog;
    const struct object_info *own = catalog_first_info(catalog, variable->path, "calendar");
    const char *bounded = own ? NULL : find_bounded(catalog, variable->path);
    variable->calendar =
        keep_text(aligner, bounded ? catalog_first_info(catalog, bounded, "calendar") : own);
    vec_each (entry, &catalog->entries) {
        if (!own && !bounded && text_equal(entry->attribute, "calendar") &&
            !time_calendar_is_civil(keep_text(aligner, variant_info(catalog, entry->variants))))
            return false;
    }
    return true;
}

/* Bounds may have no units, or, as FMS writes them, a step without the epoch. */
static bool has_own_epoch(struct aligner *aligner, const char *path)
{
    const char *units =
        keep_text(aligner, catalog_first_info(&aligner->scan->catalog, path, "units"));
    return units && strcasestr(units, "since");
}

static bool read_target(struct aligner *aligner, const struct entry *units,
                        struct time_variable *variable)
{
    const struct catalog *catalog = &aligner->scan->catalog;
    bool has_calendar = find_calendar(aligner, variable);
    size_t durations = 0;
    for (const struct variant *each = units->variants + units->variant_count;
         each-- > units->variants;) {
        const char *text = keep_text(aligner, variant_info(catalog, each));
        if (!text || !time_units_parse(text, variable->calendar, &variable->target))
            return false;
        durations += !*variable->target.epoch;
    }
    return durations ? durations == units->variant_count && !find_bounded(catalog, units->path)
                     : has_calendar;
}

/* What is not taken up here is refused by the plan, since its units differ. */
static void consider(struct aligner *aligner, const struct entry *units)
{
    const struct scan_result *scan = aligner->scan;
    const struct catalog *catalog = &scan->catalog;
    const struct rule *rule = user_rule(scan, units);
    if (rule && rule->selector.attribute && rule->kind != RULE_SAME) /* they are said to agree */
        return;
    struct time_variable variable = {.path = units->path,
                                     .owner = units->path,
                                     .first_units = variant_info(catalog, units->variants)};
    if (!read_target(aligner, units, &variable))
        return;
    AUTO(id_table_free) struct id_table bounds = {0};
    list_bounds(catalog, units->path, &bounds);
    AUTO_VEC word_list paths = {0};
    vec_append(&paths, units->path);
    vec_each (key, &bounds.keys) {
        const char *path =
            arena_adopt(&aligner->texts, xstrndup((const char *)key->data, key->size));
        if (catalog_find(catalog, path, NULL) != NOT_FOUND && !text_equal(path, units->path))
            vec_append(&paths, path);
    }
    vec_each (path, &paths) {
        bool is_used = true;
        if (!is_convertible(scan, *path, &variable.has_reals, &is_used) &&
            (is_used || path == paths.at))
            return;
    }
    variable.needs = (struct needs){.step = variable.target.step};
    vec_each (path, &paths) {
        variable.path = *path;
        bool inherits = path == paths.at || !has_own_epoch(aligner, *path);
        bool is_used = true;
        if (inherits && is_convertible(scan, *path, &variable.has_reals, &is_used))
            vec_append(&aligner->variables, variable);
    }
}

/* To nanoseconds from the first input's epoch. False if the input has no such times. */
static bool scaling_of(const struct time_variable *variable, const struct input_view *view,
                       struct scaling *scaling)
{
    const struct object_info *info = input_view_info(view, variable->path, NULL);
    const struct object_info *units = input_view_info(view, variable->owner, "units");
    AUTO_FREE char *text = units ? info_text(units) : NULL;
    struct time_units own;
    if (!info || !text || !time_units_parse(text, variable->calendar, &own))
        return false;
    *scaling = (struct scaling){.kind = SCALE_EXACTLY,
                                .factor = time_step_nanoseconds(own.step),
                                .offset = time_units_distance(&variable->target, &own),
                                .divisor = 1,
                                .missing_count = 1,
                                .missing = {INT64_MIN}}; /* NumPy's "not a time" */
    scaling_add_missing(scaling, view, variable->path);
    return true;
}

struct survey {
    struct time_variable *variable;
    struct scaling scaling;
    bool is_inexact;
    long double culprit;
};

static void note_time(void *context, long double value)
{
    struct survey *survey = context;
    struct needs *needs = &survey->variable->needs;
    if (scaling_passes_over(&survey->scaling, value))
        return;
    long double time = scaling_apply(&survey->scaling, value);
    long double step = time_step_nanoseconds(survey->variable->target.step), count = time / step;
    needs->least = fminl(needs->least, time);
    needs->most = fmaxl(needs->most, time);
    if (survey->variable->has_reals) {
        needs->needs_double |= (float)count != count;
        bool is_unchanged = count == value && (double)value == value;
        long double rounding = fabsl((double)count - count) * step;
        if (is_unchanged || rounding < (*survey->variable->target.epoch ? MAX_ROUNDING : LDBL_MIN))
            return;
        survey->is_inexact = true;
        survey->culprit = value;
        return;
    }
    while (needs->step < STEP_NANOSECOND && fmodl(time, time_step_nanoseconds(needs->step)) != 0)
        needs->step++;
}

static bool survey_own(struct aligner *aligner, struct reader *reader, struct error *error)
{
    const struct scan_result *scan = aligner->scan;
    for_each_input (own, &scan->catalog, &scan->input_entries) {
        vec_each (variable, &aligner->variables) {
            struct survey survey = {.variable = variable};
            if (!scaling_of(variable, &own.view, &survey.scaling))
                continue;
            if (!numbers_visit(reader, own.input, variable->path, note_time, &survey, error))
                return false;
            AUTO_FREE char *units = survey.is_inexact ? info_text(variable->first_units) : NULL;
            if (units)
                return fail(
                    error,
                    "%s: %s holds %s, which is not exact in the first input's units, \"%s\"; "
                    "write the inputs with the same units",
                    input_label(scan, own.input), variable->path, label_number(survey.culprit).text,
                    units);
        }
    }
    return true;
}

static void add_needs(struct needs *needs, const struct needs *more)
{
    needs->least = fminl(needs->least, more->least);
    needs->most = fmaxl(needs->most, more->most);
    needs->step = more->step > needs->step ? more->step : needs->step;
    needs->needs_double |= more->needs_double;
}

/* A coordinate and its bounds share their units, and so their needs. */
static void share_needs(struct aligner *aligner)
{
    AUTO_BUFFER struct buffer message = {0};
    vec_each (variable, &aligner->variables)
        put_struct(&message, &variable->needs, sizeof variable->needs);
    comm_allgather(&message);
    for (size_t i = 0; i * sizeof(struct needs) < message.size; i++) {
        struct needs needs;
        memcpy(&needs, message.data + i * sizeof needs, sizeof needs);
        const char *owner = aligner->variables.at[i % aligner->variables.count].owner;
        vec_each (variable, &aligner->variables) {
            if (variable->owner == owner)
                add_needs(&variable->needs, &needs);
        }
    }
}

static char *new_units(const struct time_variable *variable)
{
    if (variable->needs.step == variable->target.step)
        return info_text(variable->first_units);
    const char *epoch = variable->target.epoch;
    return text_format("%s%s%s", time_step_name(variable->needs.step), *epoch ? " " : "", epoch);
}

/* The first input's type if it will do, and otherwise a wider one. Negative if none does. */
static hid_t choose_type(const struct catalog *catalog, const struct time_variable *variable)
{
    const struct object_info *first = catalog_first_info(catalog, variable->path, NULL);
    struct numeric_field field;
    number_field(first, &field);
    const struct needs *needs = &variable->needs;
    if (variable->has_reals)
        return field.kind == NUMBER_REAL && !needs->needs_double ? type_decode(first->type)
                                                                 : H5Tcopy(H5T_NATIVE_DOUBLE);
    long double step = time_step_nanoseconds(needs->step);
    long double end = ldexpl(1, 8 * (int)field.size - (field.kind == NUMBER_SIGNED));
    bool is_one_type = true;
    for_each_variant (variant, &catalog->entries.at[catalog_find(catalog, variable->path, NULL)])
        is_one_type &= bytes_equal(variant_info(catalog, variant)->type, first->type);
    /* The ends of a type are netCDF's markers. */
    if (is_one_type && needs->most / step < end - 2 &&
        (field.kind == NUMBER_SIGNED ? needs->least / step > 2 - end : needs->least >= 0))
        return type_decode(first->type);
    long double farthest = fmaxl(needs->most, -needs->least) / step;
    if (is_one_type && field.size < sizeof(int32_t) && farthest < 0x1p31L - 2)
        return H5Tcopy(H5T_NATIVE_INT32);
    return farthest < 0x1p63L - 2 ? H5Tcopy(H5T_NATIVE_INT64) : H5I_INVALID_HID;
}

static void convert(struct revision *revision, const struct time_variable *variable,
                    struct scaling scaling, hid_t type)
{
    static const char *const markers[] = {"_FillValue", "missing_value"};
    static const char *const limits[] = {"valid_min",  "valid_max",  "valid_range",
                                         "actual_min", "actual_max", "actual_range"};
    const char *path = variable->path;
    scaling.divisor = time_step_nanoseconds(variable->needs.step);
    AUTO_H5 hid_t own = type_decode(input_view_info(revision->view, path, NULL)->type);
    if (scaling.factor != scaling.divisor || scaling.offset != 0 || H5Tequal(own, type) <= 0) {
        scale_variable(revision, path, &scaling, type);
        const struct scaling unchanged = {.kind = SCALE_EXACTLY, .factor = 1, .divisor = 1};
        for (size_t i = 0; H5Tequal(own, type) <= 0 && i < COUNT_OF(markers); i++)
            scale_attribute(revision, path, markers[i], markers[i], &unchanged, type);
        for (size_t i = 0; i < COUNT_OF(limits); i++)
            scale_attribute(revision, path, limits[i], limits[i], &scaling, type);
    }
    bool is_owner = path == variable->owner;
    if (!is_owner && !input_view_info(revision->view, path, "units"))
        return;
    struct description *units = revision_edit(revision, path, "units");
    AUTO_FREE char *text =
        is_owner ? new_units(variable) : xstrdup(time_step_name(variable->needs.step));
    if (is_owner && variable->needs.step == variable->target.step)
        description_borrow(units, variable->first_units, 1);
    else
        describe_text_attribute(units, bytes_of(text, strlen(text)));
}

static bool align(void *context, struct revision *revision, struct error *error)
{
    const struct aligner *aligner = context;
    vec_each (variable, &aligner->variables) {
        struct scaling scaling;
        if (!scaling_of(variable, revision->view, &scaling))
            continue;
        AUTO_H5 hid_t type = choose_type(revision->view->catalog, variable);
        AUTO_FREE char *units = new_units(variable);
        if (type < 0)
            return fail(error,
                        "%s: %s has other units than in the other inputs, and 64 bits cannot hold "
                        "all its times as \"%s\"; write the inputs with the same units",
                        input_label(aligner->scan, revision->input), variable->path, units);
        convert(revision, variable, scaling, type);
    }
    return true;
}

static bool align_all(struct aligner *aligner, struct notices *notices, struct error *error)
{
    struct reader *reader = scan_new_reader(aligner->scan, 1);
    bool ok = survey_own(aligner, reader, error);
    reader_free(reader);
    if (!comm_all_ok(ok, error))
        return false;
    share_needs(aligner);
    vec_each (variable, &aligner->variables) {
        AUTO_FREE char *units = new_units(variable);
        if (variable->path == variable->owner)
            notices_add(notices, variable->path,
                        "%s has other units in some inputs, and is converted to \"%s\"",
                        variable->path, units);
    }
    return scan_revise(aligner->scan, align, aligner, error);
}

bool epochs_align(struct harmoniser *harmoniser, struct error *error)
{
    struct aligner aligner = {.scan = harmoniser->scan};
    const struct catalog *catalog = &aligner.scan->catalog;
    vec_each (entry, &catalog->entries) {
        if (text_equal(entry->attribute, "units") && entry_values_differ(catalog, entry))
            consider(&aligner, entry);
    }
    bool ok = !aligner.variables.count || align_all(&aligner, harmoniser->notices, error);
    free(aligner.variables.at);
    arena_free(&aligner.texts);
    return ok;
}

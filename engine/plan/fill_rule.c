#include "plan/fill_rule.h"

#include <inttypes.h>
#include <math.h>

#include "hdf5/type_convert.h"
#include "plan/field_rules.h"
#include "util/text.h"

/* Columns belong together by the dimension scale of their rows, or else by their group. */
static uint32_t table_of(const struct plan *plan, const struct output_object *object)
{
    const char *path = info_scale(object->info, 0);
    uint32_t scale = path ? catalog_find(plan->catalog, path, NULL) : NOT_FOUND;
    if (scale != NOT_FOUND)
        return scale;
    return object->info->fields.is_scale ? object->id : object->entry->parent;
}

void fill_rule_find_tables(struct plan *plan)
{
    AUTO_FREE struct output_object **rings =
        xcalloc(plan->object_count, sizeof(struct output_object *));
    for_each_object (object, plan) {
        if (object->action != ACTION_PLACE || object->rule_kind != RULE_CONCAT || object->axis != 0)
            continue;
        struct output_object **ring = &rings[table_of(plan, object)];
        *ring = *ring ? *ring : object;
        object->next_column = (*ring)->next_column ? (*ring)->next_column : object;
        (*ring)->next_column = object;
    }
}

static bool parse_value(const char *text, hid_t type, struct buffer *value, struct error *error)
{
    char *end;
    long double number = strtold(text, &end);
    struct numeric_field field;
    AUTO_H5 hid_t stored = H5Tget_class(type) == H5T_ENUM ? H5Tget_super(type) : H5Tcopy(type);
    bool is_number = end > text && !*end && numeric_field_of(stored, 0, &field) && field.is_plain;
    if (is_number) {
        numeric_field_store(&field, buffer_resize(value, field.size), number);
        if (field.kind == NUMBER_REAL || numeric_field_load(&field, value->data) == number)
            return true;
    }
    AUTO_FREE char *name = type_text(type);
    return fail(error, "'%s' is no value for its type, %s", text, name);
}

/* A zero would pass for data, so floats get NaN unless the dataset says what stands for none. */
static bool choose_value(struct plan *plan, struct output_object *object, struct error *error)
{
    AUTO_H5 hid_t type = type_decode(object->type);
    AUTO_BUFFER struct buffer value = {0};
    const struct object_info *marker =
        catalog_first_info(plan->catalog, object->entry->path, "_FillValue");
    marker =
        marker ? marker : catalog_first_info(plan->catalog, object->entry->path, "missing_value");
    if (object->rule->fill_value) {
        if (!parse_value(object->rule->fill_value, type, &value, error))
            return false;
    } else if (marker && marker->value.size) {
        AUTO_H5 hid_t own = type_decode(marker->type);
        if (!convert_packed(own, type, 1, marker->value, &value))
            value.size = 0;
    } else if (!object->info->fill.size && H5Tget_class(type) == H5T_FLOAT) {
        convert_packed(H5T_NATIVE_FLOAT, type, 1, bytes_of(&(float){NAN}, sizeof(float)), &value);
    }
    object->fill = arena_adopt_buffer(&plan->arena, &value);
    return true;
}

bool fill_rule_plan(struct plan *plan, struct output_object *object, struct error *error)
{
    const struct rule *rule = object->rule;
    if (rule->like) {
        uint32_t id = field_rules_find_dataset(plan, object, rule->like);
        if (id == NOT_FOUND)
            return fail(error, "no input has the dataset %s", rule->like);
        object->like = &plan->objects[id];
    } else if (object->next_column == object &&
               entry_inputs(object->entry) < plan->set->inputs.count) {
        return fail(error,
                    "no column beside it says how many rows are absent, so write fill:DATASET");
    }
    return choose_value(plan, object, error);
}

static uint64_t rows_in(const struct input_view *view, const struct output_object *object)
{
    return view->input_entries[object->id] ? view->input_entries[object->id]->rows : 0;
}

bool fill_rule_rows(const struct output_object *object, const struct input_view *view,
                    uint64_t *rows, struct error *error)
{

    const struct output_object *model = object->like ? object->like : object->next_column;
    *rows = rows_in(view, object);
    if (object->like) {
        uint64_t own = *rows;
        *rows = rows_in(view, model);
        return !own || own == *rows ||
               fail(error,
                    "it has %" PRIu64 " rows and %s has %" PRIu64
                    "; fill adds only what is absent as a whole, so mend that input",
                    own, model->entry->path, *rows);
    }
    if (*rows)
        return true;
    for (const struct output_object *column = model; column != object;
         column = column->next_column) {
        uint64_t own = rows_in(view, column);
        if (own && *rows && own != *rows)
            return fail(
                error,
                "the columns beside it, %s and %s, differ in length; name one, as in fill:DATASET",
                model->entry->path, column->entry->path);
        model = own ? column : model;
        *rows = own ? own : *rows;
    }
    return true;
}

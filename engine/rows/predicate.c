#include "rows/predicate.h"

#include <inttypes.h>
#include <string.h>

#include "util/arith.h"
#include "util/text.h"

enum {
    BATCH_ROWS = 1024
};

/* Room for a number before and after HDF5 converts it in place. */
union batch {
    int64_t signed_words[BATCH_ROWS];
    uint64_t unsigned_words[BATCH_ROWS];
    double reals[BATCH_ROWS];
    long double long_reals[BATCH_ROWS];
};

/* Booleans come as enums and as bitfields. Negative if the type holds no number. */
static hid_t as_number(hid_t type)
{
    size_t size = H5Tget_size(type);
    H5T_class_t class = H5Tget_class(type);
    if (class == H5T_FLOAT && size <= sizeof(long double))
        return H5Tcopy(type);
    if (class == H5T_ARRAY) { /* of one, as pandas writes a column */
        AUTO_H5 hid_t base = H5Tget_super(type);
        return H5Tget_size(base) == size ? as_number(base) : H5I_INVALID_HID;
    }
    if (size > sizeof(uint64_t))
        return H5I_INVALID_HID;
    if (class == H5T_BITFIELD) {
        hid_t word = H5Tcopy(H5Tget_order(type) == H5T_ORDER_BE ? H5T_STD_U64BE : H5T_STD_U64LE);
        H5Tset_size(word, size);
        return word;
    }
    if (class == H5T_ENUM)
        return H5Tget_super(type);
    return class == H5T_INTEGER ? H5Tcopy(type) : H5I_INVALID_HID;
}

static bool is_long_real(const struct numeric_field *field)
{
    return field->kind == NUMBER_REAL && field->size > sizeof(double);
}

/* As in NumPy, a float32 that prints as 0.1 equals 0.1. */
static long double round_to(hid_t real, long double bound)
{
    union {
        double real;
        long double room;
    } value = {.real = (double)bound};
    H5Tconvert(H5T_NATIVE_DOUBLE, real, 1, &value, NULL, H5P_DEFAULT);
    H5Tconvert(real, H5T_NATIVE_DOUBLE, 1, &value, NULL, H5P_DEFAULT);
    return value.real;
}

/* Dots lead into nested compounds. Negative if there is no such field. */
static hid_t find_field(hid_t type, const char *name, size_t *offset)
{
    for (const char *end = name + strlen(name); end && H5Tget_class(type) == H5T_COMPOUND;
         end = memrchr(name, '.', (size_t)(end - name))) {
        AUTO_FREE char *head = xstrndup(name, (size_t)(end - name));
        int field = H5Tget_member_index(type, head);
        if (field < 0)
            continue;
        AUTO_H5 hid_t member = H5Tget_member_type(type, (unsigned)field);
        *offset += H5Tget_member_offset(type, (unsigned)field);
        return *end ? find_field(member, end + 1, offset) : H5Tcopy(member);
    }
    return H5I_INVALID_HID;
}

/* Columns are numbered as in the inputs, like those of rules. */
static bool skip_dropped_columns(const struct object_layout *object, int64_t *index,
                                 struct error *error)
{
    int64_t given = *index;
    vec_each (op, &object->ops) {
        if (op->kind != RULE_DROP || op->column == EVERY_COLUMN)
            continue;
        if (op->column == given || object->rank != 2)
            return fail(error,
                        "loses that column to a rule; filter in one merge, and drop in a second");
        *index -= op->column < given;
    }
    return true;
}

static bool find_label(struct predicate *predicate, hid_t type, const char *label,
                       struct error *error)
{
    AUTO_STRINGS strings names = {0};
    for (int i = 0; i < H5Tget_nmembers(type); i++) {
        vec_append(&names, type_member_name(type, (unsigned)i));
        if (!text_equal(*vec_last(&names), label))
            continue;
        H5Tget_member_value(type, (unsigned)i, &predicate->bound);
        H5Tconvert(predicate->stored, H5T_NATIVE_LDOUBLE, 1, &predicate->bound, NULL, H5P_DEFAULT);
        return true;
    }
    AUTO_FREE char *list = text_list(&names);
    return fail(error, "has no label %s; choose among %s", label, list);
}

static bool bind_value(struct predicate *predicate, hid_t type, size_t offset, const char *label,
                       struct error *error)
{
    H5T_class_t class = H5Tget_class(type);
    bool is_text = class == H5T_STRING && !object_has_references(predicate->object);
    AUTO_FREE char *name = type_text(type);
    predicate->stored = is_text && label ? H5Tcopy(type) : as_number(type);
    if (predicate->stored < 0)
        return fail(error, "holds %s; choose a dataset of numbers%s", name,
                    is_text ? ", or compare it with == and a \"text\" in quotes" : "");
    numeric_field_of(predicate->stored, offset, &predicate->field);
    if (is_text)
        predicate->text = label;
    else if (label && class == H5T_ENUM)
        return find_label(predicate, type, label, error);
    else if (label)
        return fail(error, "holds %s, and no text or labels; compare it with a number", name);
    else if (predicate->field.kind == NUMBER_REAL && !is_long_real(&predicate->field))
        predicate->bound = round_to(predicate->stored, predicate->bound);
    return true;
}

static bool bind_condition(struct predicate *predicate, const struct condition *condition,
                           struct error *error)
{
    const struct object_layout *object = predicate->object;
    const char *column = condition->column;
    AUTO_H5 hid_t type = type_decode(object->type);
    int64_t index = 0, width = (int64_t)shape_volume(object->rank - 1, object->dims + 1);
    size_t offset = 0;
    bool has_fields = H5Tget_class(type) == H5T_COMPOUND;
    AUTO_H5 hid_t own =
        has_fields ? find_field(type, column ? column : "", &offset) : H5Tcopy(type);
    if (own < 0)
        return fail(error, "is a compound; name one of its fields, as in '%s[FIELD]'",
                    object->entry->path);
    bool has_index = column && !has_fields && text_to_integer(column, 0, INT32_MAX, &index);
    if (has_index && !skip_dropped_columns(object, &index, error))
        return false;
    if (has_index ? index >= width : width != 1 || (column && !has_fields))
        return fail(error, "has %s in a row; name one, as in '%s[0]', or choose another dataset",
                    label_count((uint64_t)width, "value").text, object->entry->path);
    return bind_value(predicate, own, offset + (size_t)index * object->element_size,
                      condition->label, error);
}

static bool bind_operand(struct predicate **operand, const struct layout *layout,
                         const struct formula *formula, struct error *error)
{
    *operand = formula ? xmalloc(sizeof **operand) : NULL;
    return !formula || predicate_bind(*operand, layout, formula, error);
}

bool predicate_bind(struct predicate *predicate, const struct layout *layout,
                    const struct formula *formula, struct error *error)
{
    const struct condition *condition = &formula->condition;
    *predicate = (struct predicate){.connective = formula->connective,
                                    .relations = condition->relations,
                                    .bound = condition->bound,
                                    .stored = H5I_INVALID_HID};
    if (formula->connective)
        return bind_operand(&predicate->left, layout, formula->left, error) &&
               bind_operand(&predicate->right, layout, formula->right, error);
    predicate->object = layout_find(layout, condition->path);
    return bind_condition(predicate, condition, error) ||
           fail(error, "%s: --where '%s': %s %s", object_first_input(layout, predicate->object),
                condition->text, condition->path, error->text);
}

void predicate_free(struct predicate *predicate)
{
    h5_release(&predicate->stored);
    if (predicate->left)
        predicate_free(predicate->left);
    if (predicate->right)
        predicate_free(predicate->right);
    free(predicate->left);
    free(predicate->right);
}

const unsigned char *values_of(const column_value_list *columns, const struct object_layout *object)
{
    const struct column_values *column = columns->at;
    while (column->object != object)
        column++;
    return column->at;
}

static enum relation relation_of(long double value, long double bound)
{
    if (value < bound)
        return BELOW;
    if (value > bound)
        return ABOVE;
    return value == bound ? EQUAL : UNORDERED;
}

static void compare_numbers(const struct predicate *predicate, const unsigned char *values,
                            uint64_t rows, bool *kept)
{
    const struct numeric_field *field = &predicate->field;
    size_t size = field->size, stride = object_row_bytes(predicate->object);
    bool is_real = field->kind == NUMBER_REAL, is_signed = field->kind == NUMBER_SIGNED;
    bool is_long = is_long_real(field);
    hid_t wide = is_long ? H5T_NATIVE_LDOUBLE : number_kind_type(field->kind);
    union batch batch;
    for (uint64_t first = 0; first < rows; first += BATCH_ROWS) {
        size_t count = min_u64(BATCH_ROWS, rows - first);
        for (size_t i = 0; i < count; i++)
            memcpy((unsigned char *)&batch + i * size,
                   values + (first + i) * stride + field->offset, size);
        H5Tconvert(predicate->stored, wide, count, &batch, NULL, H5P_DEFAULT);
        for (size_t i = 0; i < count; i++) {
            long double value;
            if (is_real)
                value = is_long ? batch.long_reals[i] : batch.reals[i];
            else
                value = is_signed ? (long double)batch.signed_words[i] : batch.unsigned_words[i];
            kept[first + i] &= (predicate->relations & relation_of(value, predicate->bound)) != 0;
        }
    }
}

/* Padding is no part of a text. */
static void compare_texts(const struct predicate *predicate, const unsigned char *values,
                          uint64_t rows, bool *kept)
{
    bool is_variable = H5Tis_variable_str(predicate->stored) > 0;
    bool has_blanks = !is_variable && H5Tget_strpad(predicate->stored) == H5T_STR_SPACEPAD;
    const struct bytes wanted = bytes_of(predicate->text, strlen(predicate->text));
    size_t stride = object_row_bytes(predicate->object);
    for (uint64_t row = 0; row < rows; row++) {
        const char *text = (const char *)values + row * stride + predicate->field.offset;
        if (is_variable)
            memcpy(&text, values + row * stride + predicate->field.offset, sizeof(char *));
        size_t length = !text         ? 0
                        : is_variable ? strlen(text)
                                      : strnlen(text, predicate->field.size);
        while (has_blanks && length && text[length - 1] == ' ')
            length--;
        kept[row] &= bytes_equal(bytes_of(text, length), wanted) == (predicate->relations == EQUAL);
    }
}

/* Each operand picks among the rows that are still in question. */
static void sift(const struct predicate *predicate, const column_value_list *columns, uint64_t rows,
                 bool *kept)
{
    AUTO_FREE bool *failed = memcpy(xmalloc(rows), kept, rows);
    AUTO_FREE bool *passed = xmalloc(rows);
    bool is_or = predicate->connective == CONNECTIVE_OR;
    for (const struct predicate *rest = is_or ? predicate : predicate->left; rest;) {
        bool goes_on = rest->connective == CONNECTIVE_OR;
        predicate_apply(goes_on ? rest->right : rest, columns, rows, memcpy(passed, failed, rows));
        for (uint64_t row = 0; row < rows; row++)
            failed[row] &= !passed[row];
        rest = goes_on ? rest->left : NULL;
    }
    for (uint64_t row = 0; row < rows; row++)
        kept[row] &= failed[row] != is_or;
}

void predicate_apply(const struct predicate *predicate, const column_value_list *columns,
                     uint64_t rows, bool *kept)
{
    if (predicate->connective == CONNECTIVE_AND) {
        predicate_apply(predicate->left, columns, rows, kept);
        predicate_apply(predicate->right, columns, rows, kept);
    } else if (predicate->connective) {
        sift(predicate, columns, rows, kept);
    } else if (predicate->text) {
        compare_texts(predicate, values_of(columns, predicate->object), rows, kept);
    } else {
        compare_numbers(predicate, values_of(columns, predicate->object), rows, kept);
    }
}

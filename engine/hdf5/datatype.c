#include "hdf5/datatype.h"

#include <assert.h>
#include <float.h>
#include <string.h>

#include "util/text.h"

static_assert(LDBL_MANT_DIG >= 64, "a long double must hold any 64-bit integer");

void h5_release(const hid_t *id)
{
    if (*id > 0)
        H5Idec_ref(*id);
}

/*
 * A composite type remembers the format of the file that it came from, and HDF5 will not write one
 * of a newer format into ours. One that is put together again has the oldest that can hold it.
 */
static hid_t rebuild(hid_t type)
{
    H5T_class_t class = H5Tget_class(type);
    if (class == H5T_COMPOUND) {
        hid_t compound = H5Tcreate(H5T_COMPOUND, H5Tget_size(type));
        for (int i = 0; i < H5Tget_nmembers(type); i++) {
            AUTO_FREE char *name = type_member_name(type, (unsigned)i);
            AUTO_H5 hid_t member = H5Tget_member_type(type, (unsigned)i), fresh = rebuild(member);
            H5Tinsert(compound, name, H5Tget_member_offset(type, (unsigned)i), fresh);
        }
        return compound;
    }
    if (class != H5T_ENUM && class != H5T_ARRAY && class != H5T_VLEN)
        return H5Tcopy(type);

    AUTO_H5 hid_t old_base = H5Tget_super(type), base = rebuild(old_base);
    hsize_t dims[H5S_MAX_RANK];
    if (class == H5T_VLEN)
        return H5Tvlen_create(base);
    if (class == H5T_ARRAY)
        return H5Tarray_create2(base, (unsigned)H5Tget_array_dims2(type, dims), dims);
    hid_t labels = H5Tenum_create(base);
    AUTO_FREE void *value = xcalloc(1, H5Tget_size(type));
    for (int i = 0; i < H5Tget_nmembers(type); i++) {
        AUTO_FREE char *name = type_member_name(type, (unsigned)i);
        H5Tget_member_value(type, (unsigned)i, value);
        H5Tenum_insert(labels, name, value);
    }
    return labels;
}

void type_encode(hid_t type, struct buffer *encoded)
{
    AUTO_H5 hid_t fresh = H5I_INVALID_HID;
    if (H5_VERSION_GE(1, 12, 0))
        fresh = rebuild(type);
    if (fresh >= 0 && H5Tequal(fresh, type) > 0)
        type = fresh;
    size_t size = 0;
    H5Tencode(type, NULL, &size);
    H5Tencode(type, memset(buffer_resize(encoded, size), 0, size), &size);
}

bool types_are_equal(struct bytes a, struct bytes b)
{
    if (bytes_equal(a, b))
        return true;
    AUTO_H5 hid_t left = type_decode(a), right = type_decode(b);
    return H5Tequal(left, right) > 0;
}

hid_t type_decode(struct bytes encoded)
{
    return H5Tdecode(encoded.data);
}

char *type_member_name(hid_t type, unsigned index)
{
    char *name = H5Tget_member_name(type, index);
    char *copy = xstrdup(name ? name : "");
    H5free_memory(name);
    return copy;
}

static bool holds_anywhere(hid_t type, bool (*test)(hid_t, hid_t), hid_t argument)
{
    if (test(type, argument))
        return true;
    H5T_class_t class = H5Tget_class(type);
    if (class == H5T_ARRAY || class == H5T_VLEN) {
        AUTO_H5 hid_t base = H5Tget_super(type);
        return holds_anywhere(base, test, argument);
    }
    for (int i = 0; class == H5T_COMPOUND && i < H5Tget_nmembers(type); i++) {
        AUTO_H5 hid_t member = H5Tget_member_type(type, (unsigned)i);
        if (holds_anywhere(member, test, argument))
            return true;
    }
    return false;
}

static bool is_pointer(hid_t type, hid_t unused)
{
    (void)unused;
    H5T_class_t class = H5Tget_class(type);
    return class == H5T_VLEN || class == H5T_REFERENCE ||
           (class == H5T_STRING && H5Tis_variable_str(type) > 0);
}

static bool equals(hid_t a, hid_t b)
{
    return H5Tequal(a, b) > 0;
}

static bool exceeds_its_bytes(hid_t type, hid_t unused)
{
    (void)unused;
    H5T_class_t class = H5Tget_class(type);
    if (class != H5T_INTEGER && class != H5T_FLOAT && class != H5T_BITFIELD && class != H5T_ENUM)
        return false;
    size_t bits = 8 * H5Tget_size(type), precision = H5Tget_precision(type);
    if (precision == 0 || (size_t)H5Tget_offset(type) + precision > bits)
        return true;
    size_t sign, exponent, exponent_bits, mantissa, mantissa_bits;
    if (class != H5T_FLOAT)
        return false;
    if (H5Tget_fields(type, &sign, &exponent, &exponent_bits, &mantissa, &mantissa_bits) < 0)
        return true;
    return sign >= bits || exponent + exponent_bits > bits || mantissa + mantissa_bits > bits;
}

bool type_is_damaged(hid_t type)
{
    return holds_anywhere(type, exceeds_its_bytes, H5I_INVALID_HID);
}

bool type_has_pointers(hid_t type)
{
    return holds_anywhere(type, is_pointer, H5I_INVALID_HID);
}

static bool is_reference(hid_t type, hid_t unused)
{
    (void)unused;
    return H5Tget_class(type) == H5T_REFERENCE;
}

/* By class, since one within a sequence does not equal H5T_STD_REF_OBJ. */
bool type_has_references(hid_t type)
{
    return holds_anywhere(type, is_reference, H5I_INVALID_HID);
}

bool type_contains(hid_t type, hid_t part)
{
    return holds_anywhere(type, equals, part);
}

static char *members_text(hid_t type, const char *kind)
{
    struct buffer text = {0};
    buffer_append_text(&text, kind);
    for (int i = 0; i < H5Tget_nmembers(type); i++) {
        AUTO_FREE char *name = type_member_name(type, (unsigned)i);
        buffer_append_text(&text, i ? ", " : "{");
        buffer_append_text(&text, name);
    }
    buffer_append_text(&text, "}");
    return buffer_take_text(&text);
}

char *type_text(hid_t type)
{
    size_t size = H5Tget_size(type);
    switch (H5Tget_class(type)) {
    case H5T_INTEGER:
        return text_format("%sint%zu", H5Tget_sign(type) == H5T_SGN_NONE ? "u" : "", 8 * size);
    case H5T_FLOAT:
        return text_format("float%zu", 8 * size);
    case H5T_STRING:
        if (H5Tis_variable_str(type) > 0)
            return xstrdup("string");
        return text_format("string[%zu]", size);
    case H5T_COMPOUND:
        return members_text(type, "compound");
    case H5T_ENUM:
        return members_text(type, "enum");
    case H5T_VLEN:
        return xstrdup("sequence");
    case H5T_REFERENCE:
        return xstrdup("reference");
    case H5T_ARRAY:
        return text_format("array of %zu bytes", size);
    case H5T_BITFIELD:
        return text_format("bitfield%zu", 8 * size);
    default:
        return text_format("opaque[%zu]", size);
    }
}

hid_t type_with_members(hid_t like, const hid_t *members)
{
    unsigned count = (unsigned)H5Tget_nmembers(like);
    size_t size = 0, offset = 0;
    for (unsigned i = 0; i < count; i++)
        size += members[i] < 0 ? 0 : H5Tget_size(members[i]);
    hid_t compound = H5Tcreate(H5T_COMPOUND, size);
    for (unsigned i = 0; i < count; i++) {
        AUTO_FREE char *name = type_member_name(like, i);
        if (members[i] < 0)
            continue;
        if (H5Tinsert(compound, name, offset, members[i]) >= 0)
            offset += H5Tget_size(members[i]);
    }
    return compound;
}

static hid_t compound_for_reading(hid_t wanted, hid_t own)
{
    hid_t compound = H5Tcreate(H5T_COMPOUND, H5Tget_size(wanted));
    for (unsigned i = 0; i < (unsigned)H5Tget_nmembers(wanted); i++) {
        AUTO_FREE char *name = type_member_name(wanted, i);
        AUTO_H5 hid_t in_wanted = H5Tget_member_type(wanted, i);
        AUTO_H5 hid_t in_own = H5Tget_member_type(own, (unsigned)H5Tget_member_index(own, name));
        AUTO_H5 hid_t member = type_for_reading(in_wanted, in_own);
        H5Tinsert(compound, name, H5Tget_member_offset(wanted, i), member);
    }
    return compound;
}

hid_t type_for_reading(hid_t wanted, hid_t own)
{
    H5T_class_t class = H5Tget_class(wanted);
    if (class != H5Tget_class(own) || class == H5T_REFERENCE || !type_has_pointers(wanted))
        return H5Tcopy(wanted);
    if (class == H5T_COMPOUND)
        return compound_for_reading(wanted, own);
    if (class == H5T_STRING) {
        hid_t string = H5Tcopy(wanted);
        H5Tset_cset(string, H5Tget_cset(own));
        return string;
    }
    AUTO_H5 hid_t wanted_base = H5Tget_super(wanted), own_base = H5Tget_super(own);
    AUTO_H5 hid_t base = type_for_reading(wanted_base, own_base);
    if (class == H5T_VLEN)
        return H5Tvlen_create(base);
    hsize_t dims[H5S_MAX_RANK];
    return H5Tarray_create2(base, (unsigned)H5Tget_array_dims2(wanted, dims), dims);
}

hid_t number_kind_type(enum number_kind kind)
{
    if (kind == NUMBER_REAL)
        return H5T_NATIVE_DOUBLE;
    return kind == NUMBER_SIGNED ? H5T_NATIVE_INT64 : H5T_NATIVE_UINT64;
}

bool number_kind_of(hid_t type, enum number_kind *kind)
{
    struct numeric_field field;
    bool is_number = numeric_field_of(type, 0, &field);
    *kind = field.kind;
    return is_number && H5Tget_class(type) != H5T_BITFIELD && field.size <= sizeof(uint64_t);
}

static bool is_ieee(const struct numeric_field *field, uint32_t size, uint32_t digits,
                    uint64_t bias)
{
    return field->size == size && field->has_implied_bit && field->digits.count == digits &&
           field->exponent.first == digits && field->exponent.count == 8 * size - 1 - digits &&
           field->exponent_bias == bias;
}

static struct bit_range bit_range(size_t first, size_t count)
{
    return (struct bit_range){.first = (uint32_t)first, .count = (uint32_t)count};
}

static bool describe_float(hid_t type, struct numeric_field *field)
{
    size_t sign, exponent, exponent_bits, digits, digit_bits;
    if (H5Tget_fields(type, &sign, &exponent, &exponent_bits, &digits, &digit_bits) < 0)
        return false;
    field->kind = NUMBER_REAL;
    field->digits = bit_range(digits, digit_bits);
    field->exponent = bit_range(exponent, exponent_bits);
    field->sign = bit_range(sign, 1);
    field->exponent_bias = H5Tget_ebias(type);
    field->has_implied_bit = H5Tget_norm(type) == H5T_NORM_IMPLIED;
    field->is_plain = is_ieee(field, sizeof(float), FLT_MANT_DIG - 1, FLT_MAX_EXP - 1) ||
                      is_ieee(field, sizeof(double), DBL_MANT_DIG - 1, DBL_MAX_EXP - 1);
    return true;
}

bool numeric_field_of(hid_t type, size_t offset, struct numeric_field *field)
{
    uint32_t size = (uint32_t)H5Tget_size(type);
    *field = (struct numeric_field){.offset = offset, .size = size};
    H5T_class_t class = H5Tget_class(type);
    if (class != H5T_INTEGER && class != H5T_BITFIELD && class != H5T_FLOAT)
        return false;
    field->is_big_endian = H5Tget_order(type) == H5T_ORDER_BE;
    if (class == H5T_FLOAT)
        return describe_float(type, field);
    bool is_signed = class == H5T_INTEGER && H5Tget_sign(type) != H5T_SGN_NONE;
    field->kind = is_signed ? NUMBER_SIGNED : NUMBER_UNSIGNED;
    field->digits = bit_range((size_t)H5Tget_offset(type), H5Tget_precision(type));
    field->is_plain = field->digits.count == 8 * size && size <= 8 && (size & (size - 1)) == 0;
    return true;
}

union float_bits {
    uint32_t bits;
    float value;
};

union double_bits {
    uint64_t bits;
    double value;
};

/* How far the byte at `index` is shifted in the number. */
static unsigned byte_shift(const struct numeric_field *field, uint32_t index)
{
    return 8 * (field->is_big_endian ? field->size - 1 - index : index);
}

long double numeric_field_load(const struct numeric_field *field, const unsigned char *element)
{
    assert(field->is_plain && field->size > 0);
    uint64_t bits = 0;
    for (uint32_t i = 0; i < field->size; i++)
        bits |= (uint64_t)element[field->offset + i] << byte_shift(field, i);
    if (field->kind == NUMBER_UNSIGNED)
        return bits;
    if (field->kind == NUMBER_SIGNED) {
        uint64_t sign = UINT64_C(1) << (8 * field->size - 1);
        return (int64_t)((bits ^ sign) - sign);
    }
    if (field->size == sizeof(float))
        return (union float_bits){.bits = (uint32_t)bits}.value;
    return (union double_bits){.bits = bits}.value;
}

void numeric_field_store(const struct numeric_field *field, unsigned char *element,
                         long double value)
{
    assert(field->is_plain);
    uint64_t bits;
    if (field->kind != NUMBER_REAL)
        bits = value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
    else if (field->size == sizeof(float))
        bits = (union float_bits){.value = (float)value}.bits;
    else
        bits = (union double_bits){.value = (double)value}.bits;
    for (uint32_t i = 0; i < field->size; i++)
        element[field->offset + i] = (unsigned char)(bits >> byte_shift(field, i));
}

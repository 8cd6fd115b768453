#include "hdf5/type_promote.h"

#include <string.h>

#include "util/arith.h"
#include "util/memory.h"
#include "util/text.h"

/* What a number type can hold: binary digits without the sign, and exponent bits. */
struct capacity {
    size_t digits, exponent_bits;
    bool is_signed;
};

static struct capacity capacity_of(hid_t type)
{
    if (H5Tget_class(type) == H5T_INTEGER) {
        bool is_signed = H5Tget_sign(type) != H5T_SGN_NONE;
        return (struct capacity){.digits = H5Tget_precision(type) - is_signed,
                                 .is_signed = is_signed};
    }
    size_t unused, exponent_bits = 0, mantissa_bits = 0;
    H5Tget_fields(type, &unused, &unused, &exponent_bits, &unused, &mantissa_bits);
    return (struct capacity){.digits = mantissa_bits + (H5Tget_norm(type) == H5T_NORM_IMPLIED),
                             .exponent_bits = exponent_bits,
                             .is_signed = true};
}

static bool holds(hid_t wide_type, hid_t narrow_type)
{
    struct capacity wide = capacity_of(wide_type), narrow = capacity_of(narrow_type);
    return wide.digits >= narrow.digits && wide.exponent_bits >= narrow.exponent_bits &&
           wide.is_signed >= narrow.is_signed;
}

static hid_t common_number(hid_t a, hid_t b)
{
    const hid_t candidates[] = {a,
                                b,
                                H5T_NATIVE_INT16,
                                H5T_NATIVE_INT32,
                                H5T_NATIVE_INT64,
                                H5T_NATIVE_FLOAT,
                                H5T_NATIVE_DOUBLE};
    for (size_t i = 0; i < COUNT_OF(candidates); i++) {
        if (holds(candidates[i], a) && holds(candidates[i], b))
            return H5Tcopy(candidates[i]);
    }
    return H5I_INVALID_HID;
}

static hid_t common_string(hid_t a, hid_t b)
{
    hid_t common = H5Tcopy(H5Tis_variable_str(b) > 0 && H5Tis_variable_str(a) <= 0 ? b : a);
    if (H5Tget_cset(a) != H5Tget_cset(b))
        H5Tset_cset(common, H5T_CSET_UTF8);
    if (H5Tis_variable_str(common) <= 0) {
        H5Tset_size(common, max_u64(H5Tget_size(a), H5Tget_size(b)));
        if (H5Tget_strpad(a) != H5Tget_strpad(b))
            H5Tset_strpad(common, H5T_STR_NULLPAD);
    }
    return common;
}

/* A label that is new keeps its number if that is free. HDF5 converts enums by label. */
static bool add_labels(hid_t common, hid_t base, hid_t from)
{
    AUTO_H5 hid_t from_base = H5Tget_super(from);
    for (int i = 0; i < H5Tget_nmembers(from); i++) {
        AUTO_FREE char *label = type_member_name(from, (unsigned)i);
        if (H5Tget_member_index(common, label) >= 0)
            continue;
        int64_t value[2] = {0};
        H5Tget_member_value(from, (unsigned)i, value);
        H5Tconvert(from_base, base, 1, value, NULL, H5P_DEFAULT);
        for (int64_t next = 0; H5Tenum_insert(common, label, value) < 0; next++) {
            if (next > H5Tget_nmembers(common))
                return false;
            value[0] = next;
            H5Tconvert(H5T_NATIVE_INT64, base, 1, value, NULL, H5P_DEFAULT);
        }
    }
    return true;
}

static hid_t common_base(hid_t a, hid_t b)
{
    AUTO_H5 hid_t a_base = H5Tget_super(a), b_base = H5Tget_super(b);
    return type_common(a_base, b_base);
}

static hid_t common_enum(hid_t a, hid_t b)
{
    AUTO_H5 hid_t base = common_base(a, b);
    AUTO_H5 hid_t common = H5Tenum_create(base);
    if (common < 0 || H5Tget_size(base) > sizeof(int64_t))
        return H5I_INVALID_HID;
    if (!add_labels(common, base, a))
        return H5I_INVALID_HID;
    if (!add_labels(common, base, b))
        return H5I_INVALID_HID;
    return H5Tcopy(common);
}

static hid_t common_array(hid_t a, hid_t b)
{
    hsize_t a_dims[H5S_MAX_RANK] = {0}, b_dims[H5S_MAX_RANK] = {0};
    int rank = H5Tget_array_dims2(a, a_dims);
    if (rank != H5Tget_array_dims2(b, b_dims) || memcmp(a_dims, b_dims, sizeof a_dims) != 0)
        return H5I_INVALID_HID;
    AUTO_H5 hid_t base = common_base(a, b);
    return H5Tarray_create2(base, (unsigned)rank, a_dims);
}

static hid_t common_sequence(hid_t a, hid_t b)
{
    AUTO_H5 hid_t base = common_base(a, b);
    return H5Tvlen_create(base);
}

/* Fields match by name. One that only some inputs have would need invented values. */
static hid_t common_compound(hid_t a, hid_t b)
{
    int count = H5Tget_nmembers(a);
    bool possible = count == H5Tget_nmembers(b), unchanged = true;
    AUTO_FREE hid_t *members = xcalloc((size_t)count, sizeof *members);
    for (int i = 0; possible && i < count; i++) {
        AUTO_FREE char *name = type_member_name(a, (unsigned)i);
        AUTO_H5 hid_t in_a = H5Tget_member_type(a, (unsigned)i);
        AUTO_H5 hid_t in_b = H5Tget_member_type(b, (unsigned)H5Tget_member_index(b, name));
        members[i] = in_b < 0 ? in_b : type_common(in_a, in_b);
        possible = members[i] >= 0;
        unchanged &= possible && H5Tequal(members[i], in_a) > 0;
    }
    hid_t common = H5I_INVALID_HID;
    if (possible && unchanged)
        common = H5Tcopy(a);
    else if (possible)
        common = type_with_members(a, members);
    for (int i = 0; i < count; i++)
        h5_release(&members[i]);
    return common;
}

static bool is_number(H5T_class_t class)
{
    return class == H5T_INTEGER || class == H5T_FLOAT;
}

hid_t type_common(hid_t a, hid_t b)
{
    H5T_class_t class = H5Tget_class(a), b_class = H5Tget_class(b);
    if (is_number(class) && is_number(b_class))
        return common_number(a, b);
    if (class != b_class)
        return H5I_INVALID_HID;
    if (class == H5T_STRING) /* H5Tequal overlooks the character set of variable strings */
        return common_string(a, b);
    if (H5Tequal(a, b) > 0)
        return H5Tcopy(a);
    switch (class) {
    case H5T_BITFIELD:
        return H5Tcopy(H5Tget_precision(a) >= H5Tget_precision(b) ? a : b);
    case H5T_ENUM:
        return common_enum(a, b);
    case H5T_ARRAY:
        return common_array(a, b);
    case H5T_VLEN:
        return common_sequence(a, b);
    case H5T_COMPOUND:
        return common_compound(a, b);
    default:
        return H5I_INVALID_HID;
    }
}

static hid_t member_named(hid_t compound, const char *name)
{
    int index = H5Tget_member_index(compound, name);
    return index < 0 ? H5I_INVALID_HID : H5Tget_member_type(compound, (unsigned)index);
}

/* The names of the fields that `other` lacks, or NULL. */
static char *own_fields(hid_t compound, hid_t other)
{
    AUTO_STRINGS strings names = {0};
    for (int i = 0; i < H5Tget_nmembers(compound); i++) {
        AUTO_FREE char *name = type_member_name(compound, (unsigned)i);
        if (H5Tget_member_index(other, name) < 0)
            vec_append(&names, xstrdup(name));
    }
    return names.count ? text_list(&names) : NULL;
}

static char *contrast_fields(hid_t compound, hid_t other)
{
    AUTO_FREE char *own = own_fields(compound, other);
    AUTO_FREE char *lacking = own_fields(other, compound);
    if (!own && !lacking)
        return type_text(compound);
    return text_format("a compound %s %s", own ? "with" : "without", own ? own : lacking);
}

void type_conflict(hid_t a, hid_t b, char **field, char **in_a, char **in_b)
{
    bool are_compounds = H5Tget_class(a) == H5T_COMPOUND && H5Tget_class(b) == H5T_COMPOUND;
    for (int i = 0; are_compounds && i < H5Tget_nmembers(a); i++) {
        AUTO_FREE char *name = type_member_name(a, (unsigned)i);
        AUTO_H5 hid_t one = member_named(a, name), other = member_named(b, name);
        AUTO_H5 hid_t common = other < 0 ? H5I_INVALID_HID : type_common(one, other);
        if (other < 0 || common >= 0)
            continue;
        AUTO_FREE char *inner = NULL;
        type_conflict(one, other, &inner, in_a, in_b);
        *field = inner ? text_format("%s.%s", name, inner) : xstrdup(name);
        return;
    }
    *field = NULL;
    *in_a = are_compounds ? contrast_fields(a, b) : type_text(a);
    *in_b = are_compounds ? contrast_fields(b, a) : type_text(b);
}

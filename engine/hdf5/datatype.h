/* Questions about HDF5 datatypes, their encoding as bytes, and the numbers that they hold. */
#pragma once

#include <hdf5.h>

#include "util/buffer.h"
#include "util/error.h"

/* Closes an identifier of any kind, unless it is negative. */
void h5_release(const hid_t *id);
#define AUTO_H5 __attribute__((cleanup(h5_release)))

/* Types travel between ranks, and are kept in the catalog, in HDF5's own encoding. */
void type_encode(hid_t type, struct buffer *encoded);
hid_t type_decode(struct bytes encoded);

/* Equal types can differ in their encoding. */
bool types_are_equal(struct bytes a, struct bytes b);

/* Whether a number in it claims bits beyond its size. HDF5 opens such a type, and crashes on it. */
bool type_is_damaged(hid_t type);

/* Whether a value holds pointers or addresses: variable-length data or references. */
bool type_has_pointers(hid_t type);
bool type_contains(hid_t type, hid_t part);
bool type_has_references(hid_t type);

/* "int32", "string[8]", for the caller to free. */
char *type_text(hid_t type);

/*
 * The type in which to ask HDF5 for values of the type `own`, to get them as `wanted`. It refuses
 * to turn a variable ASCII string into UTF-8, though no byte would change.
 */
hid_t type_for_reading(hid_t wanted, hid_t own);

/* A packed compound with the fields of `like`, of these types. A negative one is left out. */
hid_t type_with_members(hid_t like, const hid_t *members);

/* For the caller to free. */
char *type_member_name(hid_t type, unsigned index);

enum number_kind {
    NUMBER_UNSIGNED,
    NUMBER_SIGNED,
    NUMBER_REAL
};

/* The native type of 64 bits: uint64_t, int64_t or double. It needs no closing. */
hid_t number_kind_type(enum number_kind kind);

/* False unless `type` is an integer or a float whose values that native type holds. */
bool number_kind_of(hid_t type, enum number_kind *kind);

struct bit_range {
    uint32_t first, count;
};

/* Where a number lies in an element, and how it is stored. Using it needs no call of HDF5. */
struct numeric_field {
    enum number_kind kind;
    size_t offset; /* with the next, in bytes */
    uint32_t size;
    bool is_big_endian;
    bool is_plain;           /* C has the type, in one byte order or the other */
    struct bit_range digits; /* of an integer, or of a float's mantissa */

    /* Of a float. */
    struct bit_range exponent, sign;
    uint64_t exponent_bias;
    bool has_implied_bit;
};

/* False unless `type` is an integer, a bitfield or a float. Offset and size are set in any case. */
bool numeric_field_of(hid_t type, size_t offset, struct numeric_field *field);

/* For a plain field. A long double holds each of its values exactly. */
long double numeric_field_load(const struct numeric_field *field, const unsigned char *element);

/* The reverse. The value must be within the field's range. */
void numeric_field_store(const struct numeric_field *field, unsigned char *element,
                         long double value);

#include "hdf5/type_convert.h"

#include <string.h>

#include "hdf5/packed_values.h"
#include "util/arith.h"
#include "util/memory.h"

static hid_t strict_transfer;

static bool convert_string(unsigned char *to, hid_t to_type, const unsigned char *from,
                           hid_t from_type)
{
    size_t length = H5Tget_size(from_type), room = H5Tget_size(to_type);
    H5T_str_t padding = H5Tget_strpad(from_type);
    if (padding == H5T_STR_NULLTERM)
        length = strnlen((const char *)from, length);
    while (length && from[length - 1] == (padding == H5T_STR_SPACEPAD ? ' ' : '\0'))
        length--;

    if (H5Tis_variable_str(to_type) > 0) {
        if (memchr(from, '\0', length))
            return false;
        char *text = xstrndup((const char *)from, length);
        memcpy(to, &text, sizeof text);
        return true;
    }
    if (length > room)
        return false;
    memmove(to, from, length);
    memset(to + length, H5Tget_strpad(to_type) == H5T_STR_SPACEPAD ? ' ' : '\0', room - length);
    return true;
}

static herr_t convert_strings(hid_t from, hid_t to, H5T_cdata_t *step, size_t count, size_t stride,
                              size_t background_stride, void *data, void *background,
                              hid_t transfer)
{
    (void)background_stride, (void)background, (void)transfer;
    if (step->command == H5T_CONV_INIT) {
        step->need_bkg = H5T_BKG_NO;
        return H5Tget_class(to) == H5T_STRING && H5Tis_variable_str(from) <= 0 ? 0 : -1;
    }
    if (step->command != H5T_CONV_CONV)
        return 0;

    /* The conversion is in place, so values that grow are converted last to first. */
    size_t from_step = stride ? stride : H5Tget_size(from);
    size_t to_step = stride ? stride : H5Tget_size(to);
    for (size_t done = 0; done < count; done++) {
        size_t i = to_step > from_step ? count - 1 - done : done;
        unsigned char *bytes = data;
        if (!convert_string(bytes + i * to_step, to, bytes + i * from_step, from))
            return -1;
    }
    return 0;
}

/* For each label of `from`: its value there, and then its value in `to`. NULL if one has none. */
static unsigned char *pair_labels(hid_t from, hid_t to)
{
    size_t from_size = H5Tget_size(from), pair_size = from_size + H5Tget_size(to);
    unsigned char *pairs = xcalloc((size_t)H5Tget_nmembers(from), pair_size);
    for (int i = 0; i < H5Tget_nmembers(from); i++) {
        AUTO_FREE char *label = type_member_name(from, (unsigned)i);
        unsigned char *pair = pairs + (size_t)i * pair_size;
        herr_t in_from = H5Tget_member_value(from, (unsigned)i, pair);
        herr_t in_to = H5Tenum_valueof(to, label, pair + from_size);
        if (in_from < 0 || in_to < 0) {
            free(pairs);
            return NULL;
        }
    }
    return pairs;
}

/* HDF5 1.14's own conversion mixes up the labels of a big-endian enum, and reports no error. */
static herr_t convert_enums(hid_t from, hid_t to, H5T_cdata_t *step, size_t count, size_t stride,
                            size_t background_stride, void *data, void *background, hid_t transfer)
{
    (void)background_stride, (void)background, (void)transfer;
    if (step->command == H5T_CONV_INIT)
        step->need_bkg = H5T_BKG_NO;
    if (step->command != H5T_CONV_CONV)
        return 0;

    size_t from_size = H5Tget_size(from), to_size = H5Tget_size(to);
    size_t from_step = stride ? stride : from_size, to_step = stride ? stride : to_size;
    AUTO_FREE unsigned char *pairs = pair_labels(from, to);
    size_t size = pairs ? (size_t)H5Tget_nmembers(from) * (from_size + to_size) : 0;
    for (size_t done = 0; done < count; done++) {
        size_t i = to_step > from_step ? count - 1 - done : done, at = 0;
        unsigned char *bytes = data;
        while (at < size && memcmp(pairs + at, bytes + i * from_step, from_size) != 0)
            at += from_size + to_size;
        if (at == size) /* a value with no label */
            return -1;
        memcpy(bytes + i * to_step, pairs + at + from_size, to_size);
    }
    return 0;
}

static H5T_conv_ret_t on_exception(H5T_conv_except_t kind, hid_t from, hid_t to, void *from_value,
                                   void *to_value, void *context)
{
    (void)from, (void)to, (void)from_value, (void)to_value, (void)context;
    bool lossy = kind == H5T_CONV_EXCEPT_RANGE_HI || kind == H5T_CONV_EXCEPT_RANGE_LOW;
    return lossy ? H5T_CONV_ABORT : H5T_CONV_UNHANDLED;
}

void convert_start(void)
{
    AUTO_H5 hid_t variable = H5Tcopy(H5T_C_S1);
    H5Tset_size(variable, H5T_VARIABLE);
    H5Tregister(H5T_PERS_SOFT, "whole strings", H5T_C_S1, H5T_C_S1, convert_strings);
    H5Tregister(H5T_PERS_SOFT, "fixed to variable", H5T_C_S1, variable, convert_strings);
    AUTO_H5 hid_t labels = H5Tenum_create(H5T_NATIVE_INT);
    H5Tregister(H5T_PERS_SOFT, "by label", labels, labels, convert_enums);
    strict_transfer = H5Pcreate(H5P_DATASET_XFER);
    H5Pset_type_conv_cb(strict_transfer, on_exception, NULL);
}

hid_t convert_strictly(void)
{
    return strict_transfer;
}

bool convert_packed(hid_t from, hid_t to, uint64_t count, struct bytes packed,
                    struct buffer *result)
{
    if (count == 0 || H5Tequal(from, to) > 0) {
        buffer_append(result, packed.data, packed.size);
        return true;
    }
    struct error unused;
    size_t from_size = H5Tget_size(from), size = max_u64(from_size, H5Tget_size(to));
    AUTO_FREE void *original = xcalloc(count, from_size);
    AUTO_FREE void *converted = xcalloc(count, size);
    AUTO_FREE void *background = xcalloc(count, size);
    struct arena arena = {0};
    bool ok = packed_decode(from, count, packed, NULL, original, &arena, &unused);
    memcpy(converted, original, count * from_size);
    AUTO_H5 hid_t asked = type_for_reading(to, from);
    if (ok)
        ok = H5Tconvert(from, asked, count, converted, background, strict_transfer) >= 0;
    if (ok) {
        ok = packed_encode(to, count, converted, NULL, result, &unused);
        packed_reclaim(to, count, converted, &arena);
    }
    arena_free(&arena);
    return ok;
}

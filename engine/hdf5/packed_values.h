/*
 * The packed form of values: bytes without pointers, which mean the same in every process and file,
 * and are equal when the values are. docs/manifest.md describes it.
 *
 * Each element is its own bytes, with padding and pointers zeroed, followed by what the pointers
 * led to: a little-endian 64-bit length and then the string, the elements of the sequence, or the
 * name of what a reference points at. Most types are thus their own packed form.
 */
#pragma once

#include "hdf5/element_layout.h"

/* In place of a string's length. */
#define NULL_STRING UINT64_MAX

/* References are addresses in one file, so that file's owner translates them. */
struct references {
    bool (*name)(void *file, H5R_type_t kind, const void *reference, struct buffer *name,
                 struct error *error);
    bool (*resolve)(void *file, H5R_type_t kind, struct bytes name, void *reference,
                    struct error *error);
    void *file;
};

/* Whether a type is its own packed form, with neither padding nor pointers. */
bool packed_is_plain(hid_t type);

/* Appends the packed form of `count` values in memory. */
bool packed_encode(hid_t type, uint64_t count, const void *values,
                   const struct references *references, struct buffer *packed, struct error *error);

/* The reverse. What the values point to is allocated in `arena`. */
bool packed_decode(hid_t type, uint64_t count, struct bytes packed,
                   const struct references *references, void *values, struct arena *arena,
                   struct error *error);

/* Frees what the values point to, except what belongs to `spared`, which may be NULL. */
void packed_reclaim(hid_t type, uint64_t count, void *values, const struct arena *spared);

struct bytes packed_take_element(const struct element_layout *layout, struct bytes *rest);

/* The size of each packed element in turn, for the caller to free. */
size_t *packed_element_sizes(hid_t type, uint64_t count, struct bytes packed);

/* Copies each packed element's own bytes, less what follows them, to an array or back. */
void packed_copy_own_bytes(hid_t type, uint64_t count, struct buffer *packed, unsigned char *array,
                           bool back);

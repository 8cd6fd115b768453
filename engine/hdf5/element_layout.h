/*
 * Where the pointers and the padding lie in one element of a type, in memory and in a file. Using
 * it needs no call of HDF5, so any thread may.
 */
#pragma once

#include "hdf5/datatype.h"
#include "util/memory.h"

/* What a file has in place of a string or a sequence: its length, and its place in a heap. */
enum {
    HEAP_ID_BYTES = 16
};

/* A pointer or a reference. */
struct slot {
    enum {
        SLOT_STRING,
        SLOT_SEQUENCE,
        SLOT_OBJECT,
        SLOT_REGION
    } kind;
    size_t offset, stored_offset;
    struct element_layout *items; /* of a sequence */
};

/* Bytes that are neither that nor padding. */
struct element_span {
    size_t offset, stored_offset, size;
};

struct element_layout {
    size_t size, stored_size;
    unsigned char *mask; /* 0 under padding and pointers, else 0xff */
    bool is_plain;       /* without padding or pointers */
    bool has_references;
    VEC(struct slot) slots;
    VEC(struct element_span) spans;
};

struct element_layout *element_layout_of(hid_t type);
struct element_layout *element_layout_decode(struct bytes type);

/* It may be NULL. */
void element_layout_free(struct element_layout **layout);
#define AUTO_LAYOUT __attribute__((cleanup(element_layout_free)))

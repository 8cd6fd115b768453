/*
 * The header of a netCDF-3 file: classic, 64-bit offset or CDF-5. It is parsed here because
 * netCDF's library brings a second HDF5 along, reads on one thread, and takes a truncated file for
 * zeros.
 *
 * All numbers are big-endian. A variable of fixed size lies in one piece. The others follow, a
 * record of each in turn.
 */
#pragma once

#include "util/buffer.h"
#include "util/error.h"
#include "util/id_table.h"

enum classic_type {
    CLASSIC_BYTE = 1,
    CLASSIC_CHAR,
    CLASSIC_SHORT,
    CLASSIC_INT,
    CLASSIC_FLOAT,
    CLASSIC_DOUBLE,
    CLASSIC_UBYTE, /* from here on, in CDF-5 alone */
    CLASSIC_USHORT,
    CLASSIC_UINT,
    CLASSIC_INT64,
    CLASSIC_UINT64,
};
size_t classic_type_size(enum classic_type type);

enum {
    CLASSIC_MAX_RANK = 32 /* HDF5's */
};

struct classic_dimension {
    const char *name;
    uint64_t length; /* of the unlimited one, the number of records */
    bool is_unlimited;
};

struct classic_attribute {
    const char *name;
    enum classic_type type;
    struct bytes values; /* as stored */
};

/* A range of the header's attributes. */
struct classic_attributes {
    size_t first, count;
};

struct classic_variable {
    const char *name;
    enum classic_type type;
    int rank;
    uint32_t dimensions[CLASSIC_MAX_RANK];
    struct classic_attributes attributes;
    bool has_records;
    uint64_t begin, size; /* of all its values, or of its first record */
};

/* Starts as zeros. It points into the bytes that it was parsed from. */
struct classic_header {
    VEC(struct classic_dimension) dimensions;
    VEC(struct classic_attribute) attributes;
    VEC(struct classic_variable) variables;
    struct id_table dimension_names, variable_names; /* numbered alike */
    struct classic_attributes global;
    bool is_streamed; /* its writer did not know the number of records, so the size has told */
    uint64_t records, record_size;
    uint64_t size; /* of the header itself */
    uint64_t end;  /* of the last value */
    struct arena names;
};
void classic_header_free(struct classic_header *header);

/*
 * `start` is the start of a file of this size. ERROR_TRUNCATED says that the header goes beyond it.
 * A message gives the cause alone. Free the header in any case.
 */
bool classic_header_parse(struct bytes start, uint64_t file_size, struct classic_header *header,
                          struct error *error);

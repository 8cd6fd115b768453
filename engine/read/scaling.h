/* A linear change of numbers, which passes over those that mark a missing value. */
#pragma once

#include "hdf5/datatype.h"

enum {
    MAX_MISSING = 8
};

/* Plain bytes, so that it can be sent as it is. */
struct scaling {
    enum {
        SCALE_NOT,
        SCALE_EXACTLY,   /* what is missing stays as it is */
        SCALE_AS_FLOAT,  /* each step rounded, as readers unpack; what is missing becomes NaN */
        SCALE_AS_DOUBLE, /* likewise */
    } kind;
    long double factor, offset, divisor;    /* (value * factor + offset) / divisor */
    long double wrap;                       /* is first added to a negative value */
    long double unwritten, unwritten_after; /* two types' own markers, or zeros */
    uint32_t missing_count;
    long double missing[MAX_MISSING];
};

bool scaling_passes_over(const struct scaling *scaling, long double value);
long double scaling_apply(const struct scaling *scaling, long double value);

/* Scales an array of plain numbers into another. False if one comes to look missing. */
bool scaling_convert(const struct scaling *scaling, uint64_t count,
                     const struct numeric_field *from_field, const unsigned char *from,
                     const struct numeric_field *to_field, unsigned char *to);

#include "read/scaling.h"

#include <math.h>

bool scaling_passes_over(const struct scaling *scaling, long double value)
{
    for (uint32_t i = 0; i < scaling->missing_count; i++) {
        if (value == scaling->missing[i])
            return true;
    }
    return !isfinite(value) || (scaling->unwritten && value == scaling->unwritten);
}

long double scaling_apply(const struct scaling *scaling, long double value)
{
    if (scaling->kind == SCALE_EXACTLY && scaling->unwritten && value == scaling->unwritten)
        return scaling->unwritten_after;
    if (scaling_passes_over(scaling, value))
        return scaling->kind == SCALE_EXACTLY || isinf(value) ? value : NAN;
    value += value < 0 ? scaling->wrap : 0;
    if (scaling->kind == SCALE_AS_FLOAT) {
        float product = (float)value * (float)scaling->factor;
        return product + (float)scaling->offset;
    }
    if (scaling->kind == SCALE_AS_DOUBLE) {
        double product = (double)value * (double)scaling->factor;
        return product + (double)scaling->offset;
    }
    return (value * scaling->factor + scaling->offset) / scaling->divisor;
}

bool scaling_convert(const struct scaling *scaling, uint64_t count,
                     const struct numeric_field *from_field, const unsigned char *from,
                     const struct numeric_field *to_field, unsigned char *to)
{
    for (uint64_t i = 0; i < count; i++, from += from_field->size, to += to_field->size) {
        long double value = numeric_field_load(from_field, from);
        long double result = scaling_apply(scaling, value);
        if (scaling->kind == SCALE_EXACTLY && result != value && !isnan(result) &&
            !scaling_passes_over(scaling, value) && scaling_passes_over(scaling, result))
            return false;
        numeric_field_store(to_field, to, result);
    }
    return true;
}

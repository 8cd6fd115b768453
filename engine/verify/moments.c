#include "verify/moments.h"

#include <math.h>

struct moments moments_of(const long double *numbers, size_t count)
{
    if (!count)
        return (struct moments){0};
    long double sum = 0, squares = 0;
    for (size_t i = 0; i < count; i++)
        sum += numbers[i] - numbers[0];
    long double offset = sum / (long double)count;
    for (size_t i = 0; i < count; i++) {
        long double distance = numbers[i] - numbers[0] - offset;
        squares += distance * distance;
    }
    return (struct moments){
        .count = count, .origin = numbers[0], .offset = offset, .squares = squares};
}

void moments_join(struct moments *moments, struct moments other)
{
    if (!moments->count || !other.count) {
        *moments = other.count ? other : *moments;
        return;
    }
    long double distance = (other.origin - moments->origin) + (other.offset - moments->offset);
    long double own = (long double)moments->count;
    moments->count += other.count;
    long double weight = (long double)other.count / (long double)moments->count;
    moments->offset += distance * weight;
    moments->squares += other.squares + distance * distance * own * weight;
}

long double moments_deviation(const struct moments *moments)
{
    return moments->count ? sqrtl(moments->squares / (long double)moments->count) : 0;
}

#include "keys/time_key.h"

#include <inttypes.h>
#include <math.h>

#include "util/text.h"

#define SIGN_BIT (UINT64_C(1) << 63)

union number {
    uint64_t word;
    double real;
};

static uint64_t real_time_key(double real)
{
    uint64_t word = (union number){.real = real == 0 ? 0 : real}.word; /* -0 is not before 0 */
    return isnan(real) ? NEVER : word & SIGN_BIT ? ~word : word | SIGN_BIT;
}

uint64_t time_key_of(uint64_t word, enum number_kind kind, enum number_kind time_type)
{
    double real = (union number){.word = word}.real;
    if (kind == time_type)
        return kind == NUMBER_REAL     ? real_time_key(real)
               : kind == NUMBER_SIGNED ? word ^ SIGN_BIT
                                       : word;

    long double time = kind == NUMBER_REAL     ? floor(real)
                       : kind == NUMBER_SIGNED ? (long double)(int64_t)word
                                               : (long double)word;
    if (time_type == NUMBER_REAL) {
        real = (double)time;
        return real_time_key(real > time ? nextafter(real, -INFINITY) : real);
    }
    time += time_type == NUMBER_SIGNED ? 0x1p63L : 0;
    return time >= 0 && time < 0x1p64L ? (uint64_t)time : NEVER;
}

char *number_text(uint64_t word, enum number_kind kind)
{
    if (kind == NUMBER_REAL)
        return text_format("%.17g", (union number){.word = word}.real);
    return kind == NUMBER_SIGNED ? text_format("%" PRId64, (int64_t)word)
                                 : text_format("%" PRIu64, word);
}

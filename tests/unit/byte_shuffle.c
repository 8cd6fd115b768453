/* The byte shuffle against its definition. tests/unit/processors.py runs this on other processors.
 */
#include "codec/byte_shuffle.h"

#include <stdlib.h>
#include <string.h>

#include "tap.h"

enum {
    MAX_SIZE = 70,
    MAX_COUNT = 100,
    GUARD_BYTES = 32,
    GUARD = 0xa5,
};

static bool is_guarded(const unsigned char *end)
{
    for (size_t i = 0; i < GUARD_BYTES; i++) {
        if (end[i] != GUARD)
            return false;
    }
    return true;
}

/* The sources are of their exact size, so that a sanitizer sees any read beyond. */
static bool goes_there_and_back(size_t count, size_t size)
{
    static unsigned char result[MAX_SIZE * MAX_COUNT + GUARD_BYTES];
    size_t total = count * size;
    unsigned char *elements = calloc(total, 1), *planes = calloc(total, 1);
    for (size_t i = 0; i < total; i++)
        planes[i % size * count + i / size] = elements[i] = (unsigned char)(i * 167 + i / 251);
    byte_shuffle(memset(result, GUARD, sizeof result), elements, count, size);
    bool passed = memcmp(result, planes, total) == 0 && is_guarded(result + total);
    byte_unshuffle(memset(result, GUARD, sizeof result), planes, count, size);
    passed = passed && memcmp(result, elements, total) == 0 && is_guarded(result + total);
    free(elements);
    free(planes);
    return passed;
}

int main(void)
{
    size_t failures = 0;
    for (size_t size = 1; size <= MAX_SIZE; size++) {
        for (size_t count = 1; count <= MAX_COUNT; count++)
            failures += !goes_there_and_back(count, size);
    }
    ok(failures == 0, "any count of elements of any size is shuffled and comes back");
    return done_testing();
}

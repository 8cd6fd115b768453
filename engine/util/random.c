#include "util/random.h"

#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#include "util/arith.h"

uint64_t random_u64(void)
{
    uint64_t number;
    if (getrandom(&number, sizeof number, 0) == sizeof number)
        return number;

    /* An old kernel or a container's filter may refuse the call. */
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    uint64_t nanoseconds = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    return scramble(nanoseconds) ^ (uint64_t)getpid();
}

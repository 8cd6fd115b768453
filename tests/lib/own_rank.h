/* For libraries that are preloaded into ranks, and so cannot ask MPI. */
#pragma once

#include <stdlib.h>

static inline const char *own_rank(void)
{
    const char *rank = getenv("PMIX_RANK");
    rank = rank ? rank : getenv("PMI_RANK");
    return rank ? rank : "0";
}

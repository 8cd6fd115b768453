/* Loops that run on several threads, and calls with a time limit. */
#pragma once

#include <stddef.h>

#include "util/error.h"

/* `thread` is below the thread count, and picks scratch space that no other call is using. */
typedef bool parallel_body(void *context, size_t index, unsigned thread, struct error *error);

/*
 * Runs `body` for every index below `count`, or until one fails, on up to `threads` threads, the
 * caller's among them. Only one loop runs at a time, so a body starts none. Nor does it call HDF5
 * or MPI.
 */
bool parallel_for(unsigned threads, size_t count, parallel_body *body, void *context,
                  struct error *error);

/* False if `call` has not returned in time. It then runs on, so `context` must not be freed. */
bool run_within(unsigned seconds, void *(*call)(void *context), void *context);

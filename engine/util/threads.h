/* Loops that run on several threads. Their bodies call neither HDF5 nor MPI. */
#pragma once

#include <stddef.h>

#include "util/error.h"

/* `thread` is below the thread count, and picks scratch space that no other call is using. */
typedef bool parallel_body(void *context, size_t index, unsigned thread, struct error *error);

/* Runs `body` for every index below `count`, or until one fails. */
bool parallel_for(unsigned threads, size_t count, parallel_body *body, void *context,
                  struct error *error);

/* For a call that may block. If this returns false it may still be running, and `context` is its
 * own. */
bool run_within(unsigned seconds, void *(*call)(void *context), void *context);

/* Times of any numeric type as words in the same order, so that the join compares only those. */
#pragma once

#include "hdf5/datatype.h"

/* No window holds it, since none holds its end. */
#define NEVER UINT64_MAX

/*
 * The key of the latest time that `time_type` holds and that is not after the time in `word`.
 * Windows begin and end in that type, so this lies in a window exactly if the time does.
 */
uint64_t time_key_of(uint64_t word, enum number_kind kind, enum number_kind time_type);

/* To be freed. */
char *number_text(uint64_t word, enum number_kind kind);

/* Produces the values of parts, on a rank that can see their inputs: read, then changed by rules.
 */
#pragma once

#include "keys/keys.h"
#include "read/dataset_reader.h"

/*
 * Reads the parcels, in any order, and adds them to their targets' checksums. Keys can make it
 * collective, so call it after a failure too.
 */
bool read_pieces(struct plan *plan, struct reader *reader, struct keys *keys,
                 piece_data_list *pieces, unsigned threads, bool ok, struct error *error);

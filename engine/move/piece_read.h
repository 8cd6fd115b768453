/* Produces the values of parts, on a rank that can see their inputs: read, then changed by rules.
 */
#ifndef H5CONCAT_IO_FETCH_H
#define H5CONCAT_IO_FETCH_H

#include "keys/keys.h"
#include "read/dataset_reader.h"

/*
 * Reads the parcels, in any order, and adds them to their targets' checksums. Keys can make it
 * collective, so call it after a failure too.
 */
bool fetch_parcels(struct plan *plan, struct reader *reader, struct keys *keys,
                   parcel_list *parcels, unsigned threads, bool ok, struct error *error);

#endif

/* Limits on an input, so that a damaged one cannot exhaust a node. Each is far above what real
 * files bring. */
#pragma once

#include <stdint.h>

#define MAX_GROUP_DEPTH 256
#define MAX_LINK_HOPS 16                      /* as in HDF5 */
#define MAX_OBJECTS 10000000                  /* of one input, attributes included */
#define MAX_ELEMENT_BYTES (UINT64_C(1) << 30) /* one value of a type */
#define MAX_CHUNK_BYTES UINT64_C(0xffffffff)  /* HDF5 1.10's own limit */
#define MAX_DATASET_BYTES (UINT64_C(1) << 50) /* before compression, unwritten parts included */

/* The layout message, which says where a dataset's values are. See the specification, IV.A.2.i. */
#pragma once

#include "hdf5/vfd.h"
#include "util/buffer.h"

/* By the format's own numbers. */
enum index_kind {
    INDEX_BTREE, /* of version 1, which HDF5 writes by default */
    INDEX_SINGLE_CHUNK,
    INDEX_IMPLICIT,
    INDEX_FIXED_ARRAY,
    INDEX_EXTENSIBLE_ARRAY,
    INDEX_BTREE2,
};

/* The flags of a message of chunks. */
enum {
    LEAVES_EDGES_UNFILTERED = 1,
    ONLY_CHUNK_IS_FILTERED = 2,
};

struct storage {
    H5D_layout_t layout; /* H5D_LAYOUT_ERROR if the message is not understood */
    haddr_t address;     /* of the values, the chunk index or the only chunk; or HADDR_UNDEF */
    uint64_t size;       /* of contiguous or compact values, or of the only chunk */

    /* The bytes of the message that hold the above, the next and compact values. */
    size_t place_start, place_size;
    uint32_t filter_mask; /* of the only chunk */

    /* Of chunks. */
    enum index_kind index;
    struct bytes index_parameters;
    uint64_t element_size, chunk_bytes;
    bool filters_all_chunks; /* those at the edges too */
};

struct storage storage_parse(struct bytes message);

/* Writes another address, and for an only chunk its size and mask, into a message of chunks. */
void storage_store(const struct storage *storage, unsigned char *message);

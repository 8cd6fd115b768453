/*
 * Parses an object header, which is far cheaper than having HDF5 open the object. It tells the
 * shape of a dataset, where its values are, and whether two datasets or attributes are alike. Only
 * HDF5 interprets types, fill values and filters.
 */
#pragma once

#include "format/messages.h"
#include "format/storage.h"
#include "hdf5/box.h"

/* Its bytes lie in the header. */
struct stored_attribute {
    const char *name;
    uint32_t order; /* as HDF5 numbers them */
    bool name_is_utf8;
    struct bytes key; /* its type and shape; empty if either is kept elsewhere */
    uint64_t element_size;
    struct bytes values; /* and perhaps padding */
};

/* Starts as zeros, and can be used again. */
struct object_header {
    struct messages messages;
    struct storage storage;

    /* The rest holds only if the header has nothing but what is parsed here. */
    enum header_kind {
        HEADER_UNKNOWN,
        HEADER_GROUP,
        HEADER_DATASET
    } kind;

    bool lists_attributes; /* rather than keep them in a heap of their own */
    VEC(struct stored_attribute) attributes;

    uint32_t link_order; /* H5P_CRT_ORDER_* */
    bool lists_links;    /* as messages */

    int rank; /* -1 for a null dataspace */
    hsize_t dims[MAX_RANK], max_dims[MAX_RANK];
    uint64_t element_size; /* in the file */
    struct buffer key; /* datasets with equal ones differ only in lengths, values and attributes */
};

/* A header that is not understood has no kind and no address. Nor has any in a NULL `file`. */
void object_header_read(struct object_header *header, struct vfd_file *file, haddr_t address);
void object_header_free(struct object_header *header);

/* Of a compact dataset; otherwise empty. */
struct bytes object_header_values(const struct object_header *header);

/*
 * Turns values as a file stores them into packed values (hdf5/packed_values.h) and back, on any
 * thread. Strings and sequences lie in collections of the global heap; see the specification,
 * III.E. Types with references are left to HDF5.
 */
#pragma once

#include "hdf5/element_layout.h"
#include "hdf5/vfd.h"

enum {
    CACHED_COLLECTIONS = 32 /* an array that was written by columns needs one for each */
};

/* Starts as zeros. It keeps the collections that it read last. */
struct heap_reader {
    struct vfd_extent file;
    struct collection {
        haddr_t address; /* 0 while it is empty */
        uint64_t last_use;
        struct buffer bytes;
        VEC(struct bytes) objects; /* by index */
    } cache[CACHED_COLLECTIONS], *current;
    uint64_t uses;
};

/* Forgets what it has read, unless that was from the same file. */
void heap_reader_use(struct heap_reader *reader, struct vfd_extent file);
void heap_reader_free(struct heap_reader *reader);

/* Appends the packed form of `count` elements. A failure leaves errno, or 0 if the heap is damaged.
 */
bool heap_read(struct heap_reader *reader, const struct element_layout *layout, uint64_t count,
               const unsigned char *stored, struct buffer *packed);

/*
 * Fills collections that lie end to end. Their addresses depend on the sizes of other writers', so
 * one that starts as zeros only measures. One that gets the same calls then writes.
 */
struct heap_writer {
    unsigned char *bytes; /* room for as many as were measured */
    haddr_t address;      /* of those */

    uint64_t size, collection_start;
    uint32_t objects; /* in that collection */
};

/* Consumes `count` packed elements. `stored` gets them, or is NULL while measuring. */
void heap_write(struct heap_writer *writer, const struct element_layout *layout, uint64_t count,
                struct bytes *packed, unsigned char *stored);

/* Ends the last collection, and returns the size of all. */
uint64_t heap_writer_finish(struct heap_writer *writer);

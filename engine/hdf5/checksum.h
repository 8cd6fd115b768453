/*
 * A checksum of an array that can be taken in any pieces, in any order: the sum of a hash of each
 * element's flat bytes (flat.h) and its row-major position. docs/manifest.md defines it.
 */
#pragma once

#include "hdf5/box.h"

#define CHECKSUM_STEP UINT64_C(0x9e3779b97f4a7c15)
#define CHECKSUM_MULTIPLIER UINT64_C(0xd6e8feb86659fd93)

/*
 * What an element of 1, 2, 4 or 8 bytes adds, read as a little-endian word. It is a bijection at
 * each position, so no change to a single one goes unseen.
 */
static inline uint64_t checksum_word(uint64_t word, uint64_t position)
{
    uint64_t x = word + (position + 1) * CHECKSUM_STEP;
    x = (x ^ (x >> 32)) * CHECKSUM_MULTIPLIER;
    return x ^ (x >> 32);
}

/* What `part`, whose values these are, adds to the checksum of an array of the shape `dims`. */
uint64_t checksum_fixed(const hsize_t *dims, const struct box *part, const void *values,
                        size_t element_size);

/* The same for the flat values of a variable type. */
uint64_t checksum_variable(const hsize_t *dims, const struct box *part, hid_t type,
                           struct bytes packed);

/* The same for neighbouring elements of this size, and for one flat element, at a position. */
uint64_t checksum_run(const unsigned char *at, uint64_t count, size_t size, uint64_t position);
uint64_t checksum_packed(struct bytes element, uint64_t position);

/* What a stored chunk adds where it cannot be decoded. */
uint64_t checksum_stored(const hsize_t *dims, const struct box *chunk, uint32_t mask,
                         struct bytes stored);

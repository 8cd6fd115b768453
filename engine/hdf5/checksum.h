/*
 * The checksum of a dataset's values. Ranks and threads see the values in boxes of any shape and in
 * any order, and the verifier sees them in other boxes again. A hash of the stream would need one
 * order, so the checksum is a sum, modulo 2^64, with one term for each element:
 *
 *     checksum = sum of checksum_word(word of the element, its row-major position)
 *
 * Addition ignores order and grouping. So each box is summed by itself, the ranks' totals are added
 * with one MPI_Allreduce, and chunks and filters play no part. Each element must be added exactly
 * once: one that is lost or added twice changes the total, just as a wrong value does.
 *
 * An element of 1, 2, 4 or 8 bytes is its own word. Any other is first hashed with XXH3, in its
 * packed form (packed_values.h) if it has pointers. checksum_word then takes three steps:
 *
 * 1. It adds a multiple of an odd constant, another for each position. So equal words in different
 *    places give different terms, and zeros count too.
 * 2. It folds the high half into the low one, and multiplies by an odd constant, which carries each
 *    bit upwards. Were the terms linear in the words, two elements could trade places unseen.
 * 3. It folds again, to bring the well-mixed high bits down.
 *
 * Each step can be undone, so a change to a single word always changes the checksum. Changes to
 * several go unseen only if their terms happen to cancel. That guards against accidents, and not
 * against forgery. Manifests store the result, so none of this may change; docs/manifest.md is the
 * definition.
 */
#pragma once

#include "hdf5/box.h"
#include "hdf5/element_layout.h"

#define CHECKSUM_STEP UINT64_C(0x9e3779b97f4a7c15)
#define CHECKSUM_MULTIPLIER UINT64_C(0xd6e8feb86659fd93)

static inline uint64_t checksum_word(uint64_t word, uint64_t position)
{
    uint64_t x = word + (position + 1) * CHECKSUM_STEP;
    x = (x ^ (x >> 32)) * CHECKSUM_MULTIPLIER;
    return x ^ (x >> 32);
}

/* What `box`, whose values these are, adds to the checksum of an array of the shape `dims`. */
uint64_t checksum_fixed(const hsize_t *dims, const struct box *box, const void *values,
                        size_t element_size);

/* The same for the packed values of a type that has pointers. */
uint64_t checksum_variable(const hsize_t *dims, const struct box *box,
                           const struct element_layout *layout, struct bytes packed);

/* Either, by the encoded type. Unlike the others, it is for the main thread alone. */
uint64_t checksum_values(const hsize_t *dims, const struct box *box, struct bytes type,
                         struct bytes packed);

/*
 * The checksum less that of an array of nothing but `fill`, which is one element. What was never
 * written then adds 0, and need not be looked at.
 */
uint64_t checksum_sparse(const hsize_t *dims, const struct box *box, const void *values,
                         struct bytes fill);

/* The same for consecutive elements of this size, and for one packed element, at a position. */
uint64_t checksum_run(const unsigned char *at, uint64_t count, size_t size, uint64_t position);
uint64_t checksum_packed(struct bytes element, uint64_t position);

/* What a stored chunk adds if it cannot be decoded: one term, for its bytes and filter mask. */
uint64_t checksum_stored(const hsize_t *dims, const struct box *chunk, uint32_t mask,
                         struct bytes stored);

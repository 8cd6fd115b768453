/* Sets the HDF5 library up, reports its errors, and makes dataspaces. */
#pragma once

#include "hdf5/box.h"
#include "hdf5/datatype.h"

/* Call before MPI starts: MPI must not shut HDF5 down over a file that failed to close. */
void h5_start(void);

/* Why the last HDF5 call failed. Ask once: it takes what the file driver has noted. */
struct h5_failure {
    enum error_code code;
    const char *reason; /* valid until the next failure */
};
struct h5_failure h5_failure(void);

/* The reason alone. */
const char *h5_reason(void);

/* A dataspace of this shape. `unlimited` has a bit for each axis. */
hid_t h5_space(int rank, const hsize_t *dims, uint32_t unlimited);

/* The dataset's space with `box` selected. */
hid_t h5_select(hid_t dataset, const struct box *box);

/* Keeps HDF5's metadata cache, which can take twenty times this in memory, at one size. */
void h5_limit_cache(hid_t access, size_t bytes);

/*
 * HDF5 goes through a long list of links or attributes in the order of their hashes, so it needs
 * all their heap in its cache. These widen the cache of an object's file, if `count` calls for it,
 * and undo that.
 */
struct widened_cache {
    hid_t file; /* 0 if nothing was changed */
    H5AC_cache_config_t before;
};
void h5_widen_cache(struct widened_cache *cache, hid_t object, uint64_t count);
void h5_restore_cache(struct widened_cache *cache);

#include "hdf5/library.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "hdf5/type_convert.h"
#include "hdf5/vfd.h"

#define MAX_CACHE_BYTES ((size_t)64 << 20)
#define MAX_IN_USUAL_CACHE 1000

static char reason[512];
static enum error_code reason_code;

static enum error_code code_of(const H5E_error2_t *entry)
{
    hid_t minor = entry->min_num;
    /* HDF5 also says H5E_NOSPACE of a damaged message that runs off the end of its header. */
    if (minor == H5E_CANTALLOC || (minor == H5E_NOSPACE && errno == ENOMEM))
        return ERROR_NO_MEMORY;
    if (minor == H5E_TRUNCATED)
        return ERROR_TRUNCATED;
    /* The second is for types that have no conversion at all. */
    if (entry->maj_num == H5E_DATATYPE && (minor == H5E_CANTCONVERT || minor == H5E_CANTINIT))
        return ERROR_UNCONVERTED;
    return ERROR_OTHER;
}

static herr_t copy_innermost(unsigned depth, const H5E_error2_t *entry, void *context)
{
    (void)context;
    if (depth == 0 && entry->desc) {
        reason_code = code_of(entry);
        snprintf(reason, sizeof reason, "%s", entry->desc);
    }
    return 0;
}

/* The next call, even a close, clears the error stack, so the reason is copied at once. */
static herr_t on_error(hid_t stack, void *context)
{
    return H5Ewalk2(stack, H5E_WALK_UPWARD, copy_innermost, context);
}

void h5_start(void)
{
    /* By default a file of external storage is looked for in the working directory. */
    setenv("HDF5_EXTFILE_PREFIX", "${ORIGIN}", false);
    H5dont_atexit();
    H5Eset_auto2(H5E_DEFAULT, on_error, NULL);
    convert_start();
}

struct h5_failure h5_failure(void)
{
    int cause = vfd_take_read_failure();
    if (cause)
        return (struct h5_failure){.code = error_code_of_errno(cause), .reason = strerror(cause)};
    return (struct h5_failure){.code = reason_code, .reason = reason};
}

const char *h5_reason(void)
{
    return h5_failure().reason;
}

hid_t h5_space(int rank, const hsize_t *dims, uint32_t unlimited)
{
    if (rank <= 0)
        return H5Screate(rank ? H5S_NULL : H5S_SCALAR);
    hsize_t max_dims[MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        max_dims[axis] = unlimited >> axis & 1 ? H5S_UNLIMITED : dims[axis];
    return H5Screate_simple(rank, dims, max_dims);
}

hid_t h5_select(hid_t dataset, const struct box *box)
{
    hsize_t once[MAX_RANK];
    for (int axis = 0; axis < box->rank; axis++)
        once[axis] = 1;
    hid_t space = H5Dget_space(dataset);
    if (H5Sselect_hyperslab(space, H5S_SELECT_SET, box->start, NULL, once, box->count) >= 0)
        return space;
    h5_release(&space);
    return H5I_INVALID_HID;
}

void h5_limit_cache(hid_t access, size_t bytes)
{
    H5AC_cache_config_t config = {.version = H5AC__CURR_CACHE_CONFIG_VERSION};
    H5Pget_mdc_config(access, &config);
    config.set_initial_size = true;
    config.initial_size = config.min_size = bytes;
    config.max_size = MAX_CACHE_BYTES;
    config.incr_mode = H5C_incr__off;
    config.decr_mode = H5C_decr__off;
    /* An entry that does not fit, as a long group's names, would be read again for each use. */
    config.flash_incr_mode = H5C_flash_incr__add_space;
    config.flash_multiple = 2;
    config.flash_threshold = 0.5;
    H5Pset_mdc_config(access, &config);
}

void h5_widen_cache(struct widened_cache *cache, hid_t object, uint64_t count)
{
    if (count <= MAX_IN_USUAL_CACHE)
        return;
    cache->file = H5Iget_file_id(object);
    cache->before.version = H5AC__CURR_CACHE_CONFIG_VERSION;
    H5Fget_mdc_config(cache->file, &cache->before);
    cache->before.set_initial_size = true;
    H5AC_cache_config_t wide = cache->before;
    wide.initial_size = wide.max_size;
    H5Fset_mdc_config(cache->file, &wide);
}

void h5_restore_cache(struct widened_cache *cache)
{
    if (cache->file <= 0)
        return;
    H5Fset_mdc_config(cache->file, &cache->before);
    h5_release(&cache->file);
    cache->file = 0;
}

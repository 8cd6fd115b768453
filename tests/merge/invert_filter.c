/* A filter plugin for HDF5 that inverts every bit. */
#include <H5PLextern.h>

enum {
    FILTER_ID = 300 /* from the range that HDF5 keeps for tests */
};

static size_t invert(unsigned flags, size_t parameter_count, const unsigned parameters[],
                     size_t size, size_t *capacity, void **chunk)
{
    (void)flags;
    (void)parameter_count;
    (void)parameters;
    (void)capacity;
    unsigned char *bytes = *chunk;
    for (size_t i = 0; i < size; i++)
        bytes[i] ^= 0xff;
    return size;
}

H5PL_type_t H5PLget_plugin_type(void)
{
    return H5PL_TYPE_FILTER;
}

const void *H5PLget_plugin_info(void)
{
    static const H5Z_class2_t filter = {.version = H5Z_CLASS_T_VERS,
                                        .id = FILTER_ID,
                                        .encoder_present = true,
                                        .decoder_present = true,
                                        .name = "invert",
                                        .filter = invert};
    return &filter;
}

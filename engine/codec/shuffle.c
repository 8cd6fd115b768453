/* HDF5's shuffle filter. */
#include <hdf5.h>

#include "codec/byte_shuffle.h"
#include "codec/filter_class.h"
#include "util/arith.h"

/* Bytes after the last whole element, as a checksum may leave them, stay where they are. */
static size_t run(struct filter_call *call, struct bytes from, unsigned char *to, size_t room,
                  bool to_planes)
{
    if (from.size > room)
        return 0;
    size_t size = call->step->element_size, count = from.size / size;
    call->plane_size = max_u64(1, count);
    (to_planes ? byte_shuffle : byte_unshuffle)(to, from.data, count, size);
    memcpy(to + count * size, from.data + count * size, from.size % size);
    return from.size;
}

static size_t encode(struct filter_call *call, struct bytes from, unsigned char *to, size_t room)
{
    return run(call, from, to, room, true);
}

static size_t decode(struct filter_call *call, struct bytes from, unsigned char *to, size_t room)
{
    return run(call, from, to, room, false);
}

/* HDF5 declares the type's size in a new dataset, so chunks under another cannot be copied. */
static bool parameters(const struct filter *filter, struct pipeline_step *step)
{
    return filter_value(filter, 0, 0) == step->element_size;
}

static size_t declare(const struct pipeline_step *step, size_t chunk_bytes, unsigned *values)
{
    (void)chunk_bytes;
    values[0] = step->element_size;
    return 1;
}

const struct filter_class byte_shuffle_filter = {.id = H5Z_FILTER_SHUFFLE,
                                                 .decode = decode,
                                                 .encode = encode,
                                                 .parameters = parameters,
                                                 .declare = declare};

/* h5py's filter: one stream of liblzf. */
#include <limits.h>
#include <lzf.h>

#include "codec/filter_class.h"
#include "util/arith.h"

enum {
    FILTER_REVISION = 4,
    FORMAT_VERSION = 0x0105,
};

static size_t encode(struct filter_call *call, struct bytes from, unsigned char *to, size_t room)
{
    (void)call;
    return lzf_compress(from.data, (unsigned)from.size, to, (unsigned)min_u64(room, UINT_MAX));
}

static size_t decode(struct filter_call *call, struct bytes from, unsigned char *to, size_t room)
{
    (void)call;
    return lzf_decompress(from.data, (unsigned)from.size, to, (unsigned)min_u64(room, UINT_MAX));
}

static size_t declare(const struct pipeline_step *step, size_t chunk_bytes, unsigned *values)
{
    (void)step;
    values[0] = FILTER_REVISION;
    values[1] = FORMAT_VERSION;
    values[2] = (unsigned)chunk_bytes;
    return 3;
}

const struct filter_class lzf_filter = {.id = FILTER_LZF,
                                        .name = "lzf",
                                        .compresses = true,
                                        .decode = decode,
                                        .encode = encode,
                                        .declare = declare};

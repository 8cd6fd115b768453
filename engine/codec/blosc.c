/* The Blosc filter: one buffer of c-blosc, whose own header says how it is to be decoded. */
#include <blosc.h>

#include "codec/filter_class.h"
#include "util/arith.h"

enum {
    FILTER_REVISION = 2,
    DEFAULT_LEVEL = 5,
    MAX_LEVEL = 9,
    OWN_THREADS = 1, /* we have a chunk for each of ours */
};

static unsigned type_size(const struct pipeline_step *step)
{
    return step->element_size <= BLOSC_MAX_TYPESIZE ? step->element_size : 1;
}

static size_t encode(struct filter_call *call, struct bytes from, unsigned char *to, size_t room)
{
    const struct pipeline_step *step = call->step;
    const char *compressor;
    if (from.size > BLOSC_MAX_BUFFERSIZE || room <= BLOSC_MAX_OVERHEAD ||
        blosc_compcode_to_compname(step->compressor, &compressor) < 0)
        return 0;
    int size = blosc_compress_ctx(step->level, step->shuffle, type_size(step), from.size, from.data,
                                  to, min_u64(room, INT_MAX), compressor, 0, OWN_THREADS);
    return size < 0 ? 0 : (size_t)size;
}

static size_t decode(struct filter_call *call, struct bytes from, unsigned char *to, size_t room)
{
    (void)call;
    size_t size;
    if (blosc_cbuffer_validate(from.data, from.size, &size) < 0 || size > room)
        return 0;
    return blosc_decompress_ctx(from.data, to, size, OWN_THREADS) == (int)size ? size : 0;
}

static bool parameters(const struct filter *filter, struct pipeline_step *step)
{
    step->element_size = filter_value(filter, 2, 0) ? filter->values[2] : 1;
    step->level = (int32_t)min_u64(filter_value(filter, 4, DEFAULT_LEVEL), MAX_LEVEL);
    step->shuffle = (uint8_t)min_u64(filter_value(filter, 5, BLOSC_SHUFFLE), BLOSC_BITSHUFFLE);
    step->compressor = (uint8_t)filter_value(filter, 6, BLOSC_BLOSCLZ);
    return true;
}

static size_t declare(const struct pipeline_step *step, size_t chunk_bytes, unsigned *values)
{
    const unsigned own[] = {FILTER_REVISION,       BLOSC_VERSION_FORMAT,  type_size(step),
                            (unsigned)chunk_bytes, (unsigned)step->level, step->shuffle,
                            step->compressor};
    memcpy(values, own, sizeof own);
    return sizeof own / sizeof *own;
}

const struct filter_class blosc_filter = {
    .id = FILTER_BLOSC,
    .name = "blosc",
    .compresses = true,
    .defaults = {.level = DEFAULT_LEVEL, .shuffle = BLOSC_SHUFFLE, .compressor = BLOSC_LZ4},
    .decode = decode,
    .encode = encode,
    .parameters = parameters,
    .declare = declare};

/* The Zstandard filter: one frame of libzstd. */
#include <zstd.h>

#include "codec/filter_class.h"
#include "util/memory.h"

struct zstd_state {
    ZSTD_CCtx *encoder;
    ZSTD_DCtx *decoder;
};

static struct zstd_state *state_of(struct filter_call *call)
{
    if (*call->state)
        return *call->state;
    struct zstd_state *state = xmalloc(sizeof *state);
    *state = (struct zstd_state){.encoder = ZSTD_createCCtx(), .decoder = ZSTD_createDCtx()};
    if (!state->encoder || !state->decoder)
        memory_exhausted();
    ZSTD_CCtx_setParameter(state->encoder, ZSTD_c_checksumFlag, true); /* as deflate has one */
    return *call->state = state;
}

static void free_state(void *own)
{
    struct zstd_state *state = own;
    ZSTD_freeCCtx(state->encoder);
    ZSTD_freeDCtx(state->decoder);
    free(state);
}

static size_t encode(struct filter_call *call, struct bytes from, unsigned char *to, size_t room)
{
    ZSTD_CCtx *encoder = state_of(call)->encoder;
    ZSTD_CCtx_reset(encoder, ZSTD_reset_session_only); /* the last chunk may not have fitted */
    ZSTD_CCtx_setParameter(encoder, ZSTD_c_compressionLevel, call->step->level);
    size_t size = ZSTD_compress2(encoder, to, room, from.data, from.size);
    return ZSTD_isError(size) ? 0 : size;
}

static size_t decode(struct filter_call *call, struct bytes from, unsigned char *to, size_t room)
{
    size_t size = ZSTD_decompressDCtx(state_of(call)->decoder, to, room, from.data, from.size);
    return ZSTD_isError(size) ? 0 : size;
}

static bool parameters(const struct filter *filter, struct pipeline_step *step)
{
    step->level = (int32_t)filter_value(filter, 0, ZSTD_CLEVEL_DEFAULT);
    return true;
}

const struct filter_class zstd_filter = {.id = FILTER_ZSTD,
                                         .name = "zstd",
                                         .compresses = true,
                                         .defaults.level = ZSTD_CLEVEL_DEFAULT,
                                         .decode = decode,
                                         .encode = encode,
                                         .parameters = parameters,
                                         .declare = declare_level,
                                         .free_state = free_state};

#include "codec/codec.h"

#include <assert.h>
#include <string.h>

#include "codec/filter_class.h"

void codec_free(struct codec *codec)
{
    buffer_free(&codec->between[0]);
    buffer_free(&codec->between[1]);
    for (size_t row = 0; row < BUILTIN_FILTERS; row++) {
        if (codec->states[row])
            filter_table[row]->free_state(codec->states[row]);
    }
}

/* The bits of the steps that a chunk with this mask went through. */
static uint32_t steps_taken(const struct pipeline *pipeline, uint32_t mask)
{
    uint32_t bits = 0;
    for (uint32_t i = 0; i < pipeline->step_count; i++)
        bits |= pipeline->steps[i].bit;
    return bits & ~mask;
}

uint32_t codec_encode(struct codec *codec, const struct pipeline *pipeline, int level,
                      struct bytes chunk, size_t element_size, struct buffer *stored)
{
    struct filter_call call = {
        .element_size = element_size, .level = level, .plane_size = chunk.size};
    unsigned char *result = buffer_extend(stored, chunk.size);
    struct bytes data = chunk;
    for (uint32_t i = 0; data.size && i < pipeline->step_count; i++) {
        uint32_t row = pipeline->steps[i].row;
        bool is_last = i + 1 == pipeline->step_count;
        unsigned char *to = is_last ? result : buffer_resize(&codec->between[i % 2], chunk.size);
        call.state = &codec->states[row];
        data.size = filter_table[row]->encode(&call, data, to, chunk.size);
        data.data = to;
    }
    if (data.size == 0 || data.size == chunk.size) {
        memcpy(result, chunk.data, chunk.size);
        return pipeline->all;
    }
    stored->size -= chunk.size - data.size;
    return pipeline->all & ~steps_taken(pipeline, 0);
}

bool codec_decodes(const struct pipeline *pipeline, uint32_t mask)
{
    return (pipeline->all & ~mask) == steps_taken(pipeline, mask);
}

bool codec_decode(struct codec *codec, const struct pipeline *pipeline, uint32_t mask,
                  struct bytes stored, size_t element_size, unsigned char *chunk, size_t size)
{
    assert(codec_decodes(pipeline, mask));
    struct filter_call call = {.element_size = element_size};
    struct bytes data = stored;
    uint32_t left = steps_taken(pipeline, mask);
    for (size_t i = pipeline->step_count, done = 0; data.size && i-- > 0;) {
        const struct pipeline_step *step = &pipeline->steps[i];
        if (!(left & step->bit))
            continue;
        left &= ~step->bit;
        unsigned char *to = left ? buffer_resize(&codec->between[done++ % 2], size) : chunk;
        call.state = &codec->states[step->row];
        data.size = filter_table[step->row]->decode(&call, data, to, size);
        data.data = to;
    }
    if (data.size != size)
        return false;
    if (data.data != chunk)
        memcpy(chunk, data.data, size);
    return true;
}

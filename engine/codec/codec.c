#include "codec/codec.h"

#include <assert.h>
#include <hdf5.h>
#include <string.h>

#include "codec/filter_class.h"
#include "util/arith.h"
#include "util/memory.h"

void codec_free(struct codec *codec)
{
    buffer_free(&codec->between[0]);
    buffer_free(&codec->between[1]);
    for (size_t row = 0; row < MAX_BUILTIN_FILTERS; row++) {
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

/* Runs the steps that have these bits. Returns the size of the result, or 0 if it has no room. */
static size_t encode_by(struct codec *codec, const struct pipeline *pipeline, uint32_t left,
                        struct bytes data, unsigned char *result, size_t room)
{
    struct filter_call call = {.plane_size = data.size};
    for (size_t i = 0, done = 0; data.size && i < pipeline->step_count; i++) {
        call.step = &pipeline->steps[i];
        if (!(left & call.step->bit))
            continue;
        left &= ~call.step->bit;
        unsigned char *to = left ? buffer_resize(&codec->between[done++ % 2], room) : result;
        call.state = &codec->states[call.step->row];
        data = bytes_of(to, filter_table[call.step->row]->encode(&call, data, to, room));
    }
    if (data.data != result)
        memcpy(result, data.data, data.size);
    return data.size;
}

uint32_t codec_encode(struct codec *codec, const struct pipeline *pipeline, struct bytes chunk,
                      struct buffer *stored)
{
    uint32_t taken = steps_taken(pipeline, 0), checksums = 0;
    size_t room = chunk.size;
    for (uint32_t i = 0; i < pipeline->step_count; i++) {
        if (filter_table[pipeline->steps[i].row]->id == H5Z_FILTER_FLETCHER32) {
            checksums |= pipeline->steps[i].bit;
            room += sizeof(uint32_t);
        }
    }
    unsigned char *result = buffer_extend(stored, room);
    size_t size = encode_by(codec, pipeline, taken, chunk, result, room);
    if (size == 0 || size == room) {
        taken = checksums;
        size = encode_by(codec, pipeline, taken, chunk, result, room);
    }
    stored->size -= room - size;
    return pipeline->all & ~taken;
}

bool codec_decodes(const struct pipeline *pipeline, uint32_t mask)
{
    return (pipeline->all & ~mask) == steps_taken(pipeline, mask);
}

bool codec_decode(struct codec *codec, const struct pipeline *pipeline, uint32_t mask,
                  struct bytes stored, unsigned char *chunk, size_t size)
{
    assert(codec_decodes(pipeline, mask));
    /* Other writers keep what a step has made larger. */
    size_t room_between = max_u64(stored.size, size + size / 8 + KIB);
    struct bytes data = stored;
    uint32_t left = steps_taken(pipeline, mask);
    for (size_t i = pipeline->step_count, done = 0; data.size && i-- > 0;) {
        const struct pipeline_step *step = &pipeline->steps[i];
        if (!(left & step->bit))
            continue;
        left &= ~step->bit;
        size_t room = left ? room_between : size;
        unsigned char *to = left ? buffer_resize(&codec->between[done++ % 2], room) : chunk;
        struct filter_call call = {.step = step, .state = &codec->states[step->row]};
        data = bytes_of(to, filter_table[step->row]->decode(&call, data, to, room));
    }
    if (data.size != size)
        return false;
    if (data.data != chunk)
        memcpy(chunk, data.data, size);
    return true;
}

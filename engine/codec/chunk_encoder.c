#include "codec/chunk_encoder.h"

#include <string.h>

#include "util/memory.h"

void chunk_encoder_free(struct chunk_encoder *encoder)
{
    codec_free(&encoder->codec);
    buffer_free(&encoder->whole_chunk);
}

void fill_values(struct bytes fill, size_t element_size, unsigned char *values, uint64_t count)
{
    if (!fill.size)
        memset(values, 0, count * element_size);
    for (uint64_t i = 0; fill.size && i < count; i++)
        memcpy(values + i * element_size, fill.data, element_size);
}

static bool is_all_fill(const struct chunk_format *format, struct bytes values)
{
    size_t size = format->element_size;
    for (size_t i = 0; i < size; i++) {
        if (values.data[i] != (format->fill.size ? format->fill.data[i] : 0))
            return false;
    }
    return memcmp(values.data, values.data + size, values.size - size) == 0;
}

unsigned char *chunk_encode(struct chunk_encoder *encoder, const struct chunk_format *format,
                            const hsize_t *start, const struct box *box,
                            const unsigned char *values, struct stored_chunk *stored)
{
    size_t element_size = format->element_size;
    struct box cell, inside;
    box_set(&cell, box->rank, start, format->shape);
    box_intersect(&cell, box, &inside);
    struct bytes chunk =
        bytes_of(values + box_index(box, start) * element_size, box_volume(&cell) * element_size);
    if (!box_equal(&inside, &cell) || !box_is_contiguous(&cell, box)) {
        unsigned char *whole = buffer_resize(&encoder->whole_chunk, chunk.size);
        if (!box_equal(&inside, &cell))
            fill_values(format->fill, element_size, whole, box_volume(&cell));
        box_copy(whole, &cell, values, box, element_size);
        chunk.data = whole;
    }
    if (is_all_fill(format, chunk))
        return NULL;

    struct buffer encoded = {0};
    stored->filter_mask = codec_encode(&encoder->codec, format->pipeline, chunk, &encoded);
    stored->size = (uint32_t)encoded.size;
    return xrealloc(encoded.data, encoded.size, 1);
}

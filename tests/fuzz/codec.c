/*
 * The input chooses two filters and a size of elements, and the rest is a chunk. That must come
 * back from being encoded. Decoding it damaged, or as it is, may give anything but a crash.
 */
#include "codec/codec.h"
#include "codec/filter_class.h"
#include "fuzz.h"

enum {
    CHOICES = 5
};

static void add_filter(struct buffer *filters, uint8_t choice, size_t element_size, size_t size)
{
    const struct filter_class *class = filter_table[choice % MAX_BUILTIN_FILTERS];
    int64_t level = choice / MAX_BUILTIN_FILTERS % 2;
    if (class)
        put_step(filters, step_for_writing(class->id, &level), element_size, size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    size_t element_size = size > CHOICES ? 1 + data[2] % 17 : 1;
    if (size < CHOICES + element_size)
        return 0;
    struct bytes chunk = bytes_of(data + CHOICES, (size - CHOICES) / element_size * element_size);
    AUTO_BUFFER struct buffer filters = {0};
    add_filter(&filters, data[0], element_size, chunk.size);
    add_filter(&filters, data[1], element_size, chunk.size);
    struct pipeline pipeline = pipeline_of(buffer_bytes(&filters), element_size);

    AUTO(codec_free) struct codec codec = {0};
    AUTO_BUFFER struct buffer stored = {0};
    AUTO_FREE unsigned char *decoded = xmalloc(chunk.size);
    uint32_t mask = codec_encode(&codec, &pipeline, chunk, &stored);
    assert(codec_decode(&codec, &pipeline, mask, buffer_bytes(&stored), decoded, chunk.size));
    assert(memcmp(decoded, chunk.data, chunk.size) == 0);

    stored.data[data[3] % stored.size] ^= data[4];
    AUTO_FREE unsigned char *damaged = memcpy(xmalloc(stored.size), stored.data, stored.size);
    codec_decode(&codec, &pipeline, mask, bytes_of(damaged, stored.size), decoded, chunk.size);
    codec_decode(&codec, &pipeline, 0, chunk, decoded, chunk.size);
    return 0;
}

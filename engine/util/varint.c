#include "util/varint.h"

#include <string.h>

enum {
    MORE = 0x80,
    DIGIT_BITS = 7,
};

void put_varint(struct buffer *buffer, uint64_t number)
{
    unsigned char digits[10];
    size_t count = 0;
    for (; number >= MORE; number >>= DIGIT_BITS)
        digits[count++] = (unsigned char)(number | MORE);
    digits[count++] = (unsigned char)number;
    buffer_append(buffer, digits, count);
}

void put_delta(struct buffer *buffer, uint64_t number, uint64_t base)
{
    uint64_t difference = number - base;
    put_varint(buffer, difference << 1 ^ -(difference >> 63));
}

void put_blob(struct buffer *buffer, struct bytes bytes)
{
    put_varint(buffer, bytes.size);
    buffer_append(buffer, bytes.data, bytes.size);
}

void put_text(struct buffer *buffer, const char *text)
{
    put_blob(buffer, bytes_of(text, text ? strlen(text) + 1 : 0));
}

void put_prefixed(struct buffer *buffer, struct bytes bytes, struct buffer *last)
{
    size_t shared = 0;
    while (shared < bytes.size && shared < last->size && bytes.data[shared] == last->data[shared])
        shared++;
    put_varint(buffer, shared);
    put_blob(buffer, bytes_of(bytes.data + shared, bytes.size - shared));
    last->size = shared;
    buffer_append(last, bytes.data + shared, bytes.size - shared);
}

bool decoder_require(struct decoder *decoder, bool condition)
{
    if (!condition)
        *decoder = (struct decoder){.is_broken = true};
    return condition;
}

uint64_t take_varint(struct decoder *decoder)
{
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64 && decoder->rest.size; shift += DIGIT_BITS) {
        unsigned char digit = *decoder->rest.data++;
        decoder->rest.size--;
        number |= (uint64_t)(digit & ~MORE) << shift;
        if (!(digit & MORE))
            return number;
    }
    decoder_require(decoder, false);
    return 0;
}

uint64_t take_at_most(struct decoder *decoder, uint64_t most)
{
    uint64_t number = take_varint(decoder);
    return decoder_require(decoder, number <= most) ? number : 0;
}

uint64_t take_delta(struct decoder *decoder, uint64_t base)
{
    uint64_t folded = take_varint(decoder);
    return base + (folded >> 1 ^ -(folded & 1));
}

struct bytes take_blob(struct decoder *decoder)
{
    uint64_t size = take_varint(decoder);
    if (!size || !decoder_require(decoder, size <= decoder->rest.size))
        return (struct bytes){0};
    struct bytes blob = bytes_of(decoder->rest.data, size);
    decoder->rest = bytes_of(blob.data + size, decoder->rest.size - size);
    return blob;
}

const char *take_text(struct decoder *decoder)
{
    struct bytes blob = take_blob(decoder);
    if (!blob.size || !decoder_require(decoder, blob.data[blob.size - 1] == '\0'))
        return NULL;
    return (const char *)blob.data;
}

void take_prefixed(struct decoder *decoder, struct buffer *last)
{
    last->size = take_at_most(decoder, last->size);
    struct bytes rest = take_blob(decoder);
    buffer_append(last, rest.data, rest.size);
}

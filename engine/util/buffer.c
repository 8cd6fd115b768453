#include "util/buffer.h"

#include <assert.h>
#include <string.h>
#include <xxhash.h>

#include "util/arith.h"
#include "util/memory.h"

#define WORD sizeof(uint64_t)

uint64_t bytes_hash(struct bytes bytes)
{
    return XXH3_64bits(bytes.data, bytes.size);
}

bool bytes_equal(struct bytes a, struct bytes b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

unsigned char *buffer_resize(struct buffer *buffer, size_t size)
{
    if (size > buffer->capacity || !buffer->data) {
        buffer->capacity = max_u64(size, buffer->capacity + buffer->capacity / 2 + 248);
        buffer->data = xrealloc(buffer->data, buffer->capacity, 1);
    }
    buffer->size = size;
    return buffer->data;
}

unsigned char *buffer_extend(struct buffer *buffer, size_t extra)
{
    size_t old_size = buffer->size;
    return buffer_resize(buffer, saturating_add(old_size, extra)) + old_size;
}

void buffer_reserve(struct buffer *buffer, size_t extra)
{
    buffer_extend(buffer, extra);
    buffer->size -= extra;
}

void buffer_append(struct buffer *buffer, const void *data, size_t size)
{
    if (size)
        memcpy(buffer_extend(buffer, size), data, size);
}

void buffer_append_text(struct buffer *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text));
}

char *buffer_take_text(struct buffer *buffer)
{
    *buffer_extend(buffer, 1) = '\0';
    char *text = (char *)buffer->data;
    *buffer = (struct buffer){0};
    return text;
}

struct bytes arena_adopt_buffer(struct arena *arena, struct buffer *buffer)
{
    struct bytes bytes = {.data = arena_adopt(arena, buffer->data), .size = buffer->size};
    *buffer = (struct buffer){0};
    return bytes;
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}

char *bytes_to_hex(struct bytes bytes)
{
    char *hex = xcalloc(2 * bytes.size + 1, 1);
    for (size_t i = 0; i < 2 * bytes.size; i++)
        hex[i] = "0123456789abcdef"[bytes.data[i / 2] >> (i % 2 ? 0 : 4) & 0xf];
    return hex;
}

void bytes_from_hex(const char *hex, struct buffer *bytes)
{
    for (; hex[0] && hex[1]; hex += 2)
        *buffer_extend(bytes, 1) = (unsigned char)strtoul((char[]){hex[0], hex[1], '\0'}, NULL, 16);
}

void put_u64(struct buffer *buffer, uint64_t value)
{
    buffer_append(buffer, &value, WORD);
}

void put_struct(struct buffer *buffer, const void *data, size_t size)
{
    static const unsigned char padding[WORD];
    buffer_append(buffer, data, size);
    buffer_append(buffer, padding, round_up(size, WORD) - size);
}

void put_bytes(struct buffer *buffer, struct bytes bytes)
{
    put_u64(buffer, bytes.size);
    put_struct(buffer, bytes.data, bytes.size);
}

void put_string(struct buffer *buffer, const char *text)
{
    put_bytes(buffer, bytes_of(text, text ? strlen(text) + 1 : 0));
}

const void *get_struct(struct bytes *rest, size_t size)
{
    const void *data = rest->data;
    size = round_up(size, WORD);
    assert(size <= rest->size);
    rest->data += size;
    rest->size -= size;
    return data;
}

uint64_t get_u64(struct bytes *rest)
{
    uint64_t value;
    memcpy(&value, get_struct(rest, WORD), WORD);
    return value;
}

struct bytes get_bytes(struct bytes *rest)
{
    size_t size = get_u64(rest);
    return bytes_of(get_struct(rest, size), size);
}

const char *get_string(struct bytes *rest)
{
    struct bytes bytes = get_bytes(rest);
    return bytes.size ? (const char *)bytes.data : NULL;
}

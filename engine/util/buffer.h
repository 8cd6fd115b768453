/*
 * Growable bytes, and the messages that ranks send each other in them. Every field fills whole
 * 8-byte words, so a reader uses arrays and strings where they lie.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A view of bytes that something else owns. */
struct bytes {
    const unsigned char *data;
    size_t size;
};

struct buffer {
    unsigned char *data;
    size_t size, capacity;
};

bool bytes_equal(struct bytes a, struct bytes b);

uint64_t bytes_hash(struct bytes bytes);

static inline struct bytes bytes_of(const void *data, size_t size)
{
    return (struct bytes){.data = data, .size = size};
}

static inline struct bytes buffer_bytes(const struct buffer *buffer)
{
    return bytes_of(buffer->data, buffer->size);
}

/* Both may move the data, and leave new bytes uninitialised. */
unsigned char *buffer_resize(struct buffer *buffer, size_t size) __attribute__((returns_nonnull));
unsigned char *buffer_extend(struct buffer *buffer, size_t extra) __attribute__((returns_nonnull));

/* Saves growing, and so copying, step by step. */
void buffer_reserve(struct buffer *buffer, size_t extra);

void buffer_append(struct buffer *buffer, const void *data, size_t size);
void buffer_append_text(struct buffer *buffer, const char *text);

/* Empties the buffer into a string that the caller frees. */
char *buffer_take_text(struct buffer *buffer);

/* Empties the buffer into bytes that last as long as the arena. */
struct arena;
struct bytes arena_adopt_buffer(struct arena *arena, struct buffer *buffer);

void buffer_free(struct buffer *buffer);
#define AUTO_BUFFER __attribute__((cleanup(buffer_free)))

/* Two digits a byte. The text is the caller's to free. */
char *bytes_to_hex(struct bytes bytes);
void bytes_from_hex(const char *hex, struct buffer *bytes);

void put_u64(struct buffer *buffer, uint64_t value);
void put_struct(struct buffer *buffer, const void *data, size_t size);
void put_bytes(struct buffer *buffer, struct bytes bytes);
void put_string(struct buffer *buffer, const char *text); /* NULL survives the trip */

/* Each consumes from the front of `rest` what the put_ of the same name wrote. */
uint64_t get_u64(struct bytes *rest);
const void *get_struct(struct bytes *rest, size_t size);
struct bytes get_bytes(struct bytes *rest);
const char *get_string(struct bytes *rest);

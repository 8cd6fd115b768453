/*
 * Numbers and texts as our own files store them. A number is LEB128: seven bits a byte, the lowest
 * first, with the top bit set in all bytes but the last.
 */
#pragma once

#include "util/buffer.h"

void put_varint(struct buffer *buffer, uint64_t number);

/* `number - base`, as 0, -1, 1, -2, ... are 0, 1, 2, 3, ... */
void put_delta(struct buffer *buffer, uint64_t number, uint64_t base);

/* The size, and then the bytes. */
void put_blob(struct buffer *buffer, struct bytes bytes);

/* A blob with the text's closing zero, or an empty one for NULL. */
void put_text(struct buffer *buffer, const char *text);

/* How many bytes it shares with the start of `last`, and the rest as a blob. It becomes `last`. */
void put_prefixed(struct buffer *buffer, struct bytes bytes, struct buffer *last);

/* Reads bytes that may be damaged. Once it is broken, it gives zeros, and has nothing left. */
struct decoder {
    struct bytes rest;
    bool is_broken;
};

/* Breaks it unless the condition holds, which it returns. */
bool decoder_require(struct decoder *decoder, bool condition);

/* Whether it has read all, and all was sound. */
static inline bool decoder_is_done(const struct decoder *decoder)
{
    return !decoder->is_broken && !decoder->rest.size;
}

uint64_t take_varint(struct decoder *decoder);
uint64_t take_at_most(struct decoder *decoder, uint64_t most);
uint64_t take_delta(struct decoder *decoder, uint64_t base);
struct bytes take_blob(struct decoder *decoder);
const char *take_text(struct decoder *decoder);
void take_prefixed(struct decoder *decoder, struct buffer *last);

/*
 * Deflate without the search for repeats. The byte planes of counts and measurements have none but
 * by chance, so this is both faster and smaller there, and faster to inflate. It needs ISA-L.
 */
#pragma once

#include "util/buffer.h"

/* About what the bytes come to, without the table of codes. */
size_t huffman_estimate(struct bytes data);

/* Deflate blocks that end on a byte, and are not the last. 0 if they may need more than `room`. */
size_t huffman_encode(struct bytes data, struct buffer *work, unsigned char *to, size_t room);

/* All first bytes of the elements, then all second bytes, and so on; and back. */
#pragma once

#include <stddef.h>

void byte_shuffle(unsigned char *to, const unsigned char *from, size_t count, size_t size);
void byte_unshuffle(unsigned char *to, const unsigned char *from, size_t count, size_t size);

/* HDF5's shuffle filter: all first bytes of the elements, then all second bytes, and so on. */
#pragma once

#include <stddef.h>

void shuffle(unsigned char *planes, const unsigned char *elements, size_t count, size_t size);
void unshuffle(unsigned char *elements, const unsigned char *planes, size_t count, size_t size);

/*
 * A parallel file system locks a file by stripes, so nodes that write to the same one take turns.
 * Chunks end anywhere, and padding would waste space; so each stripe of a round gets one writer,
 * and the others send it their bytes.
 */
#pragma once

#include <sys/types.h>

#include "options/options.h"

/* Creates a new file, which on Lustre is striped as the options ask. Returns as open does. */
int stripes_create(const char *path, mode_t mode, const struct storage_options *storage);

/* The size in the options, or else the one in which the file system likes to be written. */
uint64_t stripes_size(int fd, const struct storage_options *storage);

/* The bytes at the start of a rank's range that lie in a stripe of another. */
struct stripe_head {
    uint64_t size;
    uint32_t writer;
};

/*
 * The ranks' ranges lie end to end: `starts` has that of each, and then the end of the last. A
 * stripe goes to the first rank that has bytes for it.
 */
struct stripe_head stripes_head(uint64_t stripe_size, const uint64_t *starts, uint32_t rank);

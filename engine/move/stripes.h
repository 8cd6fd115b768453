/*
 * A parallel file system locks a file by stripes, so nodes that write to the same one take turns.
 * Chunks end anywhere, and padding would waste space; so each stripe of a round gets one writer,
 * and the others send it their bytes.
 */
#pragma once

#include <sys/types.h>

#include "options/options.h"
#include "util/id_table.h"

/* Creates a new file, which on Lustre is striped as the options ask. Returns as open does. */
int stripes_create(const char *path, mode_t mode, const struct storage_options *storage);

/* The size in the options, or else the one in which the file system likes to be written. */
uint64_t stripes_size(int fd, const struct storage_options *storage);

/* All but `size` starts as zeros. */
struct stripes {
    uint64_t size;
    struct id_table numbers;
    VEC(uint32_t) writers; /* by number */
};
void stripes_free(struct stripes *stripes);

/* Bytes that are cut at stripes: a head and a tail, which may be for others, and the middle. */
struct cut {
    uint64_t offset;
    uint32_t head_size, head_writer;
    uint32_t tail_size, tail_writer;
};

/* A stripe goes to the first rank that has bytes for it. An end that stays with `rank` is empty. */
struct cut stripes_cut(struct stripes *stripes, uint64_t offset, uint32_t size, uint32_t rank);

/*
 * Writes B-trees of version 1, which index a group's names or a dataset's chunks in HDF5's earliest
 * format. See the specification, III.A.1 and III.B to D. Each function appends to a buffer whose
 * first byte is to lie at `address`.
 */
#pragma once

#include "format/chunk_index.h"

enum {
    EARLIEST_ALIGNMENT = 8,

    /* What a node has room for, as HDF5 has it by default. */
    MOST_SYMBOLS = 8,
    MOST_GROUP_CHILDREN = 32,
    MOST_CHUNK_CHILDREN = 64,
};

/* With zeros up to a multiple of the alignment. */
void put_aligned(struct buffer *to, struct bytes bytes);

/* A member of a group. */
struct symbol {
    const char *name;
    haddr_t header;
    haddr_t tree, heap; /* 0 unless it is a group */
};
void put_symbol(struct buffer *to, uint64_t name_offset, const struct symbol *symbol);

/* Sorts the members, and sets the group's tree and heap. */
void put_symbol_table(struct symbol *group, struct symbol *members, size_t count, haddr_t address,
                      struct buffer *to);

struct chunk_grid {
    int rank;
    hsize_t dims[MAX_RANK], chunk[MAX_RANK];
    uint64_t element_size;
};

/* Of the chunk that starts there, in the order of the tree. */
uint64_t chunk_grid_position(const struct chunk_grid *grid, const hsize_t *start);

/* Sorts the entries. Returns the address of the tree, or HADDR_UNDEF if there are none. */
haddr_t put_chunk_btree(const struct chunk_grid *grid, index_entry_list *entries, haddr_t address,
                        struct buffer *to);

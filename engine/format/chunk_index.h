/*
 * Writes the index of a dataset's chunks, of the kind that HDF5 chooses for its shape. See the
 * specification, VII. An index is laid out in sections, each of which follows from the shape and
 * from its own chunks. So any rank can write any section, without hearing of the others.
 */
#pragma once

#include "format/storage.h"
#include "hdf5/box.h"
#include "util/memory.h"

struct chunk_index {
    enum index_kind kind;
    int rank, first_axis;   /* the axis along which positions change slowest */
    hsize_t grid[MAX_RANK]; /* how many chunks lie along each */
    uint64_t positions;
    size_t size_width; /* of a chunk's size; 0 without filters, when an entry is a mere address */

    /* Set by the caller, once known. */
    uint64_t written; /* how many chunks */
    haddr_t address;
};

/* `chunk.address` is HDF5's, which leaves out a user block. */
struct index_entry {
    uint64_t position;
    struct stored_chunk chunk;
};
typedef VEC(struct index_entry) index_entry_list;

/* `unlimited` has a bit for each such axis. The others are as long as they can get. */
struct chunk_index chunk_index_for(int rank, const hsize_t *dims, uint32_t unlimited,
                                   const hsize_t *chunk, uint64_t element_size, bool is_filtered);

/* Of the chunk that starts there, and the reverse, which counts in chunks if `chunk` is NULL. */
uint64_t chunk_index_position(const struct chunk_index *index, const hsize_t *chunk,
                              const hsize_t *start);
void chunk_index_start(const struct chunk_index *index, const hsize_t *chunk, uint64_t position,
                       hsize_t *start);

/* Whether the format can hold this entry. */
bool chunk_index_admits(const struct chunk_index *index, const struct index_entry *entry);

/* Whether a dataset that is stored so has this kind of index, with the parameters that we write. */
bool chunk_index_suits(const struct chunk_index *index, const struct storage *storage);

/* What each kind implements. An only chunk needs no index, and has none of this. */
struct index_class {
    struct bytes parameters; /* as the layout message has them */
    uint64_t (*section_count)(const struct chunk_index *index);
    uint64_t (*section_of)(uint64_t position);

    /* From the index's address. That of the section after the last is the index's size. */
    uint64_t (*section_start)(const struct chunk_index *index, uint64_t section);

    /* Appends a section. `entries` are all those of the section, in order of position. */
    void (*encode)(const struct chunk_index *index, uint64_t section, index_entry_list entries,
                   struct buffer *to);

    /* Appends the entries of an index in a file. False if it is damaged. May be NULL. */
    bool (*list)(const struct chunk_index *index, struct vfd_file *file, index_entry_list *entries);
};
const struct index_class *chunk_index_class(const struct chunk_index *index);

#include "format/chunk_index.h"

#include "format/index_parts.h"

#define MAX_EXTENSIBLE_POSITIONS (UINT64_C(1) << 32)

struct chunk_index chunk_index_for(int rank, const hsize_t *dims, uint32_t unlimited,
                                   const hsize_t *chunk, uint64_t element_size, bool is_filtered)
{
    struct chunk_index index = {.kind = INDEX_SINGLE_CHUNK, .rank = rank};
    for (int axis = 0; axis < rank; axis++) {
        index.grid[axis] = divide_up(dims[axis], chunk[axis]);
        if (dims[axis] != chunk[axis])
            index.kind = INDEX_FIXED_ARRAY;
    }
    index.positions = shape_volume(rank, index.grid);
    if (unlimited & (unlimited - 1)) {
        index.kind = INDEX_BTREE2;
    } else if (unlimited) {
        index.kind = INDEX_EXTENSIBLE_ARRAY;
        index.first_axis = __builtin_ctz(unlimited);
    }
    /* A byte more than a plain chunk needs, since a filter may make it larger. */
    uint64_t chunk_bytes = saturating_multiply(shape_volume(rank, chunk), element_size);
    index.size_width = is_filtered ? min_u64(8, field_size_for(chunk_bytes) + 1) : 0;
    return index;
}

uint64_t chunk_index_position(const struct chunk_index *index, const hsize_t *chunk,
                              const hsize_t *start)
{
    uint64_t position = start[index->first_axis] / chunk[index->first_axis];
    for (int axis = 0; axis < index->rank; axis++) {
        if (axis != index->first_axis)
            position = position * index->grid[axis] + start[axis] / chunk[axis];
    }
    return position;
}

void chunk_index_start(const struct chunk_index *index, const hsize_t *chunk, uint64_t position,
                       hsize_t *start)
{
    for (int axis = index->rank; axis-- > 0;) {
        if (axis == index->first_axis)
            continue;
        start[axis] = position % index->grid[axis] * (chunk ? chunk[axis] : 1);
        position /= index->grid[axis];
    }
    start[index->first_axis] = position * (chunk ? chunk[index->first_axis] : 1);
}

bool chunk_index_admits(const struct chunk_index *index, const struct index_entry *entry)
{
    if (index->kind == INDEX_EXTENSIBLE_ARRAY && index->positions > MAX_EXTENSIBLE_POSITIONS)
        return false;
    return !index->size_width || field_size_for(entry->chunk.size) <= index->size_width;
}

const struct index_class *chunk_index_class(const struct chunk_index *index)
{
    static const struct index_class *const classes[] = {[INDEX_FIXED_ARRAY] = &fixed_array_class,
                                                        [INDEX_EXTENSIBLE_ARRAY] =
                                                            &extensible_array_class,
                                                        [INDEX_BTREE2] = &btree2_class};
    return classes[index->kind];
}

bool chunk_index_suits(const struct chunk_index *index, const struct storage *storage)
{
    if (storage->layout != H5D_CHUNKED || storage->index != index->kind)
        return false;
    if (index->kind == INDEX_SINGLE_CHUNK)
        return (storage->place_size > ADDRESS_BYTES) == (index->size_width > 0);
    return bytes_equal(storage->index_parameters, chunk_index_class(index)->parameters);
}

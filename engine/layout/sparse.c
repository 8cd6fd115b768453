#include "layout/sparse.h"

#include <string.h>

#include "read/rule_match.h"
#include "util/arith.h"

/* Less is read whole in a few milliseconds. */
#define MIN_SPARSE_BYTES (4 * MIB)
#define MIN_CHUNK_BYTES (64 * KIB)
#define MAX_SPARSE_CHUNK_BYTES MIB

enum {
    LEAST_RATIO = 2,           /* of all its bytes to those that were written, and to its file's */
    MAX_CHUNK_COUNT = 1 << 24, /* since the output's index has room for each */
    INDEX_ENTRY_BYTES = 16,
    CHUNK_HEAD_BYTES = 128, /* once compressed */
    FILL_RATIO = 256,       /* by which fill values compress */
    MOST_DENSE_SHARE = 16,  /* one part in so many */
};

bool sparse_is_likely(const struct object_info *info, uint64_t bytes, uint64_t file_size)
{
    return info->fields.chunks_direct && !info->missing_filter && bytes >= MIN_SPARSE_BYTES &&
           bytes / LEAST_RATIO >= file_size;
}

bool sparse_is_worthwhile(const struct object_info *info, uint64_t bytes, size_t element_size,
                          const chunk_starts *starts)
{
    int rank = info->fields.rank;
    return starts->count / (size_t)rank * shape_volume(rank, info->chunk) * element_size <=
           bytes / LEAST_RATIO;
}

bool sparse_describe(const struct layout *layout, const struct object_layout *object,
                     const struct block *block, struct reader *reader, struct buffer *sparse,
                     struct error *error)
{
    const struct object_info *info = &layout->catalog->infos.at[block->head.info];
    uint64_t size =
        saturating_multiply(shape_volume(object->rank, block->count), object->element_size);
    if (layout->is_contiguous || object->action != ACTION_PLACE || object->ops.count ||
        object->has_pointers || info->fields.is_derived ||
        !sparse_is_likely(info, size, layout->set->inputs.at[block->head.input].id.size))
        return true;
    const struct description *description =
        reader_open(reader, block->head.input, entry_source(object->entry), error);
    if (!description)
        return false;
    AUTO_VEC chunk_starts starts = {0};
    AUTO_FREE void *unwritten = xcalloc(1, object->element_size);
    if (description->info.fields.rank != info->fields.rank ||
        !reader_list_sparse(reader, object->type, &starts, unwritten) ||
        !sparse_is_worthwhile(info, size, object->element_size, &starts))
        return true;
    put_bytes(sparse, bytes_of(unwritten, object->element_size));
    put_bytes(sparse, bytes_of(starts.at, starts.count * sizeof *starts.at));
    return true;
}

bool sparse_applies(const struct object_layout *object, struct blocks blocks)
{
    vec_each (block, &blocks) {
        if (block->sparse.size && block_has_data(block))
            return !object->has_holes;
    }
    return false;
}

static chunk_starts listed_chunks(const struct block *block, struct bytes *unwritten)
{
    struct bytes rest = block->sparse;
    *unwritten = get_bytes(&rest);
    struct bytes listed = get_bytes(&rest);
    return (chunk_starts){.at = (hsize_t *)listed.data, .count = listed.size / sizeof(hsize_t)};
}

bool sparse_written_chunks(const struct object_layout *object, const struct block *block,
                           chunk_starts *starts)
{
    if (!object->is_sparse || !block->sparse.size)
        return false;
    struct bytes unwritten;
    *starts = listed_chunks(block, &unwritten);
    return bytes_equal(unwritten, object->sparse_fill);
}

void sparse_shape_chunk(const struct object_layout *object, uint64_t least_bytes, hsize_t *chunk)
{
    int skip = object->rule_kind == RULE_STACK;
    for (int axis = 0; axis < object->rank; axis++)
        chunk[axis] =
            axis < skip ? 1 : min_u64(object->info->chunk[axis - skip], object->dims[axis]);
    for (bool grows = true; grows;) {
        grows = false;
        for (int axis = object->rank; axis-- > skip;) {
            if (chunk[axis] < object->dims[axis] &&
                shape_volume(object->rank, chunk) * object->element_size < least_bytes) {
                chunk[axis] = min_u64(2 * chunk[axis], object->dims[axis]);
                grows = true;
            }
        }
    }
}

/* How many chunks of this shape the sparse blocks' written ones start in. */
static uint64_t count_written(const struct layout *layout, const struct object_layout *object,
                              struct blocks blocks, const hsize_t *chunk)
{
    AUTO(id_table_free) struct id_table cells = {0};
    vec_each (block, &blocks) {
        if (!block->sparse.size || !block_has_data(block))
            continue;
        int rank = layout->catalog->infos.at[block->head.info].fields.rank;
        struct bytes unused;
        chunk_starts starts = listed_chunks(block, &unused);
        for (size_t at = 0; at < starts.count; at += (size_t)rank) {
            uint64_t cell = 0;
            for (int axis = 0, own = rank - object->rank; axis < object->rank; axis++, own++) {
                hsize_t start = own < 0 ? 0 : starts.at[at + (size_t)own];
                hsize_t place = block->origin[axis] + start - min_u64(start, block->source[axis]);
                cell = cell * divide_up(object->dims[axis], chunk[axis]) + place / chunk[axis];
            }
            id_table_add(&cells, &cell, sizeof cell);
        }
    }
    return cells.keys.count;
}

/* What the index and the written chunks would take, if those held nothing but fill values. */
static uint64_t overhead_bytes(const struct layout *layout, const struct object_layout *object,
                               struct blocks blocks, uint64_t least_bytes)
{
    hsize_t chunk[MAX_RANK];
    sparse_shape_chunk(object, least_bytes, chunk);
    uint64_t cells = 1;
    for (int axis = 0; axis < object->rank; axis++)
        cells *= divide_up(object->dims[axis], chunk[axis]);
    enum codec_name codec = layout->storage->codec.name;
    bool is_raw = codec == CODEC_NONE || (codec == CODEC_KEEP && !object->info->filters.size);
    uint64_t chunk_bytes = shape_volume(object->rank, chunk) * object->element_size;
    return cells * INDEX_ENTRY_BYTES +
           count_written(layout, object, blocks, chunk) *
               (is_raw ? chunk_bytes : CHUNK_HEAD_BYTES + chunk_bytes / FILL_RATIO);
}

uint64_t sparse_chunk_bytes(const struct layout *layout, const struct object_layout *object,
                            struct blocks blocks)
{
    if (!object->is_sparse || !object->info->chunk)
        return 0;
    uint64_t dense_elements = 0;
    vec_each (block, &blocks) {
        if (block_has_data(block) &&
            !(block->sparse.size &&
              bytes_equal(layout->catalog->infos.at[block->head.info].fill, object->info->fill)))
            dense_elements += shape_volume(object->rank, block->count);
    }
    if (dense_elements > shape_volume(object->rank, object->dims) / MOST_DENSE_SHARE)
        return 0;
    uint64_t best = max_u64(MIN_CHUNK_BYTES, object_bytes(object) / MAX_CHUNK_COUNT);
    uint64_t least_overhead = overhead_bytes(layout, object, blocks, best);
    for (uint64_t bytes = 2 * best; bytes <= MAX_SPARSE_CHUNK_BYTES; bytes *= 2) {
        uint64_t overhead = overhead_bytes(layout, object, blocks, bytes);
        if (overhead < least_overhead) {
            least_overhead = overhead;
            best = bytes;
        }
    }
    return best;
}

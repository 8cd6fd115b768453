#include "layout/sparse.h"

#include <string.h>

#include "read/rule_match.h"
#include "util/arith.h"

/* Less is read whole in a few milliseconds. */
#define MIN_SPARSE_BYTES (4 * MIB)
#define MIN_CHUNK_BYTES (64 * KIB)

enum {
    LEAST_RATIO = 2,          /* of all its bytes to those that were written, and to its file's */
    MAX_CHUNK_COUNT = 1 << 24 /* since the output's index has room for each */
};

bool sparse_describe(const struct layout *layout, const struct object_layout *object,
                     const struct block *block, struct reader *reader, struct buffer *sparse,
                     struct error *error)
{
    const struct object_info *info = &layout->catalog->infos.at[block->head.info];
    uint64_t size =
        saturating_multiply(shape_volume(object->rank, block->count), object->element_size);
    if (layout->reads_unwritten || layout->is_contiguous || object->action != ACTION_PLACE ||
        object->ops.count || object->has_pointers || !info->fields.chunks_direct ||
        info->fields.is_derived || info->missing_filter || size < MIN_SPARSE_BYTES ||
        size / LEAST_RATIO < layout->set->inputs.at[block->head.input].id.size)
        return true;
    const struct description *description =
        reader_open(reader, block->head.input, entry_source(object->entry), error);
    if (!description)
        return false;
    AUTO_VEC chunk_starts starts = {0};
    AUTO_FREE void *unwritten = xcalloc(1, object->element_size);
    size_t rank = (size_t)info->fields.rank;
    if (description->info.fields.rank != info->fields.rank ||
        !reader_list_sparse(reader, object->type, &starts, unwritten) ||
        starts.count / rank * shape_volume((int)rank, info->chunk) * object->element_size >
            size / LEAST_RATIO)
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

bool sparse_written_chunks(const struct object_layout *object, const struct block *block,
                           chunk_starts *starts)
{
    struct bytes rest = block->sparse;
    if (!object->is_sparse || !rest.size || !bytes_equal(get_bytes(&rest), object->sparse_fill))
        return false;
    struct bytes listed = get_bytes(&rest);
    *starts = (chunk_starts){.at = (hsize_t *)listed.data, .count = listed.size / sizeof(hsize_t)};
    return true;
}

void sparse_choose_chunk(struct object_layout *object, const hsize_t *own)
{
    hsize_t *chunk = object->chunk;
    int skip = object->rule_kind == RULE_STACK;
    for (int axis = 0; axis < object->rank; axis++)
        chunk[axis] = axis < skip ? 1 : min_u64(own[axis - skip], object->dims[axis]);
    uint64_t least = max_u64(MIN_CHUNK_BYTES, object_bytes(object) / MAX_CHUNK_COUNT);
    for (bool grows = true; grows;) {
        grows = false;
        for (int axis = object->rank; axis-- > 0;) {
            if (chunk[axis] < object->dims[axis] &&
                shape_volume(object->rank, chunk) * object->element_size < least) {
                chunk[axis] = min_u64(2 * chunk[axis], object->dims[axis]);
                grows = true;
            }
        }
    }
}

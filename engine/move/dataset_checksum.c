#include "move/dataset_checksum.h"

#include <assert.h>

#include "hdf5/checksum.h"
#include "util/arith.h"

static bool holds_regions(const struct object_layout *object)
{
    if (!object->has_pointers || (object->element && !object->element->has_references))
        return false;
    AUTO_H5 hid_t type = type_decode(object->type);
    return type_contains(type, H5T_STD_REF_DSETREG);
}

enum checksum_site checksum_site_of(const struct object_layout *object)
{
    if (object->is_undecodable)
        return SUM_AS_STORED;
    if (object->rows_move)
        return SUM_AS_SENT;
    if (object->has_holes)
        return object->has_pointers ? SUM_NOWHERE : SUM_AS_ASSEMBLED;
    return object->action != ACTION_PLACE || holds_regions(object) ? SUM_AS_WRITTEN : SUM_AS_READ;
}

uint64_t dataset_checksum_of_box(const struct object_layout *object, const struct box *box,
                                 struct bytes values)
{
    if (object->is_sparse)
        return checksum_sparse(object->dims, box, values.data, object->sparse_fill);
    if (!object->has_pointers)
        return checksum_fixed(object->dims, box, values.data, object->element_size);
    return object->element ? checksum_variable(object->dims, box, object->element, values)
                           : checksum_values(object->dims, box, object->type, values);
}

void dataset_checksum_add_box(struct dataset_checksum *checksums, enum checksum_site site,
                              const struct object_layout *object, const struct box *box,
                              struct bytes values)
{
    if (checksum_site_of(object) == site)
        dataset_checksum_add_sum(checksums, site, object,
                                 dataset_checksum_of_box(object, box, values));
}

void dataset_checksum_add_sum(struct dataset_checksum *checksums, enum checksum_site site,
                              const struct object_layout *object, uint64_t sum)
{
    assert(checksum_site_of(object) == site);
    (void)site;
    __atomic_fetch_add(&checksums[object->id].sum, sum, __ATOMIC_RELAXED);
}

int block_sums_compare(const void *left, const void *right)
{
    const struct block_sum *a = left, *b = right;
    const uint64_t keys[][2] = {
        {a->object, b->object}, {a->input, b->input}, {a->is_of_chunks, b->is_of_chunks}};
    return compare_in_turn(keys, COUNT_OF(keys));
}

void block_sums_add(block_sum_list *sums, struct block_sum sum)
{
    struct block_sum *last = sums && sums->count ? vec_last(sums) : NULL;
    if (last && block_sums_compare(last, &sum) == 0) {
        last->elements += sum.elements;
        last->sum += sum.sum;
    } else if (sums) {
        vec_append(sums, sum);
    }
}

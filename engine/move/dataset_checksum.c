#include "move/dataset_checksum.h"

#include <assert.h>

#include "hdf5/checksum.h"

static bool holds_regions(const struct object_layout *object)
{
    if (!object->has_pointers)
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

void dataset_checksum_add_box(struct dataset_checksum *checksums, enum checksum_site site,
                              const struct object_layout *object, const struct box *box,
                              struct bytes values)
{
    if (checksum_site_of(object) != site)
        return;
    AUTO_H5 hid_t type = object->has_pointers ? type_decode(object->type) : H5I_INVALID_HID;
    uint64_t sum = object->has_pointers
                       ? checksum_variable(object->dims, box, type, values)
                       : checksum_fixed(object->dims, box, values.data, object->element_size);
    dataset_checksum_add_sum(checksums, site, object, sum);
}

void dataset_checksum_add_sum(struct dataset_checksum *checksums, enum checksum_site site,
                              const struct object_layout *object, uint64_t sum)
{
    assert(checksum_site_of(object) == site);
    (void)site;
    __atomic_fetch_add(&checksums[object->id].sum, sum, __ATOMIC_RELAXED);
}

#include "layout/netcdf_ids.h"

#include <math.h>

#include "read/netcdf4_model.h"
#include "util/text.h"

struct numbering {
    struct layout *layout;
    int32_t *ids;     /* by object; -1 for what is no dimension */
    bool is_disputed; /* some number means one thing in one input, and another in another */
};

static bool is_merged(const struct object_layout *object, const char *attribute)
{
    return object->action == ACTION_VALUE && text_equal(object->entry->attribute, attribute) &&
           !object->info->fields.is_moved;
}

static bool numbers_dimension(const struct layout *layout, const struct object_layout *object)
{
    long double id = is_merged(object, NETCDF_DIMENSION_ID) ? info_number_at(object->info, -1) : -1;
    return id >= 0 && id < INT32_MAX / 2 &&
           layout->objects[object->entry->parent].info->fields.is_scale;
}

static void set_ids(struct layout *layout, struct object_layout *attribute, int rank, size_t count,
                    const int32_t *ids)
{
    layout_set_type(layout, attribute, H5T_NATIVE_INT32);
    attribute->rank = rank;
    attribute->dims = arena_copy(&layout->arena, &(hsize_t){count}, sizeof(hsize_t));
    attribute->value =
        bytes_of(arena_copy(&layout->arena, ids, count * sizeof *ids), count * sizeof *ids);
}

/* A dimension keeps the number that it has in its first input, unless an earlier one has that. */
static void number_dimensions(struct numbering *numbering)
{
    struct layout *layout = numbering->layout;
    int32_t next = 0;
    for_each_object (object, layout) {
        numbering->ids[object->id] = -1;
        if (numbers_dimension(layout, object))
            next = (int32_t)fmaxl(next, info_number_at(object->info, -1) + 1);
    }
    AUTO(id_table_free) struct id_table taken = {0};
    for_each_object (object, layout) {
        if (!numbers_dimension(layout, object))
            continue;
        int32_t id = (int32_t)info_number_at(object->info, -1);
        bool is_taken = id_table_find(&taken, &id, sizeof id) != NOT_FOUND;
        numbering->is_disputed |= is_taken || entry_values_differ(layout->catalog, object->entry);
        id = is_taken ? next++ : id;
        id_table_add(&taken, &id, sizeof id);
        numbering->ids[object->entry->parent] = id;
        if (is_taken)
            set_ids(layout, object, 0, 1, &id);
    }
}

/* False if an axis has no scale that tells. */
static bool renumber_variable(const struct numbering *numbering, struct object_layout *attribute)
{
    struct layout *layout = numbering->layout;
    const struct object_layout *variable = &layout->objects[attribute->entry->parent];
    const struct object_info *info = variable->info;
    int32_t ids[MAX_RANK];
    for (int axis = 0; axis < info->fields.rank; axis++) {
        const char *path = info_scale(info, axis);
        const struct object_layout *scale = path ? layout_find(layout, path) : NULL;
        scale = axis == 0 && info->fields.is_scale ? variable : scale;
        if (!scale || numbering->ids[scale->id] < 0)
            return false;
        ids[axis] = numbering->ids[scale->id];
    }
    if (info->fields.rank > 0)
        set_ids(layout, attribute, 1, (size_t)info->fields.rank, ids);
    return true;
}

void netcdf_ids_renumber(struct layout *layout)
{
    AUTO_FREE int32_t *ids = xcalloc(layout->object_count, sizeof *ids);
    struct numbering numbering = {.layout = layout, .ids = ids};
    number_dimensions(&numbering);
    for_each_object (object, layout) {
        if (!numbering.is_disputed || !is_merged(object, NETCDF_DIMENSION_IDS) ||
            renumber_variable(&numbering, object) || object->entry->variants->first_input == 0)
            continue;
        AUTO_FREE char *text =
            text_format("%s: %s knows its dimensions by numbers that the other inputs use for "
                        "others; give this file first",
                        object_first_input(layout, object), object->entry->path);
        notices_fault(layout->notices, object->entry->path, text);
    }
}

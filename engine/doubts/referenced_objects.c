/*
 * Finds a group whose datasets are the items of an array of references, as the cells of MATLAB's
 * #refs# are. Their names mean nothing, so namesakes in two inputs are different things.
 */
#include <string.h>

#include "comm/comm.h"
#include "doubts/inquiry.h"
#include "hdf5/packed_values.h"
#include "util/arith.h"
#include "util/paths.h"
#include "util/text.h"

enum {
    MAX_REFERENCES = 4096 /* that are read of one array */
};

struct marker {
    const struct layout *layout;
    const struct object_layout *holder;
    const struct object_layout **referrers; /* by object */
};

static bool mark(void *context, H5R_type_t kind, struct bytes name, void *reference,
                 struct error *error)
{
    (void)reference, (void)error;
    const struct marker *marker = context;
    if (kind != H5R_OBJECT || !name.size)
        return true;
    AUTO_BUFFER struct buffer aligned = {0};
    buffer_append(&aligned, name.data, name.size);
    struct bytes rest = buffer_bytes(&aligned);
    const struct object_layout *object = layout_find_kept(marker->layout, get_string(&rest));
    if (object && object->entry->parent != marker->holder->entry->parent)
        marker->referrers[object->id] = marker->holder;
    return true;
}

static bool read_references(struct inquiry *inquiry, const struct input_entry *own,
                            struct marker *marker, bool *is_cut_short, struct error *error)
{
    const struct object_layout *holder = marker->holder;
    const struct description *dataset =
        reader_open(inquiry->reader, own->input, holder->entry->path, error);
    if (!dataset)
        return false;
    struct box box;
    box_set(&box, holder->rank, NULL, dataset->dims);
    *is_cut_short |= box_volume(&box) > MAX_REFERENCES;
    shape_limit(box.rank, box.count, MAX_REFERENCES);
    AUTO_BUFFER struct buffer packed = {0};
    if (!reader_read_packed(inquiry->reader, &box, holder->type, &packed, error))
        return false;
    AUTO_H5 hid_t type = type_decode(holder->type);
    AUTO_FREE void *values = xcalloc(box_volume(&box), holder->element_size);
    AUTO(arena_free) struct arena memory = {0};
    return packed_decode(type, box_volume(&box), buffer_bytes(&packed),
                         &(struct references){.resolve = mark, .file = marker}, values, &memory,
                         error);
}

/* What one input shows of a group. */
struct group_count {
    uint64_t members, referenced;
    const struct object_layout *shared; /* one that is referenced, and that other inputs have too */
};

/* A group that is not hidden by its name must hold nothing but such items. */
static void judge(struct inquiry *inquiry, uint32_t input,
                  const struct object_layout *const *referrers, bool is_cut_short)
{
    const struct layout *layout = inquiry->layout;
    AUTO_FREE struct group_count *groups = xcalloc(layout->object_count, sizeof *groups);
    vec_each (own, inquiry->input_entries) {
        const struct object_layout *object = &layout->objects[own->entry];
        if (own->input != input || object->entry->attribute || object->entry->parent == NOT_FOUND)
            continue;
        struct group_count *group = &groups[object->entry->parent];
        group->members++;
        group->referenced += referrers[object->id] != NULL;
        if (referrers[object->id] && !object->planned->rule && entry_inputs(object->entry) > 1)
            group->shared = object;
    }
    for_each_object (object, layout) {
        const struct group_count *group = &groups[object->id];
        bool is_hidden = strchr("#._", *path_name(object->entry->path)) != NULL;
        if (!group->shared || object->entry->parent == NOT_FOUND ||
            !(is_hidden || group->referenced == group->members ||
              (is_cut_short && group->referenced > MAX_REFERENCES / 2)))
            continue;
        AUTO_FREE char *evidence =
            text_format("holds what %s refers to, and the inputs' namesakes in it, such as %s, are "
                        "merged into one",
                        referrers[group->shared->id]->entry->path, group->shared->entry->path);
        inquiry_add(inquiry, (struct doubt){.object = object,
                                            .evidence = evidence,
                                            .condition = "if each input's are its own",
                                            .rule = "=apart"});
    }
}

bool doubt_referenced_objects(struct inquiry *inquiry, struct error *error)
{
    const struct layout *layout = inquiry->layout;
    AUTO_FREE const struct object_layout **referrers =
        xcalloc(layout->object_count, sizeof(struct object_layout *));
    uint32_t input = NOT_FOUND;
    bool ok = true, is_cut_short = false;
    vec_each (own, inquiry->input_entries) {
        const struct object_layout *object = &layout->objects[own->entry];
        /* The first two inputs speak for all, and this rank's first with references for those. */
        if (!ok || own->input > 1 || (input != NOT_FOUND && own->input != input) || !own->rows ||
            !object_is_column(object) || object->mismatch || !object_bytes(object) ||
            !object_has_references(object))
            continue;
        struct marker marker = {.layout = layout, .holder = object, .referrers = referrers};
        input = own->input;
        ok = read_references(inquiry, own, &marker, &is_cut_short, error) ||
             inquiry_met_damage(error);
    }
    if (ok && input != NOT_FOUND)
        judge(inquiry, input, referrers, is_cut_short);
    return comm_all_ok(ok, error);
}

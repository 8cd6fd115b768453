#include "move/plain_objects.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "format/global_heap.h"
#include "format/group_writer.h"
#include "hdf5/library.h"
#include "layout/task.h"
#include "move/create_objects.h"
#include "move/object_builder.h"
#include "move/prototypes.h"
#include "util/fs.h"
#include "util/paths.h"
#include "util/text.h"

#define FLUSH_BYTES (4 * MIB)

enum {
    MAX_ATTRIBUTES = 64, /* of one object, since a reader searches them in turn */
};

struct plain_object {
    uint32_t prototype;
    uint32_t first_child, next_sibling; /* attributes among them; 0, the root's id, for none */
    struct stored_chunk chunks;         /* as put_chunked_layout takes it */
    unsigned char *stored;              /* the value of an attribute or a scalar */
    haddr_t address;
};

struct plain_objects {
    struct prototypes prototypes;
    struct plain_object *all; /* by id */
    struct arena memory;

    struct header_writer header;
    struct buffer unwritten; /* it is to lie at the end of the file */
};

static bool is_plain(const struct object_layout *object)
{
    const struct object_info *info = object->info;
    const struct entry *entry = object->entry;
    size_t name = strlen(entry->attribute ? entry->attribute : path_name(entry->path));
    if (info->comment || info->type_path || info->scales.size || info->fields.is_scale ||
        name + (info->link_target ? strlen(info->link_target) : 0) > MAX_LINK_TEXT_BYTES)
        return false;
    if (info->fields.kind == KIND_GROUP || info->fields.kind == KIND_SOFT_LINK)
        return true;
    if (object_is_array(object))
        return route_of(object) != ROUTE_SERIAL;
    if (object->action != ACTION_VALUE || object_has_references(object))
        return false;
    /* A pointer takes twice its size in a file. */
    if (entry->attribute)
        return 2 * object_bytes(object) + object->type.size < MAX_MESSAGE_BYTES / 2;
    return !object->has_pointers || !object_description(object).fill.size;
}

bool plain_objects_suffice(const struct layout *layout)
{
    AUTO_FREE uint32_t *attributes = xcalloc(layout->object_count, sizeof *attributes);
    for_each_object (object, layout) {
        const struct entry *entry = object->entry;
        if (object->action == ACTION_DROP)
            continue;
        if (!is_plain(object) || (entry->attribute && ++attributes[entry->parent] > MAX_ATTRIBUTES))
            return false;
        const struct object_layout *parent = object->id ? &layout->objects[entry->parent] : NULL;
        enum object_kind holder = parent ? parent->info->fields.kind : KIND_GROUP;
        if (parent && (parent->action == ACTION_DROP || parent->id > object->id ||
                       (holder != KIND_GROUP && (holder != KIND_DATASET || !entry->attribute))))
            return false;
    }
    return !layout->plan->stack_dimension;
}

static bool make_prototypes(struct output *output, struct error *error)
{
    AUTO(object_builder_free) struct object_builder builder = {.file = output->file};
    for_each_object (object, output->layout) {
        if (object->action < ACTION_VALUE)
            continue;
        struct object_info info = object_description(object);
        info.fill = object->entry->attribute ? (struct bytes){0} : info.fill;
        uint32_t kind =
            prototypes_add(&output->plain->prototypes, &builder, &info, object_build_flags(object));
        if (kind == NOT_FOUND)
            return output_refused(output, object, error);
        output->plain->all[object->id].prototype = kind;
    }
    return true;
}

bool plain_objects_prepare(struct output *output, struct error *error)
{
    output->plain = xcalloc(1, sizeof *output->plain);
    output->plain->all = xcalloc(output->layout->object_count, sizeof *output->plain->all);
    if (!output_close_hdf5(output, make_prototypes(output, error), error))
        return false;
    uint64_t base = output_base(output);
    if (!prototypes_read(&output->plain->prototypes, output->path, base) ||
        ftruncate(output->fd, (off_t)base) != 0)
        return output_cannot_write(output, errno, error);
    output->end = base + SUPERBLOCK_BYTES;
    return true;
}

void plain_objects_free(struct output *output)
{
    struct plain_objects *plain = output->plain;
    if (!plain)
        return;
    prototypes_free(&plain->prototypes);
    free(plain->all);
    arena_free(&plain->memory);
    buffer_free(&plain->header.messages);
    buffer_free(&plain->unwritten);
    free(plain);
}

static haddr_t next_address(const struct output *output)
{
    return output->end + output->plain->unwritten.size - output_base(output);
}

static const struct prototype *prototype_of(const struct output *output,
                                            const struct object_layout *object)
{
    return &output->plain->prototypes.all.at[output->plain->all[object->id].prototype];
}

static uint64_t stored_bytes(const struct output *output, const struct object_layout *object)
{
    return shape_volume(object->rank, object->dims) *
           prototype_of(output, object)->element->stored_size;
}

/* Of all attributes and scalars, which share their heaps. The first pass only measures those. */
static void store_values(struct output *output)
{
    struct plain_objects *plain = output->plain;
    struct heap_writer heaps = {0};
    for (int is_measured = 0; is_measured <= 1; is_measured++) {
        for_each_object (object, output->layout) {
            struct bytes packed = object->value;
            if (object->action != ACTION_VALUE)
                continue;
            if (is_measured)
                plain->all[object->id].stored =
                    arena_adopt(&plain->memory, xmalloc(stored_bytes(output, object)));
            heap_write(&heaps, prototype_of(output, object)->element,
                       shape_volume(object->rank, object->dims), &packed,
                       plain->all[object->id].stored);
        }
        uint64_t size = heap_writer_finish(&heaps);
        heaps = (struct heap_writer){.address = next_address(output)};
        heaps.bytes = is_measured ? NULL : buffer_extend(&plain->unwritten, size);
    }
}

static void add_message(struct header_writer *header, enum message_type type, struct bytes body)
{
    if (body.size)
        buffer_append(header_start_message(header, type), body.data, body.size);
}

/* Returns the address of its values. */
static haddr_t put_values(struct output *output, const struct object_layout *object)
{
    uint64_t size = stored_bytes(output, object);
    if (size == 0)
        return HADDR_UNDEF;
    if (object_is_array(object))
        return output->array_offsets[object->id] - output_base(output);
    buffer_append(&output->plain->unwritten, output->plain->all[object->id].stored, size);
    struct box all;
    box_set(&all, object->rank, NULL, object->dims);
    if (object->rank > 0) /* stacked scalars are an array to whoever verifies them */
        dataset_checksum_add_box(output->checksums, SUM_AS_WRITTEN, object, &all, object->value);
    return next_address(output) - size;
}

static void add_dataset(struct output *output, const struct object_layout *object)
{
    const struct prototype *prototype = prototype_of(output, object);
    struct header_writer *header = &output->plain->header;
    put_dataspace(header_start_message(header, MESSAGE_DATASPACE), object->rank, object->dims,
                  object->chunk ? object->unlimited : 0);
    add_message(header, MESSAGE_DATATYPE, prototype->type);
    add_message(header, MESSAGE_FILL_VALUE, prototype->fill);
    add_message(header, MESSAGE_FILTERS, prototype->filters);
    struct buffer *layout = header_start_message(header, MESSAGE_LAYOUT);
    if (!object->chunk) {
        put_contiguous_layout(layout, put_values(output, object), stored_bytes(output, object));
        return;
    }
    struct chunk_index index = object_chunk_index(object);
    put_chunked_layout(layout, &index, object->chunk, object_stored_size(object),
                       &output->plain->all[object->id].chunks);
}

#define for_each_child(child, output, object)                                                      \
    for (const struct object_layout *child =                                                       \
             (output)->layout->objects + (output)->plain->all[(object)->id].first_child;           \
         child->id;                                                                                \
         child = (output)->layout->objects + (output)->plain->all[child->id].next_sibling)

static void add_links(struct output *output, const struct object_layout *group)
{
    struct plain_objects *plain = output->plain;
    AUTO_VEC VEC(struct new_link) links = {0};
    for_each_child(child, output, group)
    {
        if (!child->entry->attribute)
            vec_append(&links, (struct new_link){.name = path_name(child->entry->path),
                                                 .is_utf8 = child->info->fields.name_is_utf8,
                                                 .target = child->info->link_target,
                                                 .address = plain->all[child->id].address});
    }
    group_writer_add(&plain->header, group->info->fields.link_order, links.at, links.count,
                     output->end - output_base(output), &plain->unwritten);
}

static void add_attributes(struct output *output, const struct object_layout *owner)
{
    AUTO_BUFFER struct buffer space = {0};
    for_each_child(child, output, owner)
    {
        if (!child->entry->attribute)
            continue;
        space.size = 0;
        put_dataspace(&space, child->rank, child->dims, 0);
        header_add_attribute(
            &output->plain->header, child->entry->attribute, child->info->fields.name_is_utf8,
            prototype_of(output, child)->type, buffer_bytes(&space),
            bytes_of(output->plain->all[child->id].stored, stored_bytes(output, child)));
    }
}

static bool flush(struct output *output)
{
    struct buffer *unwritten = &output->plain->unwritten;
    bool ok = write_at(output->fd, unwritten->data, unwritten->size,
                       output_reserve(output, unwritten->size));
    unwritten->size = 0;
    return ok;
}

static bool put_object(struct output *output, const struct object_layout *object,
                       enum object_kind kind)
{
    struct plain_objects *plain = output->plain;
    if (object->action == ACTION_DROP || object->info->fields.kind != kind)
        return true;
    plain->header.attribute_order = object->info->fields.attribute_order;
    if (kind == KIND_GROUP)
        add_links(output, object);
    else
        add_dataset(output, object);
    add_attributes(output, object);
    plain->all[object->id].address = next_address(output);
    header_finish(&plain->header, &plain->unwritten);
    return plain->unwritten.size < FLUSH_BYTES || flush(output);
}

static void link_up(struct output *output, const struct index_writer *indexes)
{
    struct plain_object *all = output->plain->all;
    for (uint32_t id = (uint32_t)output->layout->object_count; --id > 0;) {
        const struct object_layout *object = &output->layout->objects[id];
        if (object->action == ACTION_DROP)
            continue;
        all[id].chunks.address = HADDR_UNDEF;
        all[id].next_sibling = all[object->entry->parent].first_child;
        all[object->entry->parent].first_child = id;
    }
    vec_each (root, &indexes->roots)
        all[root->object].chunks = root->entry.chunk;
}

/* A group holds the addresses of its members, so those come first. */
bool plain_objects_write(struct output *output, const struct index_writer *indexes,
                         struct error *error)
{
    const struct layout *layout = output->layout;
    link_up(output, indexes);
    store_values(output);
    bool ok = true;
    for (size_t id = 0; ok && id < layout->object_count; id++)
        ok = put_object(output, &layout->objects[id], KIND_DATASET);
    for (size_t id = layout->object_count; ok && id-- > 0;)
        ok = put_object(output, &layout->objects[id], KIND_GROUP);
    if (!ok || !flush(output))
        return output_cannot_write(output, errno, error);

    AUTO_BUFFER struct buffer superblock = {0};
    put_superblock(&superblock, output_base(output), output->end, output->plain->all[0].address);
    return write_at(output->fd, superblock.data, superblock.size, output_base(output)) ||
           output_cannot_write(output, errno, error);
}

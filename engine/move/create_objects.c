#include "move/create_objects.h"

#include "move/dimension_scales.h"
#include "move/reference_write.h"

struct builder {
    struct output *output;
    const struct layout *layout;
    struct object_builder objects;
};

static struct bytes find_named_type(const void *layout, const char *path)
{
    const struct object_layout *object = layout_find_kept(layout, path);
    return object ? object->type : (struct bytes){0};
}

struct object_info object_description(const struct object_layout *object)
{
    struct object_info info = *object->info;
    if (object->action != ACTION_VALUE || !bytes_equal(object->type, info.type))
        info.fill = object->fill;
    info.fields.rank = object->rank;
    info.fields.unlimited = object->unlimited;
    info.fields.is_compact = false;
    info.type = object->type;
    info.dims = object->dims;
    info.max_dims = (struct bytes){0};
    info.chunk = object->chunk;
    info.filters = object->filters;
    return info;
}

unsigned object_build_flags(const struct object_layout *object)
{
    return (object_is_array(object) && !object->has_pointers ? BUILD_ALLOCATED : 0) |
           (object->is_undecodable ? BUILD_OPTIONAL_FILTERS : 0);
}

static bool create_object(struct builder *builder, const struct object_layout *object)
{
    const struct object_info info = object_description(object);
    const char *path = object->entry->path;
    if (!object_builder_create(&builder->objects, path, &info, object_build_flags(object)))
        return false;
    if (object->chunk)
        builder->output->headers[object->id] = object_builder_address(&builder->objects, path);
    return true;
}

static bool write_value(struct builder *builder, const struct object_layout *object,
                        struct error *error)
{
    struct output *output = builder->output;
    uint64_t count = shape_volume(object->rank, object->dims);
    AUTO_H5 hid_t type = type_decode(object->type);
    AUTO_FREE void *values = xcalloc(count, object->element_size);
    struct references references = references_into(
        &(struct reference_writer){.file = output->file, .layout = builder->layout});
    AUTO(arena_free) struct arena memory = {0};
    if (!packed_decode(type, count, object->value, &references, values, &memory, error))
        return fail(error, "%s: %s: %s", object_first_input(builder->layout, object),
                    object->entry->label, error->text);
    const struct object_info info = object_description(object);
    if (!object_builder_write(&builder->objects, object->entry->path, object->entry->attribute,
                              &info, values))
        return output_refused(output, object, error);

    /* Stacked scalars are an array to whoever verifies them. */
    struct box all;
    box_set(&all, object->rank, NULL, object->dims);
    return object->entry->attribute || object->rank <= 0 ||
           output_sum_written(output, object, &all, values, error);
}

/* References and scales can point anywhere, so they wait until all objects exist. */
static bool build(struct builder *builder, struct error *error)
{
    struct output *output = builder->output;
    for_each_object (object, builder->layout) {
        if (object->action != ACTION_DROP && !create_object(builder, object))
            return output_refused(output, object, error);
    }
    for_each_object (object, builder->layout) {
        if (object->action == ACTION_VALUE && !write_value(builder, object, error))
            return false;
    }
    return dimension_scales_attach(output, &builder->objects, error);
}

bool create_objects(struct output *output, struct error *error)
{
    struct builder builder = {.output = output,
                              .layout = output->layout,
                              .objects = {.file = output->file,
                                          .find_named_type = find_named_type,
                                          .context = output->layout}};
    output->headers = xcalloc(output->layout->object_count, sizeof *output->headers);
    bool ok = build(&builder, error);
    object_builder_free(&builder.objects);
    return output_check(output, ok, error);
}

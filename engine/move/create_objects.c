#include "move/create_objects.h"

#include <hdf5_hl.h>

#include "comm/comm.h"
#include "hdf5/checksum.h"
#include "hdf5/library.h"
#include "read/reference_read.h"

struct builder {
    struct output *output;
    const struct plan *plan;
    hid_t *named_types;    /* by target, once committed */
    hid_t link_options[2]; /* for ASCII and for UTF-8 names */

    /* Making properties takes as long as making a dataset, and neighbours mostly want the same. */
    struct buffer creation_key;
    hid_t creation;

    struct source self; /* the output, for reading references back */
};

/* A type may be used before its name comes up. */
static hid_t named_type(struct builder *builder, const struct target *target)
{
    hid_t *type = &builder->named_types[target_id(builder->plan, target)];
    if (!*type) {
        AUTO_H5 hid_t creation = H5Pcreate(H5P_DATATYPE_CREATE);
        H5Pset_obj_track_times(creation, false);
        *type = type_decode(target->type);
        H5Tcommit_anon(builder->output->file, *type, creation, H5P_DEFAULT);
    }
    return *type;
}

static hid_t file_type(struct builder *builder, const struct target *target)
{
    hid_t type = type_decode(target->type);
    const char *path = target->form->type_path;
    const struct target *named = path ? plan_find_kept(builder->plan, path) : NULL;
    if (!named)
        return type;
    AUTO_H5 hid_t definition = type_decode(named->type);
    if (H5Tequal(definition, type) <= 0)
        return type;
    h5_release(&type);
    type = named_type(builder, named);
    H5Iinc_ref(type);
    return type;
}

static void set_storage(hid_t creation, const struct target *target)
{
    if (target->chunk) {
        H5Pset_chunk(creation, target->rank, target->chunk);
    } else if (target_is_array(target) && !target->is_variable) {
        H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY); /* as parallel HDF5 needs */
        H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
    }
    for (struct bytes rest = target->filters; rest.size;) {
        struct filter filter;
        get_filter(&rest, &filter);
        /* HDF5 makes no dataset under a mandatory filter that it lacks. */
        unsigned flags = (unsigned)filter.flags | (target->is_opaque ? H5Z_FLAG_OPTIONAL : 0);
        H5Pset_filter(creation, (H5Z_filter_t)filter.id, flags, filter.value_count, filter.values);
    }
}

static void set_fill(hid_t creation, const struct target *target, struct bytes fill)
{
    AUTO_H5 hid_t type = type_decode(target->type);
    AUTO_FREE void *value = xcalloc(1, target->element_size);
    struct arena pieces = {0};
    struct error unused;
    if (flat_unpack(type, 1, fill, NULL, value, &pieces, &unused))
        H5Pset_fill_value(creation, type, value);
    arena_free(&pieces);
}

static hid_t dataset_options(struct builder *builder, const struct target *target)
{
    struct bytes fill = target->fill;
    if (target->action == ACTION_VALUE && bytes_equal(target->type, target->form->type))
        fill = target->form->fill;

    AUTO_BUFFER struct buffer key = {0};
    const uint64_t facts[] = {target->action, target->is_variable, target->is_opaque,
                              target->form->facts.attribute_order};
    put_struct(&key, facts, sizeof facts);
    put_bytes(&key, (struct bytes){(const unsigned char *)target->chunk,
                                   target->chunk ? (size_t)target->rank * sizeof(hsize_t) : 0});
    put_bytes(&key, target->filters);
    if (!fill.size && bytes_equal(buffer_bytes(&key), buffer_bytes(&builder->creation_key)))
        return builder->creation;

    h5_release(&builder->creation);
    builder->creation = H5Pcreate(H5P_DATASET_CREATE);
    builder->creation_key.size = 0;
    H5Pset_dset_no_attrs_hint(builder->creation, true);
    output_set_order(builder->creation, target->form);
    set_storage(builder->creation, target);
    if (fill.size)
        set_fill(builder->creation, target, fill);
    else
        buffer_append(&builder->creation_key, key.data, key.size);
    return builder->creation;
}

static bool create_dataset(struct builder *builder, const struct target *target, hid_t link)
{
    AUTO_H5 hid_t type = file_type(builder, target);
    AUTO_H5 hid_t space =
        h5_space(target->rank, target->dims, target->chunk ? target->unlimited : 0);
    AUTO_H5 hid_t dataset = H5Dcreate2(builder->output->file, target->entry->path, type, space,
                                       link, dataset_options(builder, target), H5P_DEFAULT);
    return dataset >= 0;
}

static bool create_group(const struct builder *builder, const struct target *target, hid_t link)
{
    if (target->entry->parent == NOT_FOUND)
        return true;
    AUTO_H5 hid_t creation = H5Pcreate(H5P_GROUP_CREATE);
    output_set_order(creation, target->form);
    AUTO_H5 hid_t group =
        H5Gcreate2(builder->output->file, target->entry->path, link, creation, H5P_DEFAULT);
    return group >= 0;
}

static bool create_object(struct builder *builder, const struct target *target)
{
    const struct form *form = target->form;
    const char *path = target->entry->path;
    hid_t file = builder->output->file, link = builder->link_options[form->facts.name_is_utf8];
    switch ((enum kind)form->facts.kind) {
    case KIND_GROUP:
        return create_group(builder, target, link);
    case KIND_DATASET:
        return create_dataset(builder, target, link);
    case KIND_TYPE:
        return H5Olink(named_type(builder, target), file, path, link, H5P_DEFAULT) >= 0;
    case KIND_SOFT_LINK:
        return H5Lcreate_soft(form->link_target, file, path, link, H5P_DEFAULT) >= 0;
    case KIND_HARD_LINK:
        return H5Lcreate_hard(file, form->link_target, file, path, link, H5P_DEFAULT) >= 0;
    case KIND_OUTSIDE_LINK:
        return H5Lcreate_external(form->link_file, form->link_target, file, path, link,
                                  H5P_DEFAULT) >= 0;
    case KIND_ATTRIBUTE:
        break;
    }
    return true;
}

static bool write_attribute(struct builder *builder, const struct target *target, hid_t type,
                            const void *values)
{
    AUTO_H5 hid_t stored_type = file_type(builder, target),
                  space = h5_space(target->rank, target->dims, 0);
    AUTO_H5 hid_t creation = H5Pcreate(H5P_ATTRIBUTE_CREATE);
    H5Pset_char_encoding(creation,
                         target->form->facts.name_is_utf8 ? H5T_CSET_UTF8 : H5T_CSET_ASCII);
    hid_t owner = output_object(builder->output, &builder->plan->targets[target->entry->parent]);
    AUTO_H5 hid_t attribute =
        H5Acreate2(owner, target->entry->attribute, stored_type, space, creation, H5P_DEFAULT);
    return attribute >= 0 && (!target->value.size || H5Awrite(attribute, type, values) >= 0);
}

/* Stacked scalars are an array to whoever verifies them. Only now is it known where regions lie. */
static bool sum_stack(struct builder *builder, const struct target *target, hid_t type,
                      const void *values, struct error *error)
{
    struct references references =
        references_in(&(struct reference_reader){&builder->self, builder->self.file});
    AUTO_BUFFER struct buffer flat = {0};
    struct box all;
    box_set(&all, target->rank, NULL, target->dims);
    if (!flat_pack(type, box_volume(&all), values, &references, &flat, error))
        return false;
    builder->output->plan->targets[target_id(builder->plan, target)].checksum =
        target->is_variable ? checksum_variable(target->dims, &all, type, buffer_bytes(&flat))
                            : checksum_fixed(target->dims, &all, values, target->element_size);
    return true;
}

static bool write_value(struct builder *builder, const struct target *target, struct error *error)
{
    struct output *output = builder->output;
    uint64_t count = shape_volume(target->rank, target->dims);
    AUTO_H5 hid_t type = type_decode(target->type);
    AUTO_FREE void *values = xcalloc(count, target->element_size);
    struct references references =
        references_into(&(struct reference_writer){output->file, builder->plan, output->blocks});
    struct arena pieces = {0};
    bool ok = flat_unpack(type, count, target->value, &references, values, &pieces, error) ||
              fail(error, "%s: %s: %s", target_first_input(builder->plan, target),
                   target->entry->label, error->text);
    if (ok && target->entry->attribute)
        ok =
            write_attribute(builder, target, type, values) || output_refused(output, target, error);
    else if (ok && count)
        ok = H5Dwrite(output_object(output, target), type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >=
                 0 ||
             output_refused(output, target, error);
    if (ok && !target->entry->attribute && target->rank > 0)
        ok = sum_stack(builder, target, type, values, error);
    arena_free(&pieces);
    return ok;
}

static bool attach_scales(const struct builder *builder, const struct target *target)
{
    bool gains_axis = target->verb == VERB_STACK && !target->form->facts.stack_height;
    for (struct bytes rest = target->form->scales; rest.size;) {
        unsigned axis = (unsigned)get_u64(&rest) + gains_axis;
        const char *path = get_string(&rest);
        if (!plan_find_kept(builder->plan, path))
            continue;
        AUTO_H5 hid_t scale = H5Dopen2(builder->output->file, path, H5P_DEFAULT);
        if (H5DSattach_scale(output_object(builder->output, target), scale, axis) < 0)
            return false;
    }
    return true;
}

/* References and scales can point anywhere, so they wait until all objects exist. */
static bool build(struct builder *builder, struct error *error)
{
    struct output *output = builder->output;
    for_each_target (target, builder->plan) {
        if (target->action == ACTION_DROP)
            continue;
        if (!create_object(builder, target) ||
            (target->form->comment &&
             H5Oset_comment(output_object(output, target), target->form->comment) < 0))
            return output_refused(output, target, error);
    }
    for_each_target (target, builder->plan) {
        if (target->action == ACTION_VALUE && !write_value(builder, target, error))
            return false;
    }
    for_each_target (target, builder->plan) {
        if (target_is_array(target) && !attach_scales(builder, target))
            return output_refused(output, target, error);
    }
    return true;
}

static bool write_alone(struct output *output, struct error *error)
{
    struct builder builder = {output,
                              output->plan,
                              xcalloc(output->plan->target_count, sizeof(hid_t)),
                              {H5Pcreate(H5P_LINK_CREATE), H5Pcreate(H5P_LINK_CREATE)},
                              .self.file = output->file};
    H5Pset_char_encoding(builder.link_options[1], H5T_CSET_UTF8);
    bool ok = build(&builder, error);
    for (size_t i = 0; i < output->plan->target_count; i++)
        h5_release(&builder.named_types[i]);
    for (size_t i = 0; i < COUNT_OF(builder.link_options); i++)
        h5_release(&builder.link_options[i]);
    h5_release(&builder.creation);
    buffer_free(&builder.creation_key);
    object_names_free(&builder.self.names);
    free(builder.named_types);
    return ok;
}

bool skeleton_write(struct output *output, struct error *error)
{
    return team_agree(!team_leads() || output_check(output, write_alone(output, error), error),
                      error);
}

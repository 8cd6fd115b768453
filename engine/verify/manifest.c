#include "verify/manifest.h"

#include <endian.h>
#include <string.h>
#include <xxhash.h>

#include "codec/filters.h"
#include "comm/comm.h"
#include "hdf5/checksum.h"
#include "util/text.h"

const char *manifest_keep(struct manifest *manifest, const char *text)
{
    return text ? arena_adopt(&manifest->arena, xstrdup(text)) : NULL;
}

/* A region moves with the rows that it selects, so what was read is not what is written. */
static bool holds_regions(struct bytes encoded_type)
{
    AUTO_H5 hid_t type = type_decode(encoded_type);
    return type_contains(type, H5T_STD_REF_DSETREG);
}

uint64_t manifest_scalar_checksum(struct bytes type, struct bytes value)
{
    struct box scalar = {.rank = 0};
    return !value.size || holds_regions(type) ? 0 : checksum_values(NULL, &scalar, type, value);
}

static void append_field(struct buffer *item, const char *text)
{
    buffer_append(item, text ? text : "", text ? strlen(text) + 1 : 1);
}

/* Attaching a dimension scale gives it this attribute if it had none. */
static bool marks_scale(const struct entry *entry, struct bytes value)
{
    static const char mark[] = "DIMENSION_SCALE";
    return text_equal(entry->attribute, "CLASS") && value.size &&
           memmem(value.data, value.size, mark, strlen(mark));
}

uint64_t manifest_entry_checksum(const struct entry *entry, const struct object_info *info,
                                 struct bytes type, int rank, const hsize_t *dims,
                                 struct bytes value)
{
    if (marks_scale(entry, value))
        return 0;
    AUTO_BUFFER struct buffer item = {0};
    append_field(&item, entry->label);
    append_field(&item, object_kind_text(info->fields.kind));
    append_field(&item, info->link_file);
    append_field(&item, info->link_target);
    if (entry->attribute) {
        AUTO_H5 hid_t decoded = type_decode(type);
        AUTO_FREE char *type_name = type_text(decoded);
        append_field(&item, type_name);
        for (int axis = 0; axis < rank; axis++)
            put_u64(&item, htole64(dims[axis]));
        if (!type_contains(decoded, H5T_STD_REF_DSETREG))
            buffer_append(&item, value.data, value.size);
    } else if (text_equal(entry->path, "/")) {
        buffer_append(&item, info->value.data, info->value.size); /* the user block */
    }
    return XXH3_64bits(item.data, item.size);
}

static uint64_t checksum_as_read(const struct catalog *catalog, const struct entry *entry)
{
    const struct object_info *info = variant_info(catalog, entry->variants);
    return manifest_entry_checksum(entry, info, info->type, info->fields.rank, info->dims,
                                   info->value);
}

uint64_t manifest_structure_checksum(const struct catalog *catalog)
{
    uint64_t sum = 0;
    vec_each (entry, &catalog->entries)
        sum += checksum_as_read(catalog, entry);
    return sum;
}

void manifest_set_structure(struct manifest *manifest, const struct catalog *catalog,
                            const uint64_t *checksums)
{
    AUTO_FREE uint64_t *of_attributes = xcalloc(catalog->entries.count, sizeof *of_attributes);
    for (size_t id = 0; id < catalog->entries.count; id++) {
        manifest->structure_checksum += checksums[id];
        if (catalog->entries.at[id].attribute)
            of_attributes[catalog->entries.at[id].parent] += checksums[id];
    }
    for (size_t id = 0; id < catalog->entries.count; id++) {
        const struct entry *entry = &catalog->entries.at[id];
        bool is_dataset = variant_info(catalog, entry->variants)->fields.kind == KIND_DATASET;
        if (!entry->attribute && checksums[id] && (!is_dataset || of_attributes[id]))
            vec_append(&manifest->objects,
                       (struct manifest_object){.path = manifest_keep(manifest, entry->path),
                                                .checksum = checksums[id] + of_attributes[id]});
    }
}

void manifest_describe_structure(struct manifest *manifest, const struct catalog *catalog)
{
    AUTO_FREE uint64_t *checksums = xcalloc(catalog->entries.count, sizeof *checksums);
    vec_each (entry, &catalog->entries)
        checksums[entry - catalog->entries.at] = checksum_as_read(catalog, entry);
    manifest_set_structure(manifest, catalog, checksums);
}

struct manifest_input manifest_input_of(const struct input *input, const struct topology *topology)
{
    return (struct manifest_input){
        .path = input->absolute_path,
        .node = input->node == EVERY_NODE ? NULL : topology->node_names[input->node],
        .damage = input->damage,
        .id = input->id,
        .is_to_be_removed = input->is_to_be_removed && !input->damage};
}

/* A file is known by its path or, since it may have been moved or linked, by its inode. */
static struct bytes identity(struct buffer *key, const struct manifest_input *file, bool by_inode)
{
    key->size = 0;
    put_string(key, by_inode ? NULL : file->path);
    put_u64(key, by_inode ? file->id.inode : 0);
    put_string(key, file->node);
    put_u64(key, file->id.size);
    put_u64(key, file->id.modified_ns);
    return buffer_bytes(key);
}

const struct input *manifest_find_input(const struct manifest *manifest,
                                        const struct input_set *set, enum listing wanted)
{
    AUTO_BUFFER struct buffer key = {0};
    struct id_table known = {0};
    vec_each (file, &manifest->inputs) {
        for (int by_inode = 0; by_inode <= 1 && !(wanted == MERGED && file->damage); by_inode++) {
            struct bytes name = identity(&key, file, by_inode);
            id_table_add(&known, name.data, name.size);
        }
    }
    const struct input *found = NULL;
    vec_each (input, &set->inputs) {
        struct manifest_input file = manifest_input_of(input, comm_topology());
        bool is_known = false;
        for (int by_inode = 0; by_inode <= 1; by_inode++) {
            struct bytes name = identity(&key, &file, by_inode);
            is_known |= id_table_find(&known, name.data, name.size) != NOT_FOUND;
        }
        if (!found && is_known == (wanted == MERGED))
            found = input;
    }
    id_table_free(&known);
    return found;
}

void manifest_of_catalog(struct manifest *manifest, const struct catalog *catalog)
{
    manifest->structure_checksum = manifest_structure_checksum(catalog);
    vec_each (entry, &catalog->entries) {
        const struct object_info *info = variant_info(catalog, entry->variants);
        AUTO_FREE char *missing_filter = pipeline_missing_filter(info->filters);
        if (info->fields.kind != KIND_DATASET || info->problem || missing_filter)
            continue;
        hsize_t *dims = arena_adopt(&manifest->arena, xcalloc(MAX_RANK, sizeof *dims));
        for (int axis = 0; axis < info->fields.rank; axis++)
            dims[axis] = axis ? info->dims[axis] : entry->variants->rows;
        AUTO_H5 hid_t type = type_decode(info->type);
        vec_append(&manifest->datasets,
                   (struct manifest_dataset){.path = manifest_keep(manifest, entry->path),
                                             .type = arena_adopt(&manifest->arena, type_text(type)),
                                             .rank = info->fields.rank,
                                             .dims = dims});
    }
}

void manifest_free(struct manifest *manifest)
{
    vec_each (dataset, &manifest->datasets)
        free(dataset->statistics.at);
    free(manifest->command.at);
    free(manifest->nodes.at);
    free(manifest->rules.at);
    free(manifest->reshaping.at);
    free(manifest->doubts.at);
    free(manifest->objects.at);
    free(manifest->inputs.at);
    free(manifest->datasets.at);
    free(manifest->timings.at);
    arena_free(&manifest->arena);
    *manifest = (struct manifest){0};
}

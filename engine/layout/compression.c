#include "layout/compression.h"

#include "hdf5/library.h"
#include "util/text.h"

/* Smaller chunks cost more in index and in readers' time than decoding them costs now. */
#define MIN_COPIED_CHUNK_BYTES (64 * KIB)

static const struct {
    uint64_t id;
    bool wants_shuffle;
} compressors[] = {
    [CODEC_DEFAULT] = {H5Z_FILTER_DEFLATE, true},
    [CODEC_KEEP] = {H5Z_FILTER_DEFLATE, true}, /* in place of a filter that we cannot write */
    [CODEC_DEFLATE] = {H5Z_FILTER_DEFLATE, true},
    [CODEC_ZSTD] = {FILTER_ZSTD, true},
    [CODEC_LZF] = {FILTER_LZF, true},
    [CODEC_LZ4] = {FILTER_LZ4, true},
    [CODEC_BLOSC] = {FILTER_BLOSC, false},
    [CODEC_BITSHUFFLE] = {FILTER_BITSHUFFLE, false},
};

static bool is_left_uncompressed(const struct layout *layout, const struct object_layout *object)
{
    return layout->storage->codec.name == CODEC_NONE ||
           object_bytes(object) < (uint64_t)layout->storage->compress_from_mib * MIB;
}

/*
 * A plugin may rewrite its parameters when a dataset is made, and copied chunks would then decode
 * to other values. So one is made in memory, to see.
 */
static bool parameters_survive(const struct object_layout *object, const struct object_info *info)
{
    if (object->has_holes || object->rank != info->fields.rank ||
        !bytes_equal(info->fill, object->info->fill))
        return false;
    AUTO_H5 hid_t access = H5Pcreate(H5P_FILE_ACCESS), creation = H5Pcreate(H5P_DATASET_CREATE);
    AUTO_H5 hid_t type = type_decode(info->type), space = h5_space(object->rank, info->chunk, 0);
    H5Pset_fapl_core(access, 64 * KIB, false);
    H5Pset_chunk(creation, object->rank, info->chunk);
    filters_declare(creation, info->filters, 0);
    if (info->fill.size)
        H5Pset_fill_value(creation, type, info->fill.data);
    AUTO_H5 hid_t file = H5Fcreate("/dev/null/trial", H5F_ACC_EXCL, H5P_DEFAULT, access);
    AUTO_H5 hid_t dataset = H5Dcreate_anon(file, type, space, creation, H5P_DEFAULT);
    AUTO_H5 hid_t result = H5Dget_create_plist(dataset);
    AUTO_BUFFER struct buffer filters = {0};
    return result >= 0 && filters_describe(result, &filters) &&
           bytes_equal(buffer_bytes(&filters), info->filters);
}

static bool is_as_asked(const struct codec_spec *codec, struct pipeline *pipeline)
{
    uint64_t id = pipeline_compressor(pipeline);
    if (codec->name == CODEC_DEFAULT || codec->name == CODEC_KEEP)
        return id != 0;
    if (id != compressors[codec->name].id)
        return false;
    const struct pipeline_step *step = pipeline_find(pipeline, id);
    return (!codec->has_level || step->level == codec->level) &&
           (!codec->is_plain || pipeline->all == step->bit);
}

bool compression_keeps_chunks(const struct layout *layout, const struct object_layout *object,
                              const struct object_info *info, bool is_earlier_output)
{
    const struct storage_options *storage = layout->storage;
    if (info->missing_filter)
        return true;
    if (storage->chunk_rows != UNSET && info->chunk[0] != (hsize_t)storage->chunk_rows)
        return false;
    if (is_left_uncompressed(layout, object))
        return false;
    struct pipeline pipeline = pipeline_of(info->filters, object->element_size);
    if (!pipeline.is_builtin) {
        /* Encoded again without loss, lossy data would grow several times. */
        bool is_wanted = storage->codec.name == CODEC_KEEP ||
                         (storage->codec.name == CODEC_DEFAULT && filters_are_lossy(info->filters));
        return is_wanted && parameters_survive(object, info);
    }
    /* Appending keeps the chunks of what is there, once that has outgrown its first one. */
    uint64_t bytes = shape_volume(info->fields.rank, info->chunk) * object->element_size;
    return is_as_asked(&storage->codec, &pipeline) &&
           (bytes >= MIN_COPIED_CHUNK_BYTES || (is_earlier_output && bytes >= 4 * KIB));
}

static void add_step(struct buffer *filters, const struct object_layout *object,
                     struct pipeline_step step)
{
    put_step(filters, step, object->element_size,
             shape_volume(object->rank, object->chunk) * object->element_size);
}

static void add_codec(struct buffer *filters, const struct object_layout *object,
                      struct codec_spec codec)
{
    /* Only the pointers of such data are in its chunks, so no plugin is worth needing for them. */
    if (object->has_pointers && compressors[codec.name].id != H5Z_FILTER_DEFLATE)
        codec = (struct codec_spec){.name = CODEC_DEFAULT};
    if (compressors[codec.name].wants_shuffle && !codec.is_plain && object->element_size > 1 &&
        !object->has_pointers)
        add_step(filters, object, step_for_writing(H5Z_FILTER_SHUFFLE, NULL));
    add_step(filters, object,
             step_for_writing(compressors[codec.name].id, codec.has_level ? &codec.level : NULL));
}

static void add_own_filters(struct buffer *filters, const struct object_layout *object)
{
    const struct object_info *info = object->info;
    struct pipeline own = pipeline_of(info->filters, info->fields.element_size);
    if (own.all && (object->has_pointers || !own.is_builtin)) {
        add_codec(filters, object, (struct codec_spec){.name = CODEC_DEFAULT});
        if (!object->has_pointers && pipeline_find(&own, H5Z_FILTER_FLETCHER32))
            add_step(filters, object, step_for_writing(H5Z_FILTER_FLETCHER32, NULL));
        return;
    }
    for (uint32_t i = 0; i < own.step_count; i++)
        add_step(filters, object, own.steps[i]);
}

void compression_choose(struct layout *layout, struct object_layout *object)
{
    const struct codec_spec *codec = &layout->storage->codec;
    if (object->chunk_source) {
        object->filters = object->chunk_source->filters;
    } else if (!is_left_uncompressed(layout, object)) {
        struct buffer filters = {0};
        if (codec->name == CODEC_KEEP)
            add_own_filters(&filters, object);
        else
            add_codec(&filters, object, *codec);
        object->filters = arena_adopt_buffer(&layout->arena, &filters);
    }
    object->pipeline = pipeline_of(object->filters, object->element_size);
    struct pipeline_step *deflate = pipeline_find(&object->pipeline, H5Z_FILTER_DEFLATE);
    if (deflate && !codec->has_level && (codec->name != CODEC_KEEP || deflate->level == 1))
        deflate->level = FASTEST;
}

static bool loses_fletcher32(const struct layout *layout, const struct object_layout *object)
{
    bool is_in_input = false;
    for_each_variant (variant, object->entry)
        is_in_input |=
            filters_have(variant_info(layout->catalog, variant)->filters, H5Z_FILTER_FLETCHER32);
    return is_in_input && !filters_have(object->filters, H5Z_FILTER_FLETCHER32);
}

static bool loses_own_filter(const struct layout *layout, const struct object_layout *object)
{
    const struct object_info *info = object->info;
    return layout->storage->codec.name == CODEC_KEEP && object->filters.size &&
           !object->chunk_source && !object->has_pointers &&
           !pipeline_of(info->filters, info->fields.element_size).is_builtin;
}

void compression_warn_of_changes(struct layout *layout)
{
    AUTO_STRINGS strings unchecked = {0};
    AUTO_STRINGS strings deflated = {0};
    for_each_object (object, layout) {
        if (!object_is_array(object) || !object_bytes(object))
            continue;
        if (loses_fletcher32(layout, object))
            vec_append(&unchecked, xstrdup(object->entry->path));
        if (loses_own_filter(layout, object))
            vec_append(&deflated, xstrdup(object->entry->path));
    }
    bool can_keep = layout->storage->codec.name != CODEC_KEEP && !layout->is_contiguous;
    AUTO_FREE char *text = text_format(
        "the output has no Fletcher-32 checksums%s, so only h5concat verify will find damage to",
        can_keep ? ", which --codec keep would write" : "");
    notices_warn(layout->notices, text, &unchecked);
    notices_warn(layout->notices,
                 "deflate, which loses nothing, takes the place of a filter that is not built in, "
                 "since the chunks cannot be copied",
                 &deflated);
}

#include "split/array_copy.h"

#include <fcntl.h>
#include <string.h>

#include "codec/chunk_encoder.h"
#include "undo/bands.h"
#include "util/arith.h"
#include "util/threads.h"

#define MAX_BAND_BYTES (4 * MIB)

/* What a band or a chunk costs beside its values. */
#define BOOKKEEPING_BYTES (2 * KIB)

struct band {
    const struct array_target *target;
    struct box box;
    uint64_t kept; /* the index of its frame, if it has one */
    struct buffer values;
};

struct chunk {
    const struct array_target *target;
    hsize_t start[MAX_RANK];
    struct stored_chunk stored;
    unsigned char *bytes;
    const struct band *band; /* that it is to be cut from; or NULL */
};

struct array_copy {
    const struct input *merged;
    struct undo_file *undo;
    struct resources resources;
    struct reader *reader;
    struct chunk_encoder *encoders;

    VEC(struct band) bands;
    VEC(struct chunk) chunks;
    uint64_t pending_bytes;
    struct buffer kept;
};

struct array_copy *array_copy_new(const struct input *merged, struct undo_file *undo,
                                  struct resources resources)
{
    struct array_copy *copy = xcalloc(1, sizeof *copy);
    *copy = (struct array_copy){.merged = merged,
                                .undo = undo,
                                .resources = resources,
                                .reader = reader_for_file(merged, resources.threads),
                                .encoders = xcalloc(resources.threads, sizeof *copy->encoders)};
    return copy;
}

void array_copy_free(struct array_copy *copy)
{
    for (unsigned i = 0; i < copy->resources.threads; i++)
        chunk_encoder_free(&copy->encoders[i]);
    reader_free(copy->reader);
    buffer_free(&copy->kept);
    free(copy->encoders);
    free(copy->bands.at);
    free(copy->chunks.at);
    free(copy);
}

static bool has_changed(const struct array_copy *copy, const struct item *item, struct error *error)
{
    return fail(error, "%s: %s has changed since the merge; restore the file from a copy",
                copy->merged->label, item->taken.path);
}

static bool chunks_line_up(const struct item *item, const struct object_info *merged)
{
    const struct object_info *own = &item->info;
    int rank = own->fields.rank, added = item->taken.rank - rank;
    if (!own->chunk || !merged->chunk || !merged->fields.chunks_direct || item->has_kept ||
        item->unused_filters || item->taken.shifts.size ||
        !types_are_equal(own->type, merged->type))
        return false;
    for (int axis = 0; axis < added + rank; axis++) {
        hsize_t length = axis < added ? 1 : own->chunk[axis - added];
        if (merged->chunk[axis] != length || item->taken.origin[axis] % length)
            return false;
    }
    return item->check == CHECK_UNDECODABLE || bytes_equal(own->filters, merged->filters);
}

/* Whether the merged chunk that has this chunk of the input has nothing else. */
static bool is_own_chunk(const struct array_target *target, const hsize_t *start)
{
    const struct item *item = target->item;
    int added = item->taken.rank - item->info.fields.rank;
    for (int axis = 0; axis < item->info.fields.rank; axis++) {
        if (start[axis] + item->chunk[axis] > item->dims[axis] &&
            item->taken.origin[added + axis] + item->dims[axis] <
                target->merged.count[added + axis])
            return false;
    }
    return true;
}

static bool are_all_chunks_copied(const struct array_target *target)
{
    const struct item *item = target->item;
    hsize_t last[MAX_RANK];
    for (int axis = 0; target->copies_chunks && axis < item->info.fields.rank; axis++)
        last[axis] = (item->dims[axis] - 1) / item->chunk[axis] * item->chunk[axis];
    return target->copies_chunks && is_own_chunk(target, last);
}

static bool open_merged(struct array_copy *copy, struct array_target *target, struct error *error)
{
    const struct item *item = target->item;
    const struct description *merged = reader_open(copy->reader, 0, item->taken.path, error);
    if (!merged)
        return false;
    struct box wanted = band_in_output(item, &item->taken.box), found;
    if (merged->info.fields.rank != wanted.rank)
        return has_changed(copy, item, error);
    box_set(&target->merged, wanted.rank, NULL, merged->dims);
    if (!box_intersect(&target->merged, &wanted, &found) || !box_equal(&found, &wanted))
        return has_changed(copy, item, error);
    target->copies_chunks = chunks_line_up(item, &merged->info);
    return true;
}

bool array_copy_plan(struct array_copy *copy, struct array_target *target, struct error *error)
{
    const struct item *item = target->item;
    target->copies_chunks = false;
    if (item->taken.path && !open_merged(copy, target, error))
        return false;
    target->pipeline =
        pipeline_skipping(item->info.filters, item->info.fields.element_size, item->unused_filters);
    struct pipeline_step *deflate = pipeline_find(&target->pipeline, H5Z_FILTER_DEFLATE);
    if (deflate && deflate->level)
        deflate->level = HASTY;
    target->needs_foreign_filter = !target->pipeline.is_builtin && !are_all_chunks_copied(target);
    return true;
}

static struct chunk *add_chunk(struct array_copy *copy, const struct array_target *target,
                               const struct box *cell)
{
    vec_append(&copy->chunks, (struct chunk){.target = target});
    struct chunk *chunk = vec_last(&copy->chunks);
    memcpy(chunk->start, cell->start, (size_t)cell->rank * sizeof(hsize_t));
    return chunk;
}

static bool add_stored_chunk(struct array_copy *copy, const struct array_target *target,
                             const struct box *cell)
{
    struct stored_chunk stored;
    if (!is_own_chunk(target, cell->start))
        return false;
    if (!reader_locate(copy->reader, band_in_output(target->item, cell).start, &stored))
        return target->item->check == CHECK_UNDECODABLE; /* it was never written */
    struct chunk *chunk = add_chunk(copy, target, cell);
    chunk->stored = stored;
    chunk->bytes = xmalloc(stored.size);
    reader_read_stored(copy->reader, &stored, chunk->bytes);
    copy->pending_bytes += stored.size + BOOKKEEPING_BYTES;
    return true;
}

static bool add_band(struct array_copy *copy, const struct array_target *target,
                     const struct box *box, uint64_t kept, struct error *error)
{
    const struct item *item = target->item;
    vec_append(&copy->bands, (struct band){.target = target, .box = *box, .kept = kept});
    struct buffer *values = &vec_last(&copy->bands)->values;
    copy->pending_bytes += box_volume(box) * item->info.fields.element_size + BOOKKEEPING_BYTES;
    if (item->info.chunk)
        copy->pending_bytes +=
            grid_over(&(struct grid){0}, box, item->info.chunk) * sizeof(struct chunk);
    struct box part;
    if (!band_taken(item, box, &part))
        return true;

    const struct box there = band_in_output(item, &part);
    struct bytes type = item->taken.type.size ? item->taken.type : item->info.type;
    uint64_t element_size = item->info.fields.element_size;
    bool has_pointers = item->info.fields.has_pointers;
    if (item->taken.type.size) {
        AUTO_H5 hid_t decoded = type_decode(type);
        element_size = H5Tget_size(decoded);
        has_pointers = type_has_pointers(decoded);
    }
    if (!has_pointers)
        return reader_read(copy->reader, &there, type,
                           buffer_resize(values, box_volume(&there) * element_size), error);
    bool ok = reader_read_packed(copy->reader, &there, type, values, error);
    copy->pending_bytes += values->size;
    return ok;
}

bool array_copy_add(struct array_copy *copy, const struct array_target *target, struct error *error)
{
    const struct item *item = target->item;
    uint64_t band_bytes = min_u64(MAX_BAND_BYTES, copy->resources.round_bytes);
    uint64_t kept = item->first_kept;
    for_each_band (band, item, target->copies_chunks ? 0 : band_bytes, target->writer->size) {
        bool is_copied = target->copies_chunks && add_stored_chunk(copy, target, &band.box);
        if (!is_copied && !add_band(copy, target, &band.box, kept, error))
            return false;
        kept += band_has_kept(item, &band.box);
        if (copy->pending_bytes < copy->resources.round_bytes)
            continue;
        if (!array_copy_flush(copy, true, error))
            return false;
        /* So that little is left for the fsync, where a failure shows. */
        sync_file_range(target->writer->fd, 0, 0, SYNC_FILE_RANGE_WRITE);
    }
    return true;
}

/* Turns what was read from the merged file into all of the band's own values. */
static bool complete_band(struct array_copy *copy, struct band *band, struct error *error)
{
    const struct item *item = band->target->item;
    struct box part;
    bool is_taken = band_taken(item, &band->box, &part);
    if (is_taken && !band_revert(item, &part, &band->values))
        return has_changed(copy, item, error);
    if (!band_has_kept(item, &band->box))
        return true;

    if (!item->info.fields.has_pointers) {
        size_t element_size = item->info.fields.element_size;
        AUTO_BUFFER struct buffer taken = band->values;
        band->values = (struct buffer){0};
        buffer_resize(&band->values, box_volume(&band->box) * element_size);
        if (is_taken)
            box_copy(band->values.data, &band->box, taken.data, &part, element_size);
    }
    if (!undo_file_read_kept(copy->undo, band->target->recipe, band->kept, &copy->kept, error))
        return false;
    return band_paste_kept(item, &band->box, buffer_bytes(&copy->kept), &band->values) ||
           undo_file_is_damaged(copy->undo, error);
}

/* Through HDF5, or else by leaving its chunks to the threads. */
static bool write_band(struct array_copy *copy, struct band *band, struct error *error)
{
    const struct array_target *target = band->target;
    const struct object_info *info = &target->item->info;
    struct file_writer *writer = target->writer;
    if (!info->chunk || info->fields.has_pointers || !target->pipeline.is_builtin ||
        !writer->format->write_chunk)
        return writer->format->write_band(writer, target->item, &band->box, &band->values, error);
    struct grid grid;
    for (uint64_t i = 0, count = grid_over(&grid, &band->box, info->chunk); i < count; i++) {
        struct box cell;
        grid_cell(&grid, i, &cell);
        add_chunk(copy, target, &cell)->band = band;
    }
    return true;
}

static bool encode(void *context, size_t index, unsigned thread, struct error *error)
{
    (void)error;
    const struct array_copy *copy = context;
    struct chunk *chunk = &copy->chunks.at[index];
    const struct object_info *info = &chunk->target->item->info;
    const struct chunk_format format = {.shape = info->chunk,
                                        .element_size = info->fields.element_size,
                                        .fill = info->fill,
                                        .pipeline = &chunk->target->pipeline};
    if (chunk->band)
        chunk->bytes = chunk_encode(&copy->encoders[thread], &format, chunk->start,
                                    &chunk->band->box, chunk->band->values.data, &chunk->stored);
    return true;
}

bool array_copy_flush(struct array_copy *copy, bool ok, struct error *error)
{
    ok = reader_finish(copy->reader, ok, error);
    vec_each (band, &copy->bands)
        ok = ok && complete_band(copy, band, error) && write_band(copy, band, error);
    ok = ok && parallel_for(copy->resources.threads, copy->chunks.count, encode, copy, error);
    vec_each (chunk, &copy->chunks) {
        struct file_writer *writer = chunk->target->writer;
        if (ok && chunk->bytes)
            ok = writer->format->write_chunk(writer, chunk->target->item, chunk->start,
                                             &chunk->stored, chunk->bytes, error);
        free(chunk->bytes);
    }
    vec_each (band, &copy->bands)
        buffer_free(&band->values);
    copy->pending_bytes = copy->bands.count = copy->chunks.count = 0;
    return ok;
}

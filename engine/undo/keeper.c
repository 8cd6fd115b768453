#include "undo/keeper.h"

#include <assert.h>
#include <string.h>
#include <xxhash.h>

#include "comm/comm.h"
#include "layout/sparse.h"
#include "undo/original.h"
#include "undo/refusals.h"
#include "util/arith.h"

#define MAX_BAND_BYTES (8 * MIB)

struct kept_frame {
    XXH128_hash_t hash;
    uint64_t position; /* if the model has it; else 0 */
    size_t number;     /* the writer's */
};

/* The work on one input. */
struct keeping {
    struct keeper *keeper;
    uint32_t input;
    struct original original;
    struct item item;
    VEC(struct kept_frame) frames;
    struct manifest_undo undo;
    struct buffer values, kept, gaps, line;
};

static void keeping_free(struct keeping *keeping)
{
    original_close(&keeping->original);
    item_free(&keeping->item);
    free(keeping->frames.at);
    buffer_free(&keeping->values);
    buffer_free(&keeping->kept);
    buffer_free(&keeping->gaps);
    buffer_free(&keeping->line);
}

void keeper_free(struct keeper *keeper)
{
    taking_free(&keeper->taking);
    recipe_encoder_free(&keeper->encoder);
    recipe_free(&keeper->model);
    id_table_free(&keeper->model_frames);
    free(keeper->model_positions.at);
    buffer_free(&keeper->model_message);
}

static void keep_band(struct keeping *keeping, const struct box *band)
{
    struct keeper *keeper = keeping->keeper;
    const struct object_fields *fields = &keeping->item.info.fields;
    struct buffer *kept = &keeping->kept;
    kept->size = 0;
    band_cut_kept(&keeping->item, band, buffer_bytes(&keeping->values), kept);
    struct kept_frame frame = {.hash = XXH3_128bits(kept->data, kept->size)};
    uint32_t id = id_table_find(&keeper->model_frames, &frame.hash, sizeof frame.hash);
    if (id < keeper->model_positions.count)
        frame.position = keeper->model_positions.at[id];
    else
        frame.number = annex_writer_add(keeper->writer, buffer_bytes(kept),
                                        fields->has_pointers ? 1 : fields->element_size);
    vec_append(&keeping->frames, frame);
}

static const struct block_sum *find_block_sum(const struct keeper *keeper, bool is_of_chunks)
{
    const struct block_sum key = {.object = keeper->taking.object->id,
                                  .input = keeper->taking.block->head.input,
                                  .is_of_chunks = is_of_chunks};
    return keeper->sums->count ? bsearch(&key, keeper->sums->at, keeper->sums->count, sizeof key,
                                         block_sums_compare)
                               : NULL;
}

/* The move passed over the same fill value, and saw all other values unless it copied chunks. */
static bool find_sparse_sum(const struct keeper *keeper, const struct item *item, uint64_t *sum)
{
    const struct object_layout *object = keeper->taking.object;
    const struct box whole = item_box(item);
    AUTO_BUFFER struct buffer zeros = {0};
    const struct block_sum *found = find_block_sum(keeper, false);
    *sum = found ? found->sum : 0;
    return object->is_sparse && block_has_data(keeper->taking.block) &&
           !band_has_kept(item, &whole) && !find_block_sum(keeper, true) &&
           bytes_equal(object->sparse_fill, item_fill(item, &zeros));
}

/* The sum of the taken box, if the move or the layout has seen all of it in one form. */
static bool find_sum(const struct keeper *keeper, const struct item *item, bool is_of_chunks,
                     uint64_t *sum)
{
    const struct taking *taking = &keeper->taking;
    if (!item->taken.path || !taking->is_verbatim)
        return false;
    if (item->check == CHECK_SPARSE)
        return find_sparse_sum(keeper, item, sum);
    uint64_t volume = box_volume(&item->taken.box);
    *sum = taking->block->head.digest;
    if (!block_has_data(taking->block))
        return !is_of_chunks && volume == shape_volume(taking->object->rank, taking->object->dims);

    const struct block_sum *found = find_block_sum(keeper, is_of_chunks);
    *sum = found ? found->sum : 0;
    return found && found->elements == volume && (is_of_chunks || !taking->object->is_sparse);
}

/* Marks an array of which little was written, so that all else passes over the rest. */
static bool find_gaps(struct keeping *keeping, struct error *error)
{
    struct item *item = &keeping->item;
    const struct object_info *info = &item->info;
    size_t element_size = info->fields.element_size;
    uint64_t bytes = shape_volume(info->fields.rank, item->dims) * element_size;
    if (!sparse_is_likely(info, bytes, keeping->original.input.id.size))
        return true;
    struct reader *reader = original_reader(&keeping->original);
    if (!reader_open(reader, 0, item->path, error))
        return false;
    AUTO_VEC chunk_starts written = {0};
    AUTO_BUFFER struct buffer zeros = {0};
    void *unwritten = buffer_resize(&keeping->values, element_size);
    if (!reader_list_sparse(reader, info->type, &written, unwritten) ||
        !sparse_is_worthwhile(info, bytes, element_size, &written) ||
        !bytes_equal(bytes_of(unwritten, element_size), item_fill(item, &zeros)))
        return true;
    keeping->gaps.size = 0;
    bands_put_gaps(item, &written, &keeping->gaps);
    item->gaps = buffer_bytes(&keeping->gaps);
    item->check = CHECK_SPARSE;
    return true;
}

/* Reads what must be kept, proved or summed. If the proof fails, it forgets what was taken. */
static bool read_array(struct keeping *keeping, uint64_t *sum, bool *is_proved, struct error *error)
{
    struct keeper *keeper = keeping->keeper;
    struct item *item = &keeping->item;
    const struct box whole = item_box(item);
    bool is_summed = find_sum(keeper, item, false, sum);
    *sum = is_summed ? *sum : 0;
    *is_proved = true;
    if (is_summed && box_equal(&item->taken.box, &whole))
        return true;

    struct reader *reader = original_reader(&keeping->original);
    if (!reader_open(reader, 0, item->path, error))
        return false;
    uint64_t band_bytes = min_u64(MAX_BAND_BYTES, keeper->taking.layout->resources.round_bytes);
    reader_choose_shape(&item->info, keeping->original.input.id.size, band_bytes, item->band);
    item->has_kept = band_has_kept(item, &whole);
    item->first_kept = keeping->frames.count;
    for_each_band (band, item, band_bytes, keeping->original.input.id.size) {
        bool has_kept = band_has_kept(item, &band.box);
        if (is_summed && !has_kept)
            continue;
        if (!band_read(reader, &band.box, item->info.type, &keeping->values, error))
            return false;
        struct bytes values = buffer_bytes(&keeping->values);
        if (!taking_prove(&keeper->taking, item, &band.box, values, is_proved, error))
            return false;
        if (!*is_proved) {
            item->taken.path = NULL;
            keeping->frames.count = item->first_kept;
            return true;
        }
        *sum += is_summed ? 0 : band_sum_taken(item, &band.box, values);
        *sum += band_sum_kept(item, &band.box, values);
        if (has_kept)
            keep_band(keeping, &band.box);
    }
    return true;
}

/* The move has no sum if some chunks were never written. */
static bool sum_undecodable(struct keeping *keeping, uint64_t *sum, struct error *error)
{
    const struct taking *taking = &keeping->keeper->taking;
    struct item *item = &keeping->item;
    const struct box whole = item_box(item);
    item->check = CHECK_UNDECODABLE;
    if (band_has_kept(item, &whole) || !taking->is_verbatim || !block_has_data(taking->block))
        return refuse_undecodable(keeping->original.input.label, item->path, &item->info, error);
    const struct item_summing how = {.reader = original_reader(&keeping->original),
                                     .is_of_chunks = true};
    return find_sum(keeping->keeper, item, true, sum) || item_sum(item, &how, sum, error);
}

/*
 * HDF5 skips an optional filter whose plugin is missing. The program that wrote such an array could
 * not read it again if a split ran that filter.
 */
static bool find_unused_filters(struct keeping *keeping, struct error *error)
{
    struct item *item = &keeping->item;
    uint32_t unused = filters_of_plugins(item->info.filters);
    if (!unused || !item->info.fields.chunks_direct)
        return true;
    struct reader *reader = original_reader(&keeping->original);
    if (!reader_open(reader, 0, item->path, error))
        return false;
    for_each_band (band, item, 0, 0) {
        struct grid grid;
        struct box cell;
        struct stored_chunk chunk;
        for (uint64_t i = 0, count = grid_over(&grid, &band.box, item->info.chunk); i < count;
             i++) {
            grid_cell(&grid, i, &cell);
            if (reader_locate(reader, cell.start, &chunk))
                item->unused_filters = unused &= chunk.filter_mask;
            if (!unused)
                return true;
        }
    }
    return true;
}

static bool add_values(struct keeping *keeping, uint64_t *sum, struct error *error)
{
    if (!find_gaps(keeping, error))
        return false;
    for (bool is_proved = false; !is_proved;) {
        if (!read_array(keeping, sum, &is_proved, error))
            return false;
    }
    return find_unused_filters(keeping, error);
}

/*
 * Only the first input's is in the output, and most others have the same. Kept once, in the model,
 * it serves them all.
 */
static bool is_shared_by_keeping(const struct object_layout *object)
{
    return object_takes_first(object->planned) && entry_inputs(object->entry) > 1;
}

static bool add_array(struct keeping *keeping, struct error *error)
{
    struct keeper *keeper = keeping->keeper;
    const struct layout *layout = keeper->taking.layout;
    struct item *item = &keeping->item;
    const struct box whole = item_box(item);
    AUTO_FREE char *path = scan_output_path(layout->plan->scan, keeping->input, item->path);
    const struct object_layout *object = layout_find_kept(layout, path);
    taking_begin(&keeper->taking, object && !is_shared_by_keeping(object) ? object : NULL,
                 keeping->input, item);

    uint64_t sum = 0;
    if (object && object->is_undecodable) {
        if (!sum_undecodable(keeping, &sum, error))
            return false;
    } else if (!band_has_kept(item, &whole) && find_sum(keeper, item, true, &sum)) {
        item->check = CHECK_CHUNKS;
    } else if (!add_values(keeping, &sum, error)) {
        return false;
    }
    uint64_t *total =
        item->check == CHECK_CHUNKS ? &keeping->undo.chunks_checksum : &keeping->undo.checksum;
    *total += item_weigh(item, sum);
    return true;
}

static bool add_items(struct keeping *keeping, struct error *error)
{
    struct item *item = &keeping->item;
    while (original_next_item(&keeping->original, item)) {
        if (item->info.problem)
            return refuse_problem(keeping->original.input.label, item->path, &item->info, error);
        if (item_is_array(item) && !add_array(keeping, error))
            return false;
        struct recipe_line line = item_encode(item, &keeping->line);
        recipe_encoder_add(&keeping->keeper->encoder, &line);
    }
    return true;
}

static void offer_as_model(struct keeping *keeping, struct bytes frame)
{
    struct buffer *message = &keeping->keeper->model_message;
    put_u64(message, keeping->undo.recipe);
    put_bytes(message, frame);
    for (size_t i = 0; i < keeping->frames.count; i++) {
        put_struct(message, &keeping->frames.at[i].hash, sizeof(XXH128_hash_t));
        put_u64(message, keeping->original.recipe.kept.at[i]);
    }
}

static void store_recipe(struct keeping *keeping)
{
    struct keeper *keeper = keeping->keeper;
    struct recipe *recipe = &keeping->original.recipe;
    vec_each (frame, &keeping->frames)
        vec_append(&recipe->kept, frame->position
                                      ? frame->position
                                      : annex_writer_position(keeper->writer, frame->number));
    AUTO_BUFFER struct buffer frame = {0};
    recipe_encoder_finish(&keeper->encoder, recipe, &frame);
    keeping->undo.checksum += bytes_hash(buffer_bytes(&frame));
    keeping->undo.recipe = annex_writer_add(keeper->writer, buffer_bytes(&frame), 0);
    if (!keeper->model.position)
        offer_as_model(keeping, buffer_bytes(&frame));
}

bool keeper_add_input(struct keeper *keeper, uint32_t input, struct manifest_undo *undo,
                      struct error *error)
{
    const struct layout *layout = keeper->taking.layout;
    AUTO(keeping_free) struct keeping keeping = {.keeper = keeper, .input = input};
    if (!original_open(&keeping.original, layout->plan->scan, input, layout->resources.threads,
                       &keeper->next_entry, error) ||
        !add_items(&keeping, error)) {
        error->input = input; /* its own reader knows it as number 0 */
        return false;
    }
    store_recipe(&keeping);
    *undo = keeping.undo;
    return true;
}

void keeper_share_model(struct keeper *keeper)
{
    struct buffer *message = &keeper->model_message;
    if (message->size) {
        uint64_t *frame = (uint64_t *)message->data;
        *frame = annex_writer_position(keeper->writer, *frame);
    }
    comm_allgather(message);
    struct bytes rest = buffer_bytes(message);
    uint64_t position = get_u64(&rest);
    bool is_decoded = recipe_decode(get_bytes(&rest), &(struct recipe){0}, &keeper->model);
    assert(is_decoded);
    (void)is_decoded;
    keeper->model.position = position;
    while (rest.size) {
        uint32_t id = id_table_add(&keeper->model_frames, get_struct(&rest, sizeof(XXH128_hash_t)),
                                   sizeof(XXH128_hash_t));
        position = get_u64(&rest);
        if (id == keeper->model_positions.count)
            vec_append(&keeper->model_positions, position);
    }
}

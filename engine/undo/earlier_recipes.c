#include "undo/earlier_recipes.h"

#include "comm/comm.h"
#include "undo/undo_file.h"

#define WAY_OUT "merge the new inputs into another output, or give up undoing with --no-reversible"

struct review {
    const struct layout *layout;
    const struct input *output;
    struct undo_file file;
    struct reader *reader; /* of the earlier output */
    struct recipe recipe;
    struct item item;
    uint64_t *is_needed; /* by object */
};

static void review_free(struct review *review)
{
    undo_file_close(&review->file);
    reader_free(review->reader);
    recipe_free(&review->recipe);
    item_free(&review->item);
    free(review->is_needed);
}

static bool would_change(const struct review *review, const char *path, struct error *error)
{
    return fail(
        error,
        "%s: this merge would change the earlier values of %s, so it could not be undone; " WAY_OUT,
        review->output->label, path);
}

static bool sum_both_ways(struct review *review, uint64_t *of_chunks, uint64_t *of_values,
                          struct error *error)
{
    struct item_summing how = {.reader = review->reader,
                               .is_output = true,
                               .is_of_chunks = true,
                               .band_bytes = review->layout->resources.round_bytes};
    uint64_t sum;
    if (!item_sum(&review->item, &how, &sum, error))
        return false;
    *of_chunks += item_weigh(&review->item, sum);
    how.is_of_chunks = false;
    if (!item_sum(&review->item, &how, &sum, error))
        return false;
    *of_values += item_weigh(&review->item, sum);
    return true;
}

static bool review_input(struct review *review, const struct manifest_input *input,
                         struct manifest_undo *undo, struct error *error)
{
    const struct item *item = &review->item;
    *undo = (struct manifest_undo){.recipe = input->undo.recipe, .checksum = input->undo.checksum};
    if (!undo_file_read_recipe(&review->file, input, &review->recipe, error))
        return false;
    uint64_t of_chunks = 0;
    for (size_t line = 0; line < review->recipe.lines.count; line++) {
        if (!undo_file_item(&review->file, &review->recipe, line, &review->item, error))
            return false;
        if (!item->taken.path)
            continue;
        const struct object_layout *object = layout_find_kept(review->layout, item->taken.path);
        if (!object || (item->check == CHECK_UNDECODABLE && !object->chunk_source))
            return would_change(review, item->taken.path, error);
        review->is_needed[object->id] = true;
        if (item->check == CHECK_CHUNKS && input->undo.chunks_checksum &&
            !sum_both_ways(review, &of_chunks, &undo->checksum, error))
            return false;
    }
    return of_chunks == input->undo.chunks_checksum ||
           fail(error, "%s has changed since %s was merged into it; restore a copy, or " WAY_OUT,
                review->output->label, input->path);
}

static bool is_in_place(const struct item *item)
{
    const struct box whole = item_box(item);
    if (band_has_kept(item, &whole) || item->taken.rank != whole.rank)
        return false;
    for (int axis = 0; axis < whole.rank; axis++) {
        if (item->taken.origin[axis])
            return false;
    }
    return true;
}

static bool check_array(struct review *review, struct taking *taking,
                        const struct object_layout *object, struct error *error)
{
    struct item *item = &review->item;
    const struct description *found = reader_open(review->reader, 0, object->entry->path, error);
    if (!found)
        return false;
    item_set(item, object->entry->path, NULL, &found->info, found->rows);
    taking_begin(taking, object, 0, item);
    bool is_proved = is_in_place(item);
    AUTO_BUFFER struct buffer values = {0};
    for_each_band (band, item, review->layout->resources.round_bytes, review->output->id.size) {
        if (!is_proved || taking->is_verbatim)
            break;
        if (!band_read(review->reader, &band.box, item->info.type, &values, error))
            return false;
        if (!taking_prove(taking, item, &band.box, buffer_bytes(&values), &is_proved, error))
            return false;
    }
    return is_proved || would_change(review, object->entry->path, error);
}

static bool check_arrays(struct review *review, const struct own_blocks *blocks,
                         struct error *error)
{
    AUTO(taking_free) struct taking taking = {.layout = review->layout, .blocks = blocks};
    for_each_object (object, review->layout) {
        if (review->is_needed[object->id] && !check_array(review, &taking, object, error))
            return false;
    }
    return true;
}

static bool open_undo_file(struct review *review, const struct manifest *earlier,
                           struct error *error)
{
    const char *output = review->output->path;
    if (!earlier->undo.version)
        return fail(error,
                    "%s was merged without --reversible, so adding to it cannot be undone; leave "
                    "that out, or merge the new inputs into another output",
                    output);
    if (!comm_all_ok(undo_file_open(&review->file, output, earlier, error), error))
        return fail(error, "%s, or give up undoing with --no-reversible", error->text);
    return annex_check(review->file.path, &earlier->undo, -1, 0, error) ||
           fail(error, "%s: %s; restore it from a copy, or give up undoing with --no-reversible",
                review->file.path, error->text);
}

bool earlier_recipes_check(const struct layout *layout, const struct own_blocks *blocks,
                           const struct manifest *earlier, struct manifest_undo *undos,
                           struct error *error)
{
    const struct input *output = layout->set->inputs.at;
    AUTO(review_free)
    struct review review = {.layout = layout,
                            .output = output,
                            .reader = reader_for_file(output, layout->resources.threads),
                            .is_needed = xcalloc(layout->object_count, sizeof(uint64_t))};
    if (!open_undo_file(&review, earlier, error))
        return false;
    bool ok = true;
    for (size_t i = comm_rank(); ok && i < earlier->inputs.count; i += comm_size()) {
        if (!earlier->inputs.at[i].damage)
            ok = review_input(&review, &earlier->inputs.at[i], &undos[i], error);
    }
    if (!comm_all_ok(ok, error))
        return false;
    comm_allreduce_sum(review.is_needed, layout->object_count);
    if (input_scan_rank(output, comm_topology()) == comm_rank())
        ok = check_arrays(&review, blocks, error);
    return comm_all_ok(ok, error);
}

#include "origins/origins_build.h"

#include <string.h>

#include "comm/comm.h"
#include "layout/placement.h"
#include "origins/origin_map.h"
#include "read/rule_match.h"
#include "util/text.h"
#include "util/varint.h"

#define FRAME_BYTES MIB

struct builder {
    const struct layout *layout;
    const struct row_map *row_map;
    const struct manifest *earlier;
    struct origin_map map; /* of the dataset at hand */

    struct annex_writer *writer;
    struct buffer frame, last_path;
    struct id_table maps; /* in this frame: the columns of a table have the same one */
};

static uint64_t listed_input(const struct builder *builder, uint32_t input)
{
    const struct input *inputs = builder->layout->set->inputs.at;
    if (inputs[input].is_earlier_output)
        return EARLIER_OUTPUT;
    return builder->earlier->inputs.count + input - inputs->is_earlier_output;
}

/* Fills in what became of the rows of a table, or returns why that is not known. */
static const char *trace_rows(const struct row_map *row_map, const struct table *table,
                              struct origin_head *head)
{
    if (table->predicates.count)
        return "--where chose its rows, and which it left out is not recorded";
    if (table->inside)
        return "--inside chose its rows, and which it left out is not recorded";
    if (table->holder)
        return "its rows were chosen or moved with the events that hold them; ask for the event";
    if (table->seq && !table->is_regular)
        return "its rows were chosen or moved with their events, by values that are not recorded; "
               "ask for the event that its .seq names";
    head->first_row = table->part_starts[row_map->part];
    head->shuffled_rows = table->seq ? row_map->events.order.size : table->order.size;
    head->seed = head->shuffled_rows ? (uint64_t)row_map->options->shuffle : 0;
    if (table->choice)
        head->rows = (struct spans){table->choice->spans.at, table->choice->spans.count};
    return NULL;
}

typedef VEC(struct span) span_list;

static void list_kept_columns(const struct object_layout *object, span_list *spans)
{
    AUTO_VEC column_range_list kept = {0};
    hsize_t width = object->tile[object->rank - 1];
    if (object->ops.count)
        kept_columns(object, width, &kept);
    vec_each (range, &kept) {
        if (range->length < width)
            vec_append(spans, (struct span){range->start, range->start + range->length});
    }
}

/* Returns why the block cannot be traced, or NULL. */
static const char *add_block(struct builder *builder, const struct object_layout *object,
                             const struct block *block)
{
    const struct layout *layout = builder->layout;
    uint32_t input = block->head.input;
    struct conversion conversion;
    conversions_find(&layout->plan->scan->conversions, input, entry_source(object->entry),
                     &conversion);
    if (conversion.is_replaced)
        return "it is the union of the inputs' lists";
    if (layout->catalog->infos.at[block->head.info].fields.is_derived)
        return "-k computed it; ask for the same row of a dataset beside it";

    struct origin_block traced;
    size_t size = (size_t)object->rank * sizeof(hsize_t);
    traced.input = listed_input(builder, input);
    traced.added_axes = object_added_axes(object, input) + conversion.gains_axis;
    memcpy(traced.origin, block->origin, size);
    memcpy(traced.source, block->source, size);
    memcpy(traced.count, block->count, size);
    origin_map_add(&builder->map, &traced);
    return NULL;
}

static const char *map_array(struct builder *builder, const struct object_layout *object,
                             struct blocks blocks)
{
    const struct table *table = table_of(builder->row_map, object);
    AUTO_VEC span_list columns = {0};
    list_kept_columns(object, &columns);
    struct origin_head head = {.rank = object->rank, .columns = {columns.at, columns.count}};
    if (table && table->is_counts)
        return "-k computed it";
    const char *reason = table ? trace_rows(builder->row_map, table, &head) : NULL;
    origin_map_start(&builder->map, &head);
    vec_each (block, &blocks) {
        if (!reason && block_has_data(block))
            reason = add_block(builder, object, block);
    }
    return reason;
}

/* Under -a, the earlier output brings a stack, or else one value that all its inputs had. */
static void map_stacked_scalars(struct builder *builder, const struct object_layout *object)
{
    const struct manifest *earlier = builder->earlier;
    origin_map_start(&builder->map, &(struct origin_head){.rank = 1});
    for (uint64_t row = 0, listed = 0; row < object->dims[0]; row++) {
        struct origin_block block = {.input = listed_input(builder, object->stacked_inputs[row]),
                                     .added_axes = 1,
                                     .origin = {row},
                                     .count = {1}};
        while (listed < earlier->inputs.count && earlier->inputs.at[listed].damage)
            listed++;
        if (block.input == EARLIER_OUTPUT && object->planned->extends_stack) {
            block.added_axes = 0;
            block.source[0] = row;
        } else if (block.input == EARLIER_OUTPUT && listed < earlier->inputs.count) {
            block.input = listed++;
        }
        origin_map_add(&builder->map, &block);
    }
}

/* False if this rank has nothing to say of it. */
static bool map_object(struct builder *builder, const struct object_layout *object)
{
    struct blocks blocks = blocks_of(&builder->layout->blocks, object->id);
    bool is_of_boxes = info_is_of_boxes(object->info);
    bool is_own = object->action == ACTION_VALUE || is_of_boxes ? comm_is_root() : blocks.count > 0;
    if (!is_own || object->entry->attribute || object->rank <= 0 || object->planned->is_hidden)
        return false;
    if (is_of_boxes) {
        origin_map_set_unknown(&builder->map, "--points computed it, or --boxes-from brought it");
    } else if (object->stacked_inputs) {
        map_stacked_scalars(builder, object);
    } else if (object->action == ACTION_PLACE) {
        const char *reason = map_array(builder, object, blocks);
        if (reason)
            origin_map_set_unknown(&builder->map, reason);
    } else {
        AUTO_FREE char *rule = object_rule_text(object);
        AUTO_FREE char *reason = text_format("the rule %s computed it from all inputs", rule);
        origin_map_set_unknown(&builder->map, reason);
    }
    return true;
}

static void end_frame(struct builder *builder)
{
    if (builder->frame.size)
        annex_writer_add(builder->writer, buffer_bytes(&builder->frame), 0);
    buffer_free(&builder->frame);
    buffer_free(&builder->last_path);
    id_table_free(&builder->maps);
}

static void add_record(struct builder *builder, const char *path)
{
    struct bytes map = buffer_bytes(&builder->map.bytes);
    size_t known = builder->maps.keys.count;
    uint32_t id = id_table_add(&builder->maps, map.data, map.size);
    put_prefixed(&builder->frame, bytes_of(path, strlen(path)), &builder->last_path);
    put_varint(&builder->frame, known - id);
    if (id == known)
        put_blob(&builder->frame, map);
    if (builder->frame.size >= FRAME_BYTES)
        end_frame(builder);
}

void origins_build(struct embedded_annex *origins, const struct layout *layout,
                   const struct row_map *row_map, const struct manifest *earlier)
{
    /* A tool such as h5repack leaves them behind, and the earlier rows then cannot be traced. */
    struct error unused;
    if (earlier->origins.version == ORIGINS_VERSION &&
        annex_check(layout->set->output, &earlier->origins, -1, 0, &unused))
        origins->earlier = earlier->origins;
    origins->earlier.version = ORIGINS_VERSION;

    struct builder builder = {
        .layout = layout, .row_map = row_map, .earlier = earlier, .writer = &origins->writer};
    for_each_object (object, layout) {
        if (map_object(&builder, object))
            add_record(&builder, object->entry->path);
    }
    end_frame(&builder);
    buffer_free(&builder.map.bytes);
}

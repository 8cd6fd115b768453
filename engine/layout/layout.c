#include "layout/layout.h"

#include <inttypes.h>

#include "comm/comm.h"
#include "layout/block_build.h"
#include "layout/chunking.h"
#include "layout/dim_scale_check.h"
#include "layout/idle_tile_settings.h"
#include "layout/mismatch.h"
#include "layout/placement.h"
#include "layout/row_count_check.h"
#include "layout/schedule.h"
#include "layout/tile_origin.h"
#include "plan/fill_rule.h"
#include "read/scratch.h"
#include "util/arith.h"
#include "util/text.h"

/* Datasets that are compared share a layout rank. Regions may point into any, so then all do. */
static uint32_t *choose_layout_ranks(const struct layout *layout, const sample_list *samples)
{
    uint32_t *layout_ranks = xcalloc(layout->object_count, sizeof *layout_ranks);
    for (uint32_t id = 0; !layout->plan->has_regions && id < layout->object_count; id++)
        layout_ranks[id] = id % comm_size();
    vec_each (sample, samples)
        layout_ranks[sample->object] = layout_ranks[sample->group];
    return layout_ranks;
}

static bool counts_other_rows(const struct object_layout *object)
{
    if (object_is_filled(object->planned))
        return true;
    vec_each (op, &object->ops) {
        if (op->base != NOT_FOUND)
            return object_is_array(object);
    }
    return false;
}

static bool make_blocks(const struct layout *layout, const input_entry_list *all,
                        const uint32_t *layout_ranks, struct exchange *exchange,
                        struct error *error)
{
    AUTO_VEC VEC(uint32_t) counters = {0}; /* need a block even from an input that lacks them */
    for_each_object (object, layout) {
        if (counts_other_rows(object))
            vec_append(&counters, object->id);
    }
    struct reader *reader = scan_new_reader(layout->plan->scan, layout->resources.threads);
    bool ok = true;
    for_each_input (own, layout->catalog, all) {
        for (size_t i = own.first; ok && i < own.end; i++) {
            uint32_t id = all->at[i].entry;
            ok = !object_is_array(&layout->objects[id]) ||
                 block_build(layout, &layout->objects[id], &own.view, own.input, reader,
                             &exchange->to[layout_ranks[id]], error);
        }
        vec_each (id, &counters) {
            if (ok && !own.view.input_entries[*id])
                ok = block_build(layout, &layout->objects[*id], &own.view, own.input, reader,
                                 &exchange->to[layout_ranks[*id]], error);
        }
    }
    reader_free(reader);
    return ok;
}

struct misfit {
    const struct object_layout *object;
    char *text;
};

/* The way out of one fault may depend on those that other ranks have found. */
static void place_all(struct layout *layout)
{
    AUTO_BUFFER struct buffer placements = {0};
    AUTO_VEC VEC(struct misfit) misfits = {0};
    for_each_object (object, layout) {
        struct blocks blocks = blocks_of(&layout->blocks, object->id);
        struct error error;
        if (!blocks.count)
            continue;
        if (!placement_make(layout, object, blocks, &error)) {
            vec_append(&misfits, (struct misfit){.object = object, .text = xstrdup(error.text)});
            if (object->mismatch == MISMATCH_NONE)
                object->mismatch = MISMATCH_OTHER;
            else if (object->info->fields.is_scale &&
                     text_equal(layout->plan->rules->preset, "netcdf"))
                object->mismatch = mismatch_of_coordinate(layout, object, blocks);
        }
        placement_encode(layout, object, &placements);
    }
    comm_allgather(&placements);
    for (struct bytes rest = buffer_bytes(&placements); rest.size;)
        placement_decode(layout, &rest);

    vec_each (misfit, &misfits) {
        AUTO_FREE char *cause = misfit->text;
        AUTO_FREE char *advice = misfit->object->mismatch == MISMATCH_OTHER
                                     ? NULL
                                     : mismatch_advice(layout, misfit->object);
        AUTO_FREE char *text = advice ? text_format("%s; %s", cause, advice) : xstrdup(cause);
        notices_fault(layout->notices, misfit->object->entry->label, text);
    }
}

/* The notices from `first` on are this rank's own; all ranks made the earlier ones. */
static void gather_notices(struct layout *layout, size_t first)
{
    AUTO_BUFFER struct buffer notices = {0};
    if (!comm_is_root())
        notices_encode(layout->notices, first, &notices);
    comm_gather(&notices);
    notices_absorb(layout->notices, buffer_bytes(&notices));
}

static struct object_layout start_object(struct layout *layout, const struct output_object *planned)
{
    struct object_layout object = {.planned = planned,
                                   .id = planned->id,
                                   .entry = planned->entry,
                                   .info = planned->info,
                                   .action = planned->action,
                                   .rule_kind = planned->rule_kind,
                                   .type = planned->type,
                                   .element_size = planned->element_size,
                                   .has_pointers = planned->has_pointers,
                                   .rank = planned->rank,
                                   .unlimited = planned->unlimited};
    vec_each (op, &planned->ops)
        vec_append(&object.ops, *op);
    if (object.action < ACTION_VALUE)
        return object;

    /* It keeps this shape if no input has rows for it. */
    int rank = object.info->fields.rank, added_axes = object.rank - rank;
    object.dims = arena_adopt(&layout->arena, xcalloc((size_t)object.rank + 2, sizeof(hsize_t)));
    for (int axis = 0; axis < rank; axis++)
        object.dims[axis + added_axes] = object.info->dims[axis];
    return object;
}

bool layout_place(struct layout *layout, const struct plan *plan,
                  const input_entry_list *input_entries, const struct options *options,
                  struct error *error)
{
    *layout =
        (struct layout){.plan = plan,
                        .set = plan->set,
                        .catalog = plan->catalog,
                        .notices = plan->notices,
                        .storage = &options->storage,
                        .is_contiguous = options->storage.contiguous || plan->rules->is_contiguous,
                        .allow_ragged = options->allow_ragged,
                        .resources = resources_of(options),
                        .objects = xcalloc(plan->object_count, sizeof *layout->objects),
                        .object_count = plan->object_count};
    if (!options->dry_run)
        layout->scratch = arena_adopt(
            &layout->arena, scratch_folder(options, plan->set->output, inputs_bytes(plan->set)));
    for_each_object (planned, plan)
        layout->objects[planned->id] = start_object(layout, planned);

    tile_origin_count_axes(layout);
    idle_tile_settings_find(layout);
    AUTO_VEC sample_list samples = {0};
    row_count_samples(layout, &samples);
    AUTO_FREE uint32_t *layout_ranks = choose_layout_ranks(layout, &samples);
    size_t shared_notices = layout->notices->count;
    AUTO_EXCHANGE struct exchange exchange = exchange_new();
    if (!comm_all_ok(make_blocks(layout, input_entries, layout_ranks, &exchange, error), error))
        return false;
    comm_alltoallv(&exchange);
    blocks_decode(layout->objects, &exchange.inbox, &layout->blocks);
    arena_adopt(&layout->arena, exchange.inbox.data);
    exchange.inbox = (struct buffer){0};

    place_all(layout);
    row_count_check(layout, &samples, &layout->blocks);
    dim_scale_check(layout, input_entries);
    gather_notices(layout, shared_notices);
    return true;
}

void layout_schedule(struct layout *layout)
{
    chunking_choose(layout);
    AUTO_EXCHANGE struct exchange exchange = exchange_new();
    for_each_object (object, layout) {
        struct blocks blocks = blocks_of(&layout->blocks, object->id);
        if (blocks.count && object_is_array(object) && !object->rows_move)
            schedule_array(layout, object, blocks, comm_topology(),
                           layout->resources.round_bytes / 4, exchange.to);
    }
    comm_alltoallv(&exchange);
    layout->queue = exchange.inbox;
    exchange.inbox = (struct buffer){0};
    tasks_sort_by_input(layout, &layout->queue);
}

void layout_free(struct layout *layout)
{
    for_each_object (object, layout) {
        free(object->ops.at);
        element_layout_free(&object->element);
    }
    free(layout->objects);
    free(layout->blocks.at);
    buffer_free(&layout->queue);
    arena_free(&layout->arena);
}

struct reader *layout_new_reader(const struct layout *layout, unsigned threads)
{
    struct reader *reader = scan_new_reader(layout->plan->scan, threads);
    reader_shelve(reader, layout->scratch, layout->resources.round_bytes);
    return reader;
}

void layout_set_type(struct layout *layout, struct object_layout *object, hid_t type)
{
    struct buffer encoded = {0};
    type_encode(type, &encoded);
    object->type = arena_adopt_buffer(&layout->arena, &encoded);
    object->element_size = H5Tget_size(type);
    object->has_pointers = type_has_pointers(type);
    field_ops_bind(&object->ops, type);
}

void layout_notice_short_stack(const struct layout *layout, const struct object_layout *object)
{
    size_t files = plan_file_count(layout->plan);
    if (object->dims[0] < files)
        notices_add(layout->notices, object->entry->label,
                    "%s is in only %" PRIu64
                    " of the %zu inputs, so its stack has no entry for the others",
                    object->entry->label, (uint64_t)object->dims[0], files);
}

struct object_layout *layout_find(const struct layout *layout, const char *path)
{
    const struct output_object *planned = plan_find(layout->plan, path);
    return planned ? &layout->objects[planned->id] : NULL;
}

const struct object_layout *layout_find_kept(const struct layout *layout, const char *path)
{
    const struct object_layout *object = layout_find(layout, path);
    return object && object->action != ACTION_DROP ? object : NULL;
}

const struct object_layout *layout_follow_link(const struct layout *layout,
                                               const struct object_layout *link)
{
    const struct output_object *planned = plan_follow_link(layout->plan, link->planned);
    return planned ? &layout->objects[planned->id] : NULL;
}

#include "layout/layout.h"

#include "comm/comm.h"
#include "keys/seq_counts.h"
#include "layout/block_build.h"
#include "layout/chunking.h"
#include "layout/dim_scale_check.h"
#include "layout/placement.h"
#include "layout/queue.h"
#include "layout/row_count_check.h"
#include "layout/schedule.h"
#include "layout/value_merge.h"
#include "plan/loss_check.h"
#include "plan/plan_build.h"
#include "rows/buckets.h"
#include "util/arith.h"

/* Datasets that must be compared share a home. Regions can point into any, so then all do. */
static uint32_t *choose_layout_ranks(const struct plan *plan, const sample_list *samples)
{
    uint32_t *layout_ranks = xcalloc(plan->object_count, sizeof *layout_ranks);
    for (uint32_t id = 0; !plan->has_regions && id < plan->object_count; id++)
        layout_ranks[id] = id % comm_size();
    vec_each (sample, samples)
        layout_ranks[sample->object] = layout_ranks[sample->group];
    return layout_ranks;
}

static bool counts_other_rows(const struct output_object *object)
{
    vec_each (op, &object->ops) {
        if (op->base != NOT_FOUND)
            return object_is_array(object);
    }
    return false;
}

static bool make_blocks(struct merge *merge, const uint32_t *layout_ranks,
                        struct exchange *exchange, struct error *error)
{
    const struct plan *plan = &merge->plan;
    AUTO_VEC VEC(uint32_t) counters = {0}; /* need a block even from an input that lacks them */
    for_each_object (object, plan) {
        if (counts_other_rows(object))
            vec_append(&counters, object_id(plan, object));
    }
    AUTO_FREE const struct input_entry **held =
        xcalloc(plan->object_count, sizeof(struct input_entry *));
    struct input_view view = {&merge->catalog, held};
    struct reader *reader = reader_new(merge->set, merge->moving_rules, merge->resources.threads);
    const struct input_entry *input_entries = merge->input_entries.at;
    bool ok = true;
    for (size_t first = 0, end = 0; ok && first < merge->input_entries.count; first = end) {
        uint32_t input = input_entries[first].input;
        for (; end < merge->input_entries.count && input_entries[end].input == input; end++)
            held[input_entries[end].entry] = &input_entries[end];
        for (size_t i = first; ok && i < end; i++) {
            uint32_t id = input_entries[i].entry;
            ok = !object_is_array(&plan->objects[id]) ||
                 block_build(plan, &plan->objects[id], &view, input, reader,
                             &exchange->to[layout_ranks[id]], error);
        }
        vec_each (id, &counters) {
            if (ok && !held[*id])
                ok = block_build(plan, &plan->objects[*id], &view, input, reader,
                                 &exchange->to[layout_ranks[*id]], error);
        }
        for (size_t i = first; i < end; i++)
            held[input_entries[i].entry] = NULL;
    }
    reader_free(reader);
    return ok;
}

static bool place_own(struct merge *merge, const sample_list *samples, struct buffer *verdicts,
                      struct error *error)
{
    struct plan *plan = &merge->plan;
    for_each_object (object, plan) {
        struct blocks blocks = blocks_of(&merge->blocks, object_id(plan, object));
        if (!blocks.count)
            continue;
        if (!placement_make(plan, object, blocks, error))
            return false;
        placement_encode(plan, object, verdicts);
    }
    return row_count_check(plan, samples, &merge->blocks, error);
}

/* The notices from `first` on are this rank's own; all ranks made the earlier ones. */
static void gather_notices(struct plan *plan, size_t first)
{
    AUTO_BUFFER struct buffer notices = {0};
    for (size_t i = first; !comm_is_root() && i < plan->notices.count; i++)
        put_string(&notices, plan->notices.at[i]);
    comm_gather(&notices);
    for (struct bytes rest = buffer_bytes(&notices); rest.size;)
        plan_notice(plan, "%s", get_string(&rest));
}

static bool place_arrays(struct merge *merge, struct error *error)
{
    struct plan *plan = &merge->plan;
    AUTO_VEC sample_list samples = {0};
    row_count_samples(plan, &samples);
    AUTO_FREE uint32_t *layout_ranks = choose_layout_ranks(plan, &samples);
    AUTO_EXCHANGE struct exchange exchange = exchange_new();
    if (!comm_all_ok(make_blocks(merge, layout_ranks, &exchange, error), error))
        return false;
    comm_alltoallv(&exchange);
    merge->block_store = exchange.inbox;
    exchange.inbox = (struct buffer){0};
    blocks_decode(plan, &merge->block_store, &merge->blocks);

    AUTO_BUFFER struct buffer verdicts = {0};
    size_t shared_notices = plan->notices.count;
    if (!comm_all_ok(place_own(merge, &samples, &verdicts, error), error))
        return false;
    gather_notices(plan, shared_notices);
    comm_allgather(&verdicts);
    for (struct bytes rest = buffer_bytes(&verdicts); rest.size;)
        placement_decode(plan, &rest);
    return comm_all_ok(dim_scale_check(plan, &merge->input_entries, error), error);
}

static int compare_input_entries(const void *left, const void *right)
{
    const struct input_entry *a = left, *b = right;
    return a->entry == b->entry ? compare_u64(a->input, b->input) : compare_u64(a->entry, b->entry);
}

static bool merge_values(struct merge *merge, struct error *error)
{
    struct plan *plan = &merge->plan;
    AUTO_BUFFER struct buffer message = {0};
    vec_each (input_entry, &merge->input_entries) {
        if (value_needs_input_entries(&plan->objects[input_entry->entry]))
            put_struct(&message, input_entry, sizeof *input_entry);
    }
    comm_gather(&message);
    input_entry_list all = {(struct input_entry *)message.data,
                            message.size / sizeof(struct input_entry), 0};
    vec_sort(&all, compare_input_entries);

    bool ok = true;
    for (size_t id = 0, end = 0; ok && comm_is_root() && id < plan->object_count; id++) {
        size_t first = end;
        while (end < all.count && all.at[end].entry == id)
            end++;
        if (plan->objects[id].action == ACTION_VALUE)
            ok = value_merge(plan, &plan->objects[id], all.at + first, end - first, error);
    }
    return comm_all_ok(ok, error);
}

static void hand_out_tasks(struct merge *merge)
{
    AUTO_EXCHANGE struct exchange exchange = exchange_new();
    for_each_object (object, &merge->plan) {
        struct blocks blocks = blocks_of(&merge->blocks, object_id(&merge->plan, object));
        if (blocks.count && object_is_array(object) && !object_is_mapped(object))
            schedule_array(&merge->plan, object, blocks, comm_topology(),
                           merge->resources.round_bytes / 4, exchange.to);
    }
    comm_alltoallv(&exchange);
    merge->queue = exchange.inbox;
    exchange.inbox = (struct buffer){0};
    queue_sort_by_input(&merge->plan, &merge->queue);
}

static bool prepare_keys(struct merge *merge, struct error *error)
{
    if (!merge->options->keys.spec.table)
        return true;
    unsigned threads = merge->resources.threads;
    struct reader *reader = reader_new(merge->set, NULL, threads);
    bool ok = keys_open(&merge->keys, &merge->plan, &merge->input_entries, reader, threads,
                        merge->resources.round_bytes, error) &&
              seq_counts_compute(&merge->keys, &merge->plan, &merge->input_entries, reader, error);
    reader_free(reader);
    return ok;
}

static bool map_rows(struct merge *merge, struct error *error)
{
    struct row_inputs row_inputs = {.blocks = &merge->blocks,
                                    .keys = &merge->keys,
                                    .moving_rules = merge->moving_rules,
                                    .threads = merge->resources.threads,
                                    .round_bytes = merge->resources.round_bytes};
    return row_job_open(&merge->row_job, &merge->plan, row_inputs, error);
}

bool layout_output(struct merge *merge, struct error *error)
{
    merge->plan =
        (struct plan){merge->options, merge->set, &merge->catalog, .rules = &merge->rules};
    if (!comm_all_ok(plan_make(&merge->plan, error) && loss_check_datasets(&merge->plan, error),
                     error) ||
        !prepare_keys(merge, error) || !place_arrays(merge, error) || !merge_values(merge, error) ||
        !map_rows(merge, error))
        return false;
    chunking_choose(&merge->plan);
    hand_out_tasks(merge);
    return buckets_size(&merge->row_job.row_map, merge->resources.round_bytes, error);
}

void layout_part(struct merge *merge, uint32_t part)
{
    merge->part = part;
    row_job_shape_part(&merge->row_job, part);
    for_each_object (object, &merge->plan) {
        object->checksum = 0;
        object->checksum_is_partial = false;
    }
}

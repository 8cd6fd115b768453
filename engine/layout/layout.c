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
#include "plan/loss_check.h"
#include "plan/plan_build.h"
#include "plan/value_merge.h"
#include "rows/buckets.h"
#include "util/arith.h"

/* Datasets that must be compared share a home. Regions can point into any, so then all do. */
static uint32_t *choose_homes(const struct plan *plan, const sample_list *samples)
{
    uint32_t *homes = xcalloc(plan->target_count, sizeof *homes);
    for (uint32_t id = 0; !plan->has_regions && id < plan->target_count; id++)
        homes[id] = id % team_size();
    vec_each (sample, samples)
        homes[sample->target] = homes[sample->group];
    return homes;
}

static bool counts_other_rows(const struct target *target)
{
    vec_each (lane, &target->lanes) {
        if (lane->base != NOT_FOUND)
            return target_is_array(target);
    }
    return false;
}

static bool make_blocks(struct merge *merge, const uint32_t *homes, struct mail *mail,
                        struct error *error)
{
    const struct plan *plan = &merge->plan;
    AUTO_VEC VEC(uint32_t) counters = {0}; /* need a block even from an input that lacks them */
    for_each_target (target, plan) {
        if (counts_other_rows(target))
            vec_append(&counters, target_id(plan, target));
    }
    AUTO_FREE const struct holding **held = xcalloc(plan->target_count, sizeof(struct holding *));
    struct view view = {&merge->catalog, held};
    struct reader *reader = reader_new(merge->set, merge->moving_rules, merge->resources.threads);
    const struct holding *holdings = merge->holdings.at;
    bool ok = true;
    for (size_t first = 0, end = 0; ok && first < merge->holdings.count; first = end) {
        uint32_t input = holdings[first].input;
        for (; end < merge->holdings.count && holdings[end].input == input; end++)
            held[holdings[end].entry] = &holdings[end];
        for (size_t i = first; ok && i < end; i++) {
            uint32_t id = holdings[i].entry;
            ok = !target_is_array(&plan->targets[id]) ||
                 survey_block(plan, &plan->targets[id], &view, input, reader, &mail->to[homes[id]],
                              error);
        }
        vec_each (id, &counters) {
            if (ok && !held[*id])
                ok = survey_block(plan, &plan->targets[*id], &view, input, reader,
                                  &mail->to[homes[*id]], error);
        }
        for (size_t i = first; i < end; i++)
            held[holdings[i].entry] = NULL;
    }
    reader_free(reader);
    return ok;
}

static bool place_own(struct merge *merge, const sample_list *samples, struct buffer *verdicts,
                      struct error *error)
{
    struct plan *plan = &merge->plan;
    for_each_target (target, plan) {
        struct blocks blocks = blocks_of(&merge->blocks, target_id(plan, target));
        if (!blocks.count)
            continue;
        if (!placement_make(plan, target, blocks, error))
            return false;
        placement_encode(plan, target, verdicts);
    }
    return ragged_check(plan, samples, &merge->blocks, error);
}

/* The notices from `first` on are this rank's own; all ranks made the earlier ones. */
static void gather_notices(struct plan *plan, size_t first)
{
    AUTO_BUFFER struct buffer notices = {0};
    for (size_t i = first; !team_leads() && i < plan->notices.count; i++)
        put_string(&notices, plan->notices.at[i]);
    team_gather(&notices);
    for (struct bytes rest = buffer_bytes(&notices); rest.size;)
        plan_notice(plan, "%s", get_string(&rest));
}

static bool place_arrays(struct merge *merge, struct error *error)
{
    struct plan *plan = &merge->plan;
    AUTO_VEC sample_list samples = {0};
    ragged_samples(plan, &samples);
    AUTO_FREE uint32_t *homes = choose_homes(plan, &samples);
    AUTO_MAIL struct mail mail = mail_new();
    if (!team_agree(make_blocks(merge, homes, &mail, error), error))
        return false;
    mail_exchange(&mail);
    merge->block_store = mail.inbox;
    mail.inbox = (struct buffer){0};
    blocks_decode(plan, &merge->block_store, &merge->blocks);

    AUTO_BUFFER struct buffer verdicts = {0};
    size_t shared_notices = plan->notices.count;
    if (!team_agree(place_own(merge, &samples, &verdicts, error), error))
        return false;
    gather_notices(plan, shared_notices);
    team_share(&verdicts);
    for (struct bytes rest = buffer_bytes(&verdicts); rest.size;)
        placement_decode(plan, &rest);
    return team_agree(scales_check(plan, &merge->holdings, error), error);
}

static int compare_holdings(const void *left, const void *right)
{
    const struct holding *a = left, *b = right;
    return a->entry == b->entry ? compare_u64(a->input, b->input) : compare_u64(a->entry, b->entry);
}

static bool merge_values(struct merge *merge, struct error *error)
{
    struct plan *plan = &merge->plan;
    AUTO_BUFFER struct buffer message = {0};
    vec_each (holding, &merge->holdings) {
        if (value_needs_holdings(&plan->targets[holding->entry]))
            put_struct(&message, holding, sizeof *holding);
    }
    team_gather(&message);
    holding_list all = {(struct holding *)message.data, message.size / sizeof(struct holding), 0};
    vec_sort(&all, compare_holdings);

    bool ok = true;
    for (size_t id = 0, end = 0; ok && team_leads() && id < plan->target_count; id++) {
        size_t first = end;
        while (end < all.count && all.at[end].entry == id)
            end++;
        if (plan->targets[id].action == ACTION_VALUE)
            ok = value_merge(plan, &plan->targets[id], all.at + first, end - first, error);
    }
    return team_agree(ok, error);
}

static void hand_out_tasks(struct merge *merge)
{
    AUTO_MAIL struct mail mail = mail_new();
    for_each_target (target, &merge->plan) {
        struct blocks blocks = blocks_of(&merge->blocks, target_id(&merge->plan, target));
        if (blocks.count && target_is_array(target) && !target_is_mapped(target))
            schedule_array(&merge->plan, target, blocks, team_topology(),
                           merge->resources.round_bytes / 4, mail.to);
    }
    mail_exchange(&mail);
    merge->queue = mail.inbox;
    mail.inbox = (struct buffer){0};
    queue_sort_by_input(&merge->plan, &merge->queue);
}

static bool prepare_keys(struct merge *merge, struct error *error)
{
    if (!merge->options->key.table)
        return true;
    unsigned threads = merge->resources.threads;
    struct reader *reader = reader_new(merge->set, NULL, threads);
    bool ok = keys_open(&merge->keys, &merge->plan, &merge->holdings, reader, threads,
                        merge->resources.round_bytes, error) &&
              counts_take(&merge->keys, &merge->plan, &merge->holdings, reader, error);
    reader_free(reader);
    return ok;
}

static bool map_rows(struct merge *merge, struct error *error)
{
    struct feed feed = {.blocks = &merge->blocks,
                        .keys = &merge->keys,
                        .moving_rules = merge->moving_rules,
                        .threads = merge->resources.threads,
                        .round_bytes = merge->resources.round_bytes};
    return reshaper_open(&merge->reshaper, &merge->plan, feed, error);
}

bool layout_output(struct merge *merge, struct error *error)
{
    merge->plan =
        (struct plan){merge->options, merge->set, &merge->catalog, .rules = &merge->rules};
    if (!team_agree(plan_make(&merge->plan, error) && omissions_check_datasets(&merge->plan, error),
                    error) ||
        !prepare_keys(merge, error) || !place_arrays(merge, error) || !merge_values(merge, error) ||
        !map_rows(merge, error))
        return false;
    storage_choose(&merge->plan);
    hand_out_tasks(merge);
    return buckets_size(&merge->reshaper.mapping, merge->resources.round_bytes, error);
}

void layout_part(struct merge *merge, uint32_t part)
{
    merge->part = part;
    reshaper_shape_part(&merge->reshaper, part);
    for_each_target (target, &merge->plan) {
        target->checksum = 0;
        target->checksum_is_partial = false;
    }
}

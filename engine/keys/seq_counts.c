#include "keys/seq_counts.h"

#include <math.h>

#include "comm/comm.h"
#include "util/arith.h"
#include "util/log.h"

/* For a row's key, match, .seq and pair, and the table that counts it. */
#define BYTES_PER_ROW 64

static uint64_t piece_rows(const struct keys *keys)
{
    return keys->events.most_bytes / BYTES_PER_ROW;
}

/* Rows of one .seq in one input, for a rank that can see them. */
struct piece {
    uint32_t target; /* the .seq_cnt */
    uint32_t input;
    uint64_t how, first, rows;
};

/* By entry. */
struct role {
    uint32_t counted_by; /* of a .seq: its .seq_cnt, or 0 */
    uint32_t new_form;   /* of a .seq_cnt: 1 + its derived form */
};

static bool find_roles(struct plan *plan, struct role *roles)
{
    bool any = false;
    for_each_target (target, plan) {
        for_each_use (use, target->entry) {
            if (target->action == ACTION_DROP ||
                use_form(plan->catalog, use)->facts.is_derived != DERIVED_COUNTS)
                continue;
            AUTO_FREE char *path = path_beside(target->entry->path, plan->options->key.seq);
            uint32_t seq = catalog_find(plan->catalog, path, NULL);
            if (seq != NOT_FOUND)
                roles[seq].counted_by = target_id(plan, target);
            roles[target_id(plan, target)].new_form = 1 + use->form;
            target_set_type(plan, target, H5T_NATIVE_INT64);
            any = true;
        }
    }
    return any;
}

static bool check_all_countable(const struct plan *plan, const struct role *roles,
                                const holding_list *holdings, struct error *error)
{
    AUTO_FREE uint32_t *seq_input = xcalloc(plan->target_count, sizeof *seq_input); /* from 1 */
    for (size_t first = 0, end = 0; first < holdings->count;) {
        uint32_t input = holdings->at[first].input;
        for (; end < holdings->count && holdings->at[end].input == input; end++)
            seq_input[roles[holdings->at[end].entry].counted_by] = 1 + input;
        for (; first < end; first++) {
            const struct holding *holding = &holdings->at[first];
            const char *path = plan->targets[holding->entry].entry->path;
            if (!roles[holding->entry].new_form || !holding->rows ||
                seq_input[holding->entry] == 1 + input)
                continue;
            AUTO_FREE char *drop = target_suggest(&plan->targets[holding->entry], VERB_DROP);
            return fail(error,
                        "%s: %s must be made again, but its group has no keys to count; leave it "
                        "out with --rule %s",
                        plan_input(plan, input), path, drop);
        }
    }
    return true;
}

static void hand_out(const struct keys *keys, const struct role *roles,
                     const holding_list *holdings, struct mail *mail)
{
    const struct plan *plan = keys->events.plan;
    double along = 0;
    vec_each (holding, holdings) {
        struct piece piece = {roles[holding->entry].counted_by, holding->input,
                              .how = plan->catalog->forms.at[holding->form].facts.is_derived};
        for (; piece.target && piece.first < holding->rows; piece.first += piece_rows(keys)) {
            piece.rows = min_u64(piece_rows(keys), holding->rows - piece.first);
            along = fmod(along + M_SQRT2, 1); /* irrational steps spread evenly */
            put_struct(
                &mail->to[input_reader(&plan->set->inputs.at[piece.input], team_topology(), along)],
                &piece, sizeof piece);
        }
    }
    mail_exchange(mail);
}

static bool ask_for_seq(struct keys *keys, struct reader *reader, const struct piece *piece,
                        int64_t *seq, struct error *error)
{
    const struct plan *plan = keys->events.plan;
    const char *group = plan->targets[plan->targets[piece->target].entry->parent].entry->path;
    struct row_range range = {piece->input, group, piece->first, piece->rows};
    if (piece->how != NOT_DERIVED)
        return keys_request(keys, reader, (struct seq_request){range, piece->how, .seq = seq},
                            error);

    enum number_kind kind;
    if (!numbers_read((uint64_t *)seq, &kind, plan, reader, &range, plan->options->key.seq, error))
        return false;
    if (kind == NUMBER_REAL)
        return fail(
            error, "%s: the keys in %s are no integers; make them again with h5concat keys --force",
            plan_input(plan, piece->input), group);
    const struct event_source *source = &keys->events.sources[piece->input];
    for (uint64_t row = 0; row < piece->rows; row++)
        seq[row] += (uint64_t)seq[row] < source->rows ? (int64_t)source->first_row : 0;
    return true;
}

/* Each count goes to the rank that scanned the input that has its event. */
static void count_and_send(struct keys *keys, const struct piece *pieces, size_t piece_count,
                           const int64_t *seq, uint64_t *pairs)
{
    const struct input *inputs = keys->events.plan->set->inputs.at;
    AUTO_MAIL struct mail mail = mail_new();
    for (size_t i = 0; i < piece_count; seq += pieces[i++].rows) {
        uint64_t found =
            joiner_count(&keys->events.joiner, (const uint64_t *)seq, pieces[i].rows, pairs);
        for (const uint64_t *pair = pairs; pair < pairs + 2 * found; pair += 2) {
            struct seq_count count = {pieces[i].target, (int64_t)pair[0], pair[1]};
            const struct input *input = &inputs[events_input_of(&keys->events, count.value)];
            put_struct(&mail.to[input_keeper(input, team_topology())], &count, sizeof count);
        }
    }
    mail_exchange(&mail);
    for (struct bytes rest = buffer_bytes(&mail.inbox); rest.size;)
        vec_append(&keys->counts,
                   *(const struct seq_count *)get_struct(&rest, sizeof(struct seq_count)));
}

/* Counts pieces from the front of `rest`, as many as fit in the room of one. */
static bool count_some(struct keys *keys, struct reader *reader, struct bytes *rest, int64_t *seq,
                       uint64_t *pairs, struct error *error)
{
    const struct piece *pieces = (const struct piece *)rest->data;
    size_t count = 0;
    bool ok = true;
    for (uint64_t rows = 0; ok && rest->size && rows + pieces[count].rows <= piece_rows(keys);
         rows += pieces[count++].rows)
        ok = ask_for_seq(keys, reader, get_struct(rest, sizeof *pieces), seq + rows, error);
    if (!team_agree(keys_finish(keys, reader, ok, error), error))
        return false;
    count_and_send(keys, pieces, count, seq, pairs);
    return true;
}

static int compare_counts(const void *left, const void *right)
{
    const struct seq_count *a = left, *b = right;
    return a->target == b->target ? (a->value > b->value) - (a->value < b->value)
                                  : compare_u64(a->target, b->target);
}

static void combine(seq_count_list *counts)
{
    vec_sort(counts, compare_counts);
    size_t kept = 0;
    vec_each (count, counts) {
        if (kept && compare_counts(&counts->at[kept - 1], count) == 0)
            counts->at[kept - 1].count += count->count;
        else
            counts->at[kept++] = *count;
    }
    counts->count = kept;
}

static bool count_all(struct keys *keys, struct reader *reader, struct bytes pieces,
                      struct error *error)
{
    AUTO_FREE int64_t *seq = xmalloc(piece_rows(keys) * sizeof *seq);
    AUTO_FREE uint64_t *pairs = xmalloc(2 * sizeof *pairs * piece_rows(keys));
    size_t all = pieces.size, distinct = piece_rows(keys);
    while (team_any(pieces.size > 0)) {
        if (!keys->events.plan->options->quiet && all)
            log_progress("counting", 1 - (double)pieces.size / (double)all);
        if (!count_some(keys, reader, &pieces, seq, pairs, error))
            return false;
        if (keys->counts.count > 2 * distinct) { /* so that memory follows events, not rows */
            combine(&keys->counts);
            distinct = max_u64(distinct, keys->counts.count);
        }
    }
    return true;
}

static int compare_holdings(const void *left, const void *right)
{
    const struct holding *a = left, *b = right;
    return a->input == b->input ? compare_u64(a->entry, b->entry) : compare_u64(a->input, b->input);
}

static void replace_holdings(const struct keys *keys, const struct role *roles,
                             holding_list *holdings)
{
    size_t kept = 0;
    vec_each (holding, holdings) {
        if (!roles[holding->entry].new_form)
            holdings->at[kept++] = *holding;
    }
    holdings->count = kept;
    vec_each (count, &keys->counts) {
        struct holding holding = {(uint32_t)count->target,
                                  events_input_of(&keys->events, count->value),
                                  roles[count->target].new_form - 1, 0};
        if (holdings->count == kept || compare_holdings(vec_last(holdings), &holding) != 0)
            vec_append(holdings, holding);
        vec_last(holdings)->rows++;
    }
    vec_sort(holdings, compare_holdings);
}

bool counts_take(struct keys *keys, struct plan *plan, holding_list *holdings,
                 struct reader *reader, struct error *error)
{
    AUTO_FREE struct role *roles = xcalloc(plan->target_count, sizeof *roles);
    if (!find_roles(plan, roles))
        return true;
    if (!team_agree(check_all_countable(plan, roles, holdings, error), error))
        return false;
    AUTO_MAIL struct mail pieces = mail_new();
    hand_out(keys, roles, holdings, &pieces);
    if (!count_all(keys, reader, buffer_bytes(&pieces.inbox), error))
        return false;
    combine(&keys->counts);
    replace_holdings(keys, roles, holdings);
    return true;
}

#include "rows/slice_reader.h"

#include <string.h>

#include "comm/comm.h"
#include "hdf5/packed_values.h"
#include "layout/schedule.h"
#include "util/arith.h"

/* What a row costs beside its values: its mark in a piece, or its claim in the headcount. */
enum {
    MARK_BYTES = 4,
    CLAIM_BYTES = 48,
};

static bool is_read(const struct mapping *mapping, const struct column *column,
                    enum sweep_goal goal)
{
    if (goal == SWEEP_EVENTS && column->target->table != mapping->events.table)
        return false;
    return column->decides || (goal == SWEEP_ALL && column_is_dealt(column));
}

/* Only an array's home knows which inputs have its rows. */
static void hand_out(const struct feed *feed, const struct table *table,
                     const struct column *column, struct mail *mail)
{
    const struct mapping *mapping = feed->mapping;
    struct blocks blocks = blocks_of(feed->blocks, target_id(mapping->plan, column->target));
    AUTO_VEC row_task_list tasks = {0};
    for (size_t i = 0; blocks.count && i < table->slice_count; i++) {
        const struct slice *slice = &mapping->slices.at[table->first_slice + i];
        uint64_t step = column->decides ? slice->rows : column->task_rows;
        for (uint64_t row = 0; row < slice->rows; row += step)
            vec_append(&tasks,
                       (struct row_task){slice->first + row, min_u64(step, slice->rows - row),
                                         slice->owner, (uint32_t)(table->first_slice + i)});
    }
    schedule_rows(mapping->plan, column->target, blocks, team_topology(), &tasks, mail->to);
}

static struct errand next_errand(const struct mapping *mapping, enum sweep_goal goal,
                                 struct bytes *rest)
{
    struct errand errand = {.task = *rest};
    struct task task;
    struct part part;
    get_task(rest, &task);
    for (uint32_t i = 0; i < task.head.part_count; i++)
        get_part(rest, mapping->plan, &part);
    errand.task.size -= rest->size;

    const struct target *target = &mapping->plan->targets[task.head.target];
    const struct table *table = table_of(mapping, target);
    errand.column = column_of(mapping, target);
    errand.slice = task.head.slice;
    errand.first = task.box.start[0];
    errand.weight =
        sizeof(struct round_task) + task.head.part_count * sizeof(struct parcel) +
        task.box.count[0] * (target->is_variable ? team_size() : 1) *
            (errand.column->row_weight + (goal == SWEEP_ALL ? MARK_BYTES : CLAIM_BYTES));
    /* Rows that keep their order are read about when their part is written, and need not wait. */
    if (mapping->plan->options->shuffle == UNSET)
        errand.turn =
            (errand.slice - table->first_slice) * mapping->part_count / table->slice_count;
    return errand;
}

static int compare_errands(const void *left, const void *right)
{
    const struct errand *a = left, *b = right;
    const uint64_t keys[][2] = {{a->turn, b->turn},
                                {a->slice, b->slice},
                                {!a->column->decides, !b->column->decides},
                                {a->column->target->column, b->column->target->column},
                                {a->first, b->first}};
    return compare_in_turn(keys, COUNT_OF(keys));
}

void sweep_open(struct sweep *sweep, const struct feed *feed, enum sweep_goal goal)
{
    const struct mapping *mapping = feed->mapping;
    AUTO_MAIL struct mail mail = mail_new();
    vec_each (table, &mapping->tables) {
        vec_each (column, &table->columns) {
            if (is_read(mapping, column, goal))
                hand_out(feed, table, column, &mail);
        }
    }
    mail_exchange(&mail);
    *sweep =
        (struct sweep){feed,
                       {.plan = mapping->plan,
                        .reader = reader_new(mapping->plan->set, feed->moving_rules, feed->threads),
                        .keys = feed->keys,
                        .threads = feed->threads,
                        .most_bytes = feed->round_bytes},
                       .store = mail.inbox};
    mail.inbox = (struct buffer){0};
    for (struct bytes rest = buffer_bytes(&sweep->store); rest.size;)
        vec_append(&sweep->errands, next_errand(mapping, goal, &rest));
    vec_sort(&sweep->errands, compare_errands);
}

void sweep_close(struct sweep *sweep)
{
    reader_free(sweep->round.reader);
    buffer_free(&sweep->store);
    free(sweep->errands.at);
    free(sweep->sifted.kept);
    free(sweep->sifted.events);
}

/* The event table's rows are their own events, whatever a .seq from the inputs says. */
static void find_events(const struct mapping *mapping, struct sifted *sifted, const int64_t *seq)
{
    bool is_event_table = sifted->slice->table == mapping->events.table, stays = false;
    int64_t last = 0, place = 0;
    for (uint64_t row = 0; row < sifted->slice->rows; row++) {
        int64_t event = is_event_table ? (int64_t)(sifted->slice->first + row) : seq[row];
        if (row == 0 || event != last) {
            place = last = event;
            stays = mapping_move_event(mapping, &place);
        }
        sifted->kept[row] &= stays;
        sifted->events[row] = place;
    }
}

/* A compound may have numbers beside its values of variable length. To be freed. */
static unsigned char *own_bytes(const struct target *target, const struct round_task *task)
{
    AUTO_H5 hid_t type = type_decode(target->type);
    unsigned char *values = xcalloc(box_volume(&task->task.box), target->element_size);
    for (uint64_t i = 0, done = 0; i < task->task.head.part_count; i++) {
        uint64_t count = box_volume(&task->parcels[i].part.box);
        flat_copy_own_bytes(type, count, &task->parcels[i].flat,
                            values + done * target->element_size, false);
        done += count;
    }
    return values;
}

/* The slice's tasks start at `first` in the round, with all those that decide. */
static void sift(struct sweep *sweep, size_t first)
{
    const struct mapping *mapping = sweep->feed->mapping;
    const struct errand *errands = &sweep->errands.at[sweep->done];
    struct sifted *sifted = &sweep->sifted;
    const struct slice *slice = sifted->slice = &mapping->slices.at[errands[first].slice];
    const struct table *table = sifted->table = &mapping->tables.at[slice->table];
    sifted->kept = memset(xrealloc(sifted->kept, slice->rows, sizeof(bool)), true, slice->rows);
    if (table->seq)
        sifted->events = xrealloc(sifted->events, slice->rows, sizeof *sifted->events);

    for (size_t i = first; i < sweep->round.tasks.count && errands[i].column->decides &&
                           errands[i].slice == errands[first].slice;
         i++) {
        const struct round_task *task = &sweep->round.tasks.at[i];
        const struct target *target = errands[i].column->target;
        AUTO_FREE unsigned char *copy = target->is_variable ? own_bytes(target, task) : NULL;
        const unsigned char *values = target->is_variable ? copy : task->values;
        vec_each (predicate, &table->predicates) {
            if (predicate->target == target)
                predicate_apply(predicate, values, slice->rows, sifted->kept);
        }
        if (table->seq == target)
            find_events(mapping, sifted, (const int64_t *)values);
    }
}

static bool any_task(const struct plan *plan, const struct task *task)
{
    (void)plan, (void)task;
    return true;
}

/* Half a round, since all that is read is copied to be sent. */
static void fill_round(struct sweep *sweep)
{
    uint64_t weight = 0;
    for (size_t i = sweep->done; i < sweep->errands.count; i++) {
        const struct errand *errand = &sweep->errands.at[i];
        if (weight >= sweep->feed->round_bytes / 2 &&
            !(errand->column->decides && errand->slice == errand[-1].slice))
            break;
        struct bytes task = errand->task;
        round_take(&sweep->round, &task, any_task);
        weight += errand->weight;
    }
}

bool sweep_round(struct sweep *sweep, const struct sweep_hooks *hooks, struct error *error)
{
    fill_round(sweep);
    bool ok = round_assemble(&sweep->round, error);
    for (size_t i = 0; ok && i < sweep->round.tasks.count; i++) {
        const struct errand *errand = &sweep->errands.at[sweep->done + i];
        if (sweep->sifted.slice != &sweep->feed->mapping->slices.at[errand->slice]) {
            sift(sweep, i);
            ok = hooks->begin_slice(hooks->context, &sweep->sifted, error);
        }
        if (ok && hooks->take_task && column_is_dealt(errand->column))
            hooks->take_task(hooks->context, &sweep->sifted, errand->column,
                             &sweep->round.tasks.at[i]);
    }
    ok = ok && (!hooks->end_round || hooks->end_round(hooks->context, error));
    sweep->done += sweep->round.tasks.count;
    round_clear(&sweep->round);
    return team_agree(ok, error);
}

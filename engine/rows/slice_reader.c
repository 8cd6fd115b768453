#include "rows/slice_reader.h"

#include <string.h>

#include "comm/comm.h"
#include "hdf5/packed_values.h"
#include "layout/schedule.h"
#include "util/arith.h"

/* What a row costs beside its values: its index in a batch, or its offset request. */
enum {
    ROW_INDEX_BYTES = 4,
    REQUEST_BYTES = 48,
};

/* Only an array's layout rank knows which inputs have its rows. */
static void schedule_column(const struct row_inputs *row_inputs, const struct table *table,
                            const struct column *column, struct exchange *exchange)
{
    const struct row_map *row_map = row_inputs->row_map;
    struct blocks blocks = blocks_of(&row_map->layout->blocks, column->object->id);
    AUTO_VEC row_task_list tasks = {0};
    for (size_t i = 0; blocks.count && i < table->slice_count; i++) {
        const struct slice *slice = &row_map->slices.at[table->first_slice + i];
        uint64_t step = column->is_filter_column ? slice->rows : column->task_rows;
        for (uint64_t row = 0; row < slice->rows; row += step)
            vec_append(&tasks, (struct row_task){.first = slice->first + row,
                                                 .rows = min_u64(step, slice->rows - row),
                                                 .owner = slice->owner,
                                                 .slice = (uint32_t)(table->first_slice + i)});
    }
    schedule_rows(row_map->layout, column->object, blocks, comm_topology(), &tasks, exchange->to);
}

static struct slice_task next_slice_task(const struct row_map *row_map, enum slice_goal goal,
                                         struct bytes *rest)
{
    struct slice_task slice_task = {.task = *rest};
    struct task task;
    struct piece piece;
    get_task(rest, &task);
    for (uint32_t i = 0; i < task.head.piece_count; i++)
        get_piece(rest, row_map->layout, &piece);
    slice_task.task.size -= rest->size;

    const struct object_layout *object = &row_map->layout->objects[task.head.object];
    const struct table *table = &row_map->tables.at[row_map->slices.at[task.head.slice].table];
    slice_task.column = &table->columns.at[row_map->indexes[object->id].column];
    slice_task.slice = task.head.slice;
    slice_task.first = task.box.start[0];
    slice_task.estimated_bytes = sizeof(struct round_task) +
                                 task.head.piece_count * sizeof(struct piece_data) +
                                 task.box.count[0] * (object->has_pointers ? comm_size() : 1) *
                                     (slice_task.column->estimated_row_bytes +
                                      (goal == READ_ALL ? ROW_INDEX_BYTES : REQUEST_BYTES));
    /* Rows that keep their order are read about when their part is written, and need not wait. */
    if (row_map->options->shuffle == UNSET)
        slice_task.turn =
            (slice_task.slice - table->first_slice) * row_map->part_count / table->slice_count;
    return slice_task;
}

static int compare_slice_tasks(const void *left, const void *right)
{
    const struct slice_task *a = left, *b = right;
    const uint64_t keys[][2] = {{a->turn, b->turn},
                                {a->slice, b->slice},
                                {!a->column->is_filter_column, !b->column->is_filter_column},
                                {a->column->object->id, b->column->object->id},
                                {a->first, b->first}};
    return compare_in_turn(keys, COUNT_OF(keys));
}

void slice_reader_open(struct slice_reader *reader, const struct row_inputs *row_inputs,
                       enum slice_goal goal, const struct table *only)
{
    const struct row_map *row_map = row_inputs->row_map;
    AUTO_EXCHANGE struct exchange exchange = exchange_new();
    vec_each (table, &row_map->tables) {
        vec_each (column, &table->columns) {
            bool is_read = column->is_filter_column || (goal == READ_ALL && column_is_sent(column));
            if (is_read && (!only || table == only))
                schedule_column(row_inputs, table, column, &exchange);
        }
    }
    comm_alltoallv(&exchange);
    *reader = (struct slice_reader){
        .row_inputs = row_inputs,
        .round.source = {.layout = row_map->layout,
                         .reader = layout_new_reader(row_map->layout, row_inputs->threads),
                         .computed = row_inputs->computed},
        .store = exchange.inbox};
    exchange.inbox = (struct buffer){0};
    for (struct bytes rest = buffer_bytes(&reader->store); rest.size;)
        vec_append(&reader->slice_tasks, next_slice_task(row_map, goal, &rest));
    vec_sort(&reader->slice_tasks, compare_slice_tasks);
}

void slice_reader_close(struct slice_reader *reader)
{
    reader_free(reader->round.source.reader);
    buffer_free(&reader->store);
    free(reader->slice_tasks.at);
    free(reader->row_mask.columns.at);
    free(reader->row_mask.kept);
    free(reader->row_mask.events);
}

/* The event table's rows are their own events, whatever a .seq from the inputs says. */
static void find_events(const struct row_map *row_map, struct row_mask *row_mask,
                        const int64_t *seq)
{
    bool is_event_table = row_mask->slice->table == row_map->events.table, stays = false;
    int64_t last = 0, output_row = 0;
    for (uint64_t row = 0; row < row_mask->slice->rows; row++) {
        int64_t event = is_event_table ? (int64_t)(row_mask->slice->first + row) : seq[row];
        if (row == 0 || event != last) {
            output_row = last = event;
            stays = row_map_move_event(row_map, &output_row);
        }
        row_mask->kept[row] &= stays;
        row_mask->events[row] = output_row;
    }
}

/* With references, which mean nothing here, it has only the numbers of a compound. */
static const unsigned char *unpack(const struct object_layout *object,
                                   const struct round_task *task, struct arena *memory)
{
    AUTO_H5 hid_t type = type_decode(object->type);
    unsigned char *values =
        arena_adopt(memory, xcalloc(box_volume(&task->task.box), object->element_size));
    for (uint64_t i = 0, done = 0; i < task->task.head.piece_count; i++) {
        uint64_t count = box_volume(&task->pieces[i].piece.box);
        unsigned char *to = values + done * object->element_size;
        if (type_has_references(type))
            packed_copy_own_bytes(type, count, &task->pieces[i].packed, to, false);
        else
            packed_decode(type, count, buffer_bytes(&task->pieces[i].packed), NULL, to, memory,
                          &(struct error){0});
        done += count;
    }
    return values;
}

/* The slice's tasks start at `first` in the round, with all those that decide. */
static void filter_slice(struct slice_reader *reader, size_t first)
{
    const struct row_map *row_map = reader->row_inputs->row_map;
    const struct slice_task *slice_tasks = &reader->slice_tasks.at[reader->done];
    struct row_mask *row_mask = &reader->row_mask;
    const struct slice *slice = row_mask->slice = &row_map->slices.at[slice_tasks[first].slice];
    const struct table *table = row_mask->table = &row_map->tables.at[slice->table];
    row_mask->kept = memset(xrealloc(row_mask->kept, slice->rows, sizeof(bool)), true, slice->rows);
    if (table->seq)
        row_mask->events = xrealloc(row_mask->events, slice->rows, sizeof *row_mask->events);

    row_mask->columns.count = 0;
    for (size_t i = first;
         i < reader->round.tasks.count && slice_tasks[i].column->is_filter_column &&
         slice_tasks[i].slice == slice_tasks[first].slice;
         i++) {
        const struct round_task *task = &reader->round.tasks.at[i];
        const struct object_layout *object = slice_tasks[i].column->object;
        const struct column_values column = {.object = object,
                                             .at = object->has_pointers
                                                       ? unpack(object, task, &reader->round.memory)
                                                       : task->values};
        vec_append(&row_mask->columns, column);
    }
    vec_each (predicate, &table->predicates)
        predicate_apply(predicate, &row_mask->columns, slice->rows, row_mask->kept);
    if (table->inside)
        table->inside->apply(table->inside->context, &row_mask->columns, slice->rows,
                             row_mask->kept);
    if (table->seq)
        find_events(row_map, row_mask, (const int64_t *)values_of(&row_mask->columns, table->seq));
}

static bool any_task(const struct layout *layout, const struct task *task)
{
    (void)layout, (void)task;
    return true;
}

/* Half a round, since all that is read is copied to be sent. */
static void fill_round(struct slice_reader *reader)
{
    uint64_t estimated_bytes = 0;
    for (size_t i = reader->done; i < reader->slice_tasks.count; i++) {
        const struct slice_task *slice_task = &reader->slice_tasks.at[i];
        if (estimated_bytes >= reader->row_inputs->round_bytes / 2 &&
            !(slice_task->column->is_filter_column && slice_task->slice == slice_task[-1].slice))
            break;
        struct bytes task = slice_task->task;
        round_take(&reader->round, &task, any_task);
        estimated_bytes += slice_task->estimated_bytes;
    }
}

bool slice_reader_round(struct slice_reader *reader, const struct slice_hooks *hooks,
                        struct error *error)
{
    fill_round(reader);
    bool ok = round_assemble(&reader->round, error);
    for (size_t i = 0; ok && i < reader->round.tasks.count; i++) {
        const struct slice_task *slice_task = &reader->slice_tasks.at[reader->done + i];
        if (reader->row_mask.slice != &reader->row_inputs->row_map->slices.at[slice_task->slice]) {
            filter_slice(reader, i);
            ok = hooks->begin_slice(hooks->context, &reader->row_mask, error);
        }
        if (ok && hooks->add_task && column_is_sent(slice_task->column))
            hooks->add_task(hooks->context, &reader->row_mask, slice_task->column,
                            &reader->round.tasks.at[i]);
    }
    ok = ok && (!hooks->end_round || hooks->end_round(hooks->context, error));
    reader->done += reader->round.tasks.count;
    round_clear(&reader->round);
    return comm_all_ok(ok, error);
}

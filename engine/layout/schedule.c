#include "layout/schedule.h"

#include <math.h>
#include <string.h>

#include "layout/placement.h"
#include "layout/sparse.h"
#include "util/arith.h"

/* A piece of this size is worth opening its input for, rather than have another rank send it. */
#define OWN_READING_BYTES (128 * KIB)

enum {
    TASKS_PER_BLOCK = 16, /* enough to share a block out; more only lengthen the queues */
    TILES_PER_TASK = 16,  /* as many inputs as a reader keeps open */
    MAX_PART_ELEMENTS = 1 << 16,
};

/* A block, the range of its columns between two that are dropped, or one of its written chunks. */
struct block_strip {
    const struct block *block;
    struct column_range columns;
    hsize_t first_column; /* in the output, from the block's origin */
    const hsize_t *chunk; /* where it starts in the input; NULL for all */
};

struct overlap {
    uint64_t cell;
    uint32_t strip;
};

struct scheduler {
    const struct layout *layout;
    const struct object_layout *object;
    const struct topology *topology;
    struct buffer *queues;
    VEC(struct block_strip) strips;
    struct box whole;
    hsize_t cell[MAX_RANK];
    hsize_t part[MAX_RANK]; /* of a cell, on a piecewise route */
};

/* Values of variable length have no size until they are read, but their file bounds it. */
static uint64_t part_elements(const struct scheduler *scheduler, struct blocks blocks,
                              uint64_t most_bytes)
{
    uint64_t estimated_bytes = scheduler->object->element_size;
    vec_each (block, &blocks) {
        uint64_t volume = shape_volume(scheduler->object->rank, block->count);
        if (scheduler->object->has_pointers && volume)
            estimated_bytes =
                max_u64(estimated_bytes,
                        scheduler->layout->set->inputs.at[block->head.input].id.size / volume);
    }
    return max_u64(1, min_u64(MAX_PART_ELEMENTS, most_bytes / estimated_bytes));
}

static bool all_ranks_see(const struct scheduler *scheduler, struct blocks blocks)
{
    vec_each (block, &blocks) {
        if (scheduler->layout->set->inputs.at[block->head.input].node != EVERY_NODE)
            return false;
    }
    return true;
}

/* Uneven tiles reach a little into the next chunk, and theirs would be decoded for both. */
static void span_tiles(const struct object_layout *object, hsize_t *cell, uint64_t most)
{
    uint64_t spanned = 1;
    for (int step = 0; step < object->rank * TILES_PER_TASK; step++) {
        int axis = object->rank - 1 - step % object->rank;
        if (object->tile[axis] < object->dims[axis] && cell[axis] < object->dims[axis] &&
            spanned < TILES_PER_TASK && 2 * shape_volume(object->rank, cell) <= most) {
            cell[axis] *= 2;
            spanned *= 2;
        }
    }
}

/* A task spans the inputs' chunks where memory allows, so that few are decoded twice. */
static void choose_cell(struct scheduler *scheduler, struct blocks blocks, uint64_t most_bytes)
{
    const struct object_layout *object = scheduler->object;
    int rank = object->rank, skip = object->rule_kind == RULE_STACK;
    hsize_t *cell = scheduler->cell, unit[MAX_RANK];
    memcpy(unit, object->chunk ? object->chunk : object->dims, (size_t)rank * sizeof *unit);
    if (!object->chunk)
        shape_limit(rank, unit, max_u64(1, MIB / object->element_size));
    memcpy(cell, unit, (size_t)rank * sizeof *cell);
    if (route_is_piecewise(route_of(object))) {
        memcpy(scheduler->part, unit, (size_t)rank * sizeof *unit);
        shape_limit(rank, scheduler->part, part_elements(scheduler, blocks, most_bytes));
        return;
    }
    /* An unwritten chunk would send its task to be decoded, or to be filled. */
    if (object->is_undecodable || object->is_sparse)
        return;

    uint64_t most = max_u64(1, most_bytes / object->element_size);
    uint64_t wanted = shape_volume(rank, object->tile) / TASKS_PER_BLOCK;
    if (object->rule_kind == RULE_TILE && !object->chunk_source && all_ranks_see(scheduler, blocks))
        span_tiles(object, cell, most);
    cell[0] *= max_u64(1, min_u64(wanted, most) / shape_volume(rank, cell));
    vec_each (block, &blocks) {
        const hsize_t *chunk = block_has_data(block)
                                   ? scheduler->layout->catalog->infos.at[block->head.info].chunk
                                   : NULL;
        for (int axis = skip; chunk && axis < rank; axis++) {
            hsize_t length = min_u64(chunk[axis - skip], block->count[axis]);
            cell[axis] = max_u64(cell[axis], round_up(length, unit[axis]));
        }
        most = max_u64(most, chunk ? 2 * shape_volume(rank - skip, chunk) : 0);
    }
    for (int axis = 0; axis < rank; axis++) {
        while (cell[axis] > unit[axis] && shape_volume(rank, cell) > most)
            cell[axis] = round_up(cell[axis] / 2, unit[axis]);
    }
}

/* With all the chunks of its block. */
static void strip_frame(const struct scheduler *scheduler, const struct block_strip *strip,
                        struct box *box)
{
    int last = scheduler->object->rank - 1;
    box_set(box, last + 1, strip->block->origin, strip->block->count);
    box->start[last] += strip->first_column;
    box->count[last] = strip->columns.length;
}

/* It may be empty. */
static void strip_box(const struct scheduler *scheduler, const struct block_strip *strip,
                      struct box *box)
{
    strip_frame(scheduler, strip, box);
    const struct block *block = strip->block;
    const struct object_info *info = &scheduler->layout->catalog->infos.at[block->head.info];
    for (int skip = box->rank - info->fields.rank, axis = skip; strip->chunk && axis < box->rank;
         axis++) {
        hsize_t start = strip->chunk[axis - skip], source = block->source[axis];
        hsize_t first = max_u64(start, source);
        hsize_t end =
            min_u64(saturating_add(start, info->chunk[axis - skip]), source + box->count[axis]);
        box->start[axis] += first - source;
        box->count[axis] = end > first ? end - first : 0;
    }
}

static bool find_written_strips(struct scheduler *scheduler, const struct block *block)
{
    chunk_starts starts;
    if (!block_has_data(block) || !sparse_written_chunks(scheduler->object, block, &starts))
        return false;
    size_t rank = (size_t)scheduler->layout->catalog->infos.at[block->head.info].fields.rank;
    for (size_t at = 0; at < starts.count; at += rank)
        vec_append(&scheduler->strips,
                   (struct block_strip){.block = block,
                                        .columns.length = block->count[scheduler->object->rank - 1],
                                        .chunk = starts.at + at});
    return true;
}

static void find_strips(struct scheduler *scheduler, struct blocks blocks)
{
    vec_each (block, &blocks) {
        if (find_written_strips(scheduler, block))
            continue;
        AUTO_VEC column_range_list kept = {0};
        if (block_has_data(block))
            kept_columns(scheduler->object, block->count[scheduler->object->rank - 1], &kept);
        hsize_t column = 0;
        vec_each (column_range, &kept) {
            vec_append(&scheduler->strips, (struct block_strip){.block = block,
                                                                .columns = *column_range,
                                                                .first_column = column});
            column += column_range->length;
        }
    }
}

/* Numbers in [0, 1) that spread evenly, however many are taken. */
static double scatter(uint64_t n)
{
    return ldexp((double)((n * UINT64_C(0x9e3779b97f4a7c15)) >> 11), -53);
}

/* `source` is room for the piece to point into. False if the strip lies outside the cell. */
static bool make_piece(const struct scheduler *scheduler, const struct block_strip *strip,
                       const struct box *cell, struct piece *piece, hsize_t *source)
{
    const struct block *block = strip->block;
    int rank = scheduler->object->rank;
    struct box box;
    strip_box(scheduler, strip, &box);
    if (!box_intersect(&box, cell, &piece->box))
        return false;
    strip_frame(scheduler, strip, &box);
    for (int axis = 0; axis < rank; axis++)
        source[axis] = block->source[axis] + piece->box.start[axis] - box.start[axis];
    source[rank - 1] += strip->columns.start;
    piece->source = source;
    piece->stats = block->stats;

    /* Each dataset starts at another of the input's readers, so small ones spread out too. */
    double along = (double)box_index(&box, piece->box.start) / (double)box_volume(&box);
    const struct input *input = &scheduler->layout->set->inputs.at[block->head.input];
    uint32_t how = scheduler->layout->catalog->infos.at[block->head.info].fields.is_derived;
    uint32_t reader = how == DERIVED_COUNTS /* they are in its memory */
                          ? input_scan_rank(input, scheduler->topology)
                          : input_reader(input, scheduler->topology,
                                         fmod(along + scatter(block->head.object), 1));
    piece->head = (struct piece_head){.object = scheduler->object->id,
                                      .input = block->head.input,
                                      .reader = reader,
                                      .is_derived = how};
    return true;
}

static bool can_copy(const struct scheduler *scheduler, const struct block_strip *strip,
                     const struct piece *piece)
{
    const struct object_layout *object = scheduler->object;
    bool is_changed = object->ops.count && piece->stats[0].rows_before > 0;
    return !is_changed &&
           info_supplies_chunks(object,
                                &scheduler->layout->catalog->infos.at[strip->block->head.info]) &&
           box_lines_up(object, object->chunk, &piece->box, piece->source);
}

/* The strips that lie in one cell. */
struct overlaps {
    const struct overlap *at;
    size_t count;
};

static const struct block_strip *strip_of(const struct scheduler *scheduler,
                                          const struct overlap *overlap)
{
    return &scheduler->strips.at[overlap->strip];
}

/*
 * The reader of an element taken at random owns the task, so owning follows reading; but one that
 * reads most of it always does. It also tells whether all pieces can be copied.
 */
static uint32_t choose_owner(const struct scheduler *scheduler, uint64_t index,
                             const struct box *cell, struct overlaps overlaps, bool *all_copy)
{
    const struct object_layout *object = scheduler->object;
    uint32_t owner = (uint32_t)(index % scheduler->topology->rank_count);
    double rest = scatter(object->id + index + 1) * (double)box_volume(cell);
    *all_copy = !object->has_holes || object->is_undecodable;
    vec_each (overlap, &overlaps) {
        struct piece piece;
        hsize_t source[MAX_RANK];
        make_piece(scheduler, strip_of(scheduler, overlap), cell, &piece, source);
        *all_copy = *all_copy && can_copy(scheduler, strip_of(scheduler, overlap), &piece);
        bool is_most = 2 * box_volume(&piece.box) > box_volume(cell);
        if (rest >= 0 || is_most)
            owner = piece.head.reader;
        rest -= is_most ? INFINITY : (double)box_volume(&piece.box);
    }
    return owner;
}

/* A task for each piece. The owner NOT_FOUND stands for each one's reader. */
static void schedule_pieces(const struct scheduler *scheduler, enum route route, uint32_t owner,
                            const struct box *box, struct overlaps overlaps)
{
    vec_each (overlap, &overlaps) {
        struct piece piece;
        hsize_t source[MAX_RANK];
        if (!make_piece(scheduler, strip_of(scheduler, overlap), box, &piece, source))
            continue;
        struct buffer *queue = &scheduler->queues[owner == NOT_FOUND ? piece.head.reader : owner];
        put_task(queue,
                 (struct task_head){.object = scheduler->object->id,
                                    .route = route,
                                    .piece_count = 1,
                                    .ends_reduction = overlap == vec_last(&overlaps)},
                 &piece.box);
        put_piece(queue, scheduler->layout, &piece);
    }
}

static void schedule_parts(const struct scheduler *scheduler, enum route route, uint32_t owner,
                           const struct box *cell, struct overlaps overlaps)
{
    struct grid grid;
    struct box part;
    box_set(&part, cell->rank, NULL, cell->count);
    for (uint64_t i = 0, count = grid_over(&grid, &part, scheduler->part); i < count; i++) {
        grid_cell(&grid, i, &part);
        for (int axis = 0; axis < cell->rank; axis++)
            part.start[axis] += cell->start[axis];
        box_intersect(&part, cell, &part);
        schedule_pieces(scheduler, route, owner, &part, overlaps);
    }
}

static void schedule_cell(const struct scheduler *scheduler, uint64_t index, const struct box *cell,
                          struct overlaps overlaps)
{
    const struct object_layout *object = scheduler->object;
    enum route route = route_of(object);
    bool all_copy;
    uint32_t owner = choose_owner(scheduler, index, cell, overlaps, &all_copy);
    if (route == ROUTE_REDUCE) /* all inputs have all of it */
        owner = (uint32_t)((object->id + index) % scheduler->topology->rank_count);
    if (route_is_piecewise(route)) {
        schedule_parts(scheduler, route, route == ROUTE_SERIAL ? ROOT_RANK : owner, cell, overlaps);
        return;
    }
    if (all_copy) {
        schedule_pieces(scheduler, ROUTE_COPY, NOT_FOUND, cell, overlaps);
        return;
    }
    put_task(&scheduler->queues[owner],
             (struct task_head){
                 .object = object->id, .route = route, .piece_count = (uint32_t)overlaps.count},
             cell);
    vec_each (overlap, &overlaps) {
        struct piece piece;
        hsize_t source[MAX_RANK];
        make_piece(scheduler, strip_of(scheduler, overlap), cell, &piece, source);
        if (!piece.head.is_derived &&
            box_volume(&piece.box) * object->element_size >= OWN_READING_BYTES &&
            input_is_seen_by(&scheduler->layout->set->inputs.at[piece.head.input],
                             scheduler->topology, owner))
            piece.head.reader = owner;
        put_piece(&scheduler->queues[owner], scheduler->layout, &piece);
    }
}

static int compare_overlaps(const void *left, const void *right)
{
    const struct overlap *a = left, *b = right;
    return a->cell == b->cell ? compare_u64(a->strip, b->strip) : compare_u64(a->cell, b->cell);
}

void schedule_array(const struct layout *layout, const struct object_layout *object,
                    struct blocks blocks, const struct topology *topology, uint64_t most_bytes,
                    struct buffer *queues)
{
    struct scheduler scheduler = {
        .layout = layout, .object = object, .topology = topology, .queues = queues};
    struct grid all, touched;
    struct box box, cell;
    box_set(&scheduler.whole, object->rank, NULL, object->dims);
    if (box_volume(&scheduler.whole) == 0)
        return;
    choose_cell(&scheduler, blocks, most_bytes);
    uint64_t cell_count = grid_over(&all, &scheduler.whole, scheduler.cell);
    find_strips(&scheduler, blocks);

    AUTO_VEC VEC(struct overlap) overlaps = {0};
    for (uint32_t strip = 0; strip < scheduler.strips.count; strip++) {
        strip_box(&scheduler, &scheduler.strips.at[strip], &box);
        for (uint64_t i = 0, cells = grid_over(&touched, &box, scheduler.cell); i < cells; i++) {
            grid_cell(&touched, i, &cell);
            for (int axis = 0; axis < object->rank; axis++)
                cell.start[axis] /= scheduler.cell[axis];
            vec_append(&overlaps,
                       (struct overlap){.cell = box_index(&all.span, cell.start), .strip = strip});
        }
    }
    vec_sort(&overlaps, compare_overlaps);

    /* A cell in a hole has no pieces, and gets the fill value. */
    for (uint64_t index = 0, end = 0; index < cell_count; index++) {
        uint64_t first = end;
        if (object->is_sparse && first == overlaps.count)
            break;
        index = object->is_sparse ? overlaps.at[first].cell : index;
        while (end < overlaps.count && overlaps.at[end].cell == index)
            end++;
        grid_cell(&all, index, &cell);
        box_intersect(&cell, &scheduler.whole, &cell);
        schedule_cell(&scheduler, index, &cell,
                      (struct overlaps){.at = first < end ? &overlaps.at[first] : NULL,
                                        .count = end - first});
    }
    free(scheduler.strips.at);
}

static uint64_t end_row(const struct block_strip *strip)
{
    return strip->block->origin[0] + strip->block->count[0];
}

static void schedule_row_task(const struct scheduler *scheduler, const struct row_task *task,
                              const struct block_strip *strips)
{
    struct buffer *queue = &scheduler->queues[task->owner];
    struct box box = scheduler->whole;
    box.start[0] = task->first;
    box.count[0] = task->rows;
    AUTO_BUFFER struct buffer pieces = {0};
    struct task_head head = {
        .object = scheduler->object->id, .route = ROUTE_ENCODE, .slice = task->slice};
    for (const struct block_strip *strip = strips;
         strip <= vec_last(&scheduler->strips) &&
         strip->block->origin[0] < task->first + task->rows;
         strip++) {
        struct piece piece;
        hsize_t source[MAX_RANK];
        if (!make_piece(scheduler, strip, &box, &piece, source))
            continue;
        if (input_is_seen_by(&scheduler->layout->set->inputs.at[piece.head.input],
                             scheduler->topology, task->owner))
            piece.head.reader = task->owner;
        put_piece(&pieces, scheduler->layout, &piece);
        head.piece_count++;
    }
    put_task(queue, head, &box);
    buffer_append(queue, pieces.data, pieces.size);
}

void schedule_rows(const struct layout *layout, const struct object_layout *object,
                   struct blocks blocks, const struct topology *topology,
                   const row_task_list *tasks, struct buffer *queues)
{
    struct scheduler scheduler = {
        .layout = layout, .object = object, .topology = topology, .queues = queues};
    box_set(&scheduler.whole, object->rank, NULL, object->dims);
    find_strips(&scheduler, blocks);
    const struct block_strip *first = scheduler.strips.at;
    vec_each (task, tasks) {
        while (first && end_row(first) <= task->first)
            first++;
        if (first)
            schedule_row_task(&scheduler, task, first);
    }
    free(scheduler.strips.at);
}

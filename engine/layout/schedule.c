#include "layout/schedule.h"

#include <math.h>
#include <string.h>

#include "keys/key_datasets.h"
#include "layout/placement.h"
#include "util/arith.h"

enum {
    TASKS_PER_BLOCK = 16, /* enough to share a block out; more only lengthen the queues */
    MAX_RELAYED_ELEMENTS = 1 << 16,
};

/* A block, or the stretch of its columns between two that are dropped. */
struct piece {
    const struct block *block;
    struct stretch columns;
    hsize_t first_column; /* in the output, from the block's origin */
};

struct overlap {
    uint64_t cell;
    uint32_t piece;
};

struct cutter {
    const struct plan *plan;
    const struct target *target;
    const struct topology *topology;
    struct buffer *queues;
    VEC(struct piece) pieces;
    struct box whole;
    hsize_t cell[MAX_RANK];
};

static bool is_relayed(const struct target *target)
{
    return target->is_variable || target->action == ACTION_FOLD;
}

enum route route_of(const struct target *target)
{
    if (is_relayed(target))
        return ROUTE_RELAY;
    return target->chunk ? ROUTE_ENCODE : ROUTE_CONTIGUOUS;
}

/* What variable values weigh is unknown until they are read, but no more than their file. */
static uint64_t relayed_elements(const struct cutter *cutter, struct blocks blocks,
                                 uint64_t most_bytes)
{
    uint64_t weight = cutter->target->element_size;
    vec_each (block, &blocks) {
        uint64_t volume = shape_volume(cutter->target->rank, block->count);
        if (cutter->target->is_variable && volume)
            weight = max_u64(weight, cutter->plan->set->inputs.at[block->head.input].size / volume);
    }
    return max_u64(1, min_u64(MAX_RELAYED_ELEMENTS, most_bytes / weight));
}

/* A task spans the inputs' chunks where memory allows, so that few are decoded twice. */
static void choose_cell(struct cutter *cutter, struct blocks blocks, uint64_t most_bytes)
{
    const struct target *target = cutter->target;
    int rank = target->rank, skip = target->verb == VERB_STACK;
    hsize_t *cell = cutter->cell, unit[MAX_RANK];
    memcpy(unit, target->chunk ? target->chunk : target->dims, (size_t)rank * sizeof *unit);
    if (!target->chunk)
        shape_limit(rank, unit, max_u64(1, MIB / target->element_size));
    if (is_relayed(target))
        shape_limit(rank, unit, relayed_elements(cutter, blocks, most_bytes));
    memcpy(cell, unit, (size_t)rank * sizeof *cell);
    if (is_relayed(target) ||
        target->is_opaque) /* an unwritten chunk sends its task to be decoded */
        return;

    uint64_t most = max_u64(1, most_bytes / target->element_size);
    uint64_t wanted = shape_volume(rank, target->tile) / TASKS_PER_BLOCK;
    cell[0] *= max_u64(1, min_u64(wanted, most) / shape_volume(rank, unit));
    vec_each (block, &blocks) {
        const hsize_t *chunk =
            block_has_data(block) ? cutter->plan->catalog->forms.at[block->head.form].chunk : NULL;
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

static void piece_box(const struct cutter *cutter, const struct piece *piece, struct box *box)
{
    int last = cutter->target->rank - 1;
    box_set(box, last + 1, piece->block->origin, piece->block->count);
    box->start[last] += piece->first_column;
    box->count[last] = piece->columns.length;
}

static void find_pieces(struct cutter *cutter, struct blocks blocks)
{
    vec_each (block, &blocks) {
        AUTO_VEC stretch_list kept = {0};
        if (block_has_data(block))
            kept_columns(cutter->target, block->count[cutter->target->rank - 1], &kept);
        hsize_t column = 0;
        vec_each (stretch, &kept) {
            vec_append(&cutter->pieces, (struct piece){block, *stretch, column});
            column += stretch->length;
        }
    }
}

/* Numbers in [0, 1) that spread evenly, however many are taken. */
static double scatter(uint64_t n)
{
    return ldexp((double)((n * UINT64_C(0x9e3779b97f4a7c15)) >> 11), -53);
}

/* `source` is room for the part to point into. */
static void make_part(const struct cutter *cutter, const struct piece *piece,
                      const struct box *cell, struct part *part, hsize_t *source)
{
    const struct block *block = piece->block;
    int rank = cutter->target->rank;
    struct box box;
    piece_box(cutter, piece, &box);
    box_intersect(&box, cell, &part->box);
    for (int axis = 0; axis < rank; axis++)
        source[axis] = block->source[axis] + part->box.start[axis] - box.start[axis];
    source[rank - 1] += piece->columns.start;
    part->source = source;
    part->facts = block->facts;

    /* Each dataset starts at another of the input's readers, so small ones spread out too. */
    double along = (double)box_index(&box, part->box.start) / (double)box_volume(&box);
    const struct input *input = &cutter->plan->set->inputs.at[block->head.input];
    uint32_t how = cutter->plan->catalog->forms.at[block->head.form].facts.is_derived;
    uint32_t reader =
        how == DERIVED_COUNTS /* they are in its memory */
            ? input_keeper(input, cutter->topology)
            : input_reader(input, cutter->topology, fmod(along + scatter(block->head.target), 1));
    part->head = (struct part_head){block->head.target, block->head.input, reader, how};
}

static bool can_copy(const struct cutter *cutter, const struct piece *piece,
                     const struct part *part)
{
    const struct target *target = cutter->target;
    bool is_changed = target->lanes.count && part->facts[0].rows_before > 0;
    return !is_changed &&
           form_donates(target, &cutter->plan->catalog->forms.at[piece->block->head.form]) &&
           box_lines_up(target, target->chunk, &part->box, part->source);
}

static void schedule_cell(const struct cutter *cutter, uint64_t index, const struct box *cell,
                          const struct overlap *overlaps, uint32_t count)
{
    const struct target *target = cutter->target;
    uint32_t id = target_id(cutter->plan, target);
    uint32_t owner = (uint32_t)(index % cutter->topology->rank_count);
    struct part part;
    hsize_t source[MAX_RANK];

    /* The reader of an element taken at random owns the task, so owning follows reading. */
    double rest = scatter(id + index + 1) * (double)box_volume(cell);
    bool all_copy = !target->has_holes || target->is_opaque;
    for (uint32_t i = 0; i < count; i++) {
        const struct piece *piece = &cutter->pieces.at[overlaps[i].piece];
        make_part(cutter, piece, cell, &part, source);
        all_copy = all_copy && can_copy(cutter, piece, &part);
        if (rest >= 0 || 2 * box_volume(&part.box) > box_volume(cell))
            owner = part.head.reader;
        rest -=
            2 * box_volume(&part.box) > box_volume(cell) ? INFINITY : (double)box_volume(&part.box);
    }

    bool one_by_one = all_copy || is_relayed(target);
    if (!one_by_one)
        put_task(&cutter->queues[owner],
                 (struct task_head){id, route_of(target), .part_count = count}, cell);
    for (uint32_t i = 0; i < count; i++) {
        make_part(cutter, &cutter->pieces.at[overlaps[i].piece], cell, &part, source);
        if (one_by_one) {
            owner = all_copy ? part.head.reader : METADATA_RANK;
            put_task(&cutter->queues[owner],
                     (struct task_head){id, all_copy ? ROUTE_COPY : ROUTE_RELAY, 1,
                                        .ends_fold = i + 1 == count},
                     &part.box);
        }
        put_part(&cutter->queues[owner], cutter->plan, &part);
    }
}

static int compare_overlaps(const void *left, const void *right)
{
    const struct overlap *a = left, *b = right;
    return a->cell == b->cell ? compare_u64(a->piece, b->piece) : compare_u64(a->cell, b->cell);
}

void schedule_array(const struct plan *plan, const struct target *target, struct blocks blocks,
                    const struct topology *topology, uint64_t most_bytes, struct buffer *queues)
{
    struct cutter cutter = {plan, target, topology, .queues = queues};
    struct grid all, touched;
    struct box box, cell;
    box_set(&cutter.whole, target->rank, NULL, target->dims);
    if (box_volume(&cutter.whole) == 0)
        return;
    choose_cell(&cutter, blocks, most_bytes);
    uint64_t cell_count = grid_over(&all, &cutter.whole, cutter.cell);
    find_pieces(&cutter, blocks);

    AUTO_VEC VEC(struct overlap) overlaps = {0};
    for (uint32_t piece = 0; piece < cutter.pieces.count; piece++) {
        piece_box(&cutter, &cutter.pieces.at[piece], &box);
        for (uint64_t i = 0, cells = grid_over(&touched, &box, cutter.cell); i < cells; i++) {
            grid_cell(&touched, i, &cell);
            for (int axis = 0; axis < target->rank; axis++)
                cell.start[axis] /= cutter.cell[axis];
            vec_append(&overlaps, (struct overlap){box_index(&all.span, cell.start), piece});
        }
    }
    vec_sort(&overlaps, compare_overlaps);

    /* A cell in a hole has no parts, and gets the fill value. */
    for (uint64_t index = 0, end = 0; index < cell_count; index++) {
        uint64_t first = end;
        while (end < overlaps.count && overlaps.at[end].cell == index)
            end++;
        grid_cell(&all, index, &cell);
        box_intersect(&cell, &cutter.whole, &cell);
        schedule_cell(&cutter, index, &cell, first < end ? &overlaps.at[first] : NULL,
                      (uint32_t)(end - first));
    }
    free(cutter.pieces.at);
}

static uint64_t end_row(const struct piece *piece)
{
    return piece->block->origin[0] + piece->block->count[0];
}

static void schedule_row_task(const struct cutter *cutter, const struct row_task *task,
                              const struct piece *pieces)
{
    struct buffer *queue = &cutter->queues[task->owner];
    struct box box = cutter->whole;
    box.start[0] = task->first;
    box.count[0] = task->rows;
    AUTO_BUFFER struct buffer parts = {0};
    struct task_head head = {target_id(cutter->plan, cutter->target), ROUTE_ENCODE,
                             .slice = task->slice};
    for (const struct piece *piece = pieces;
         piece <= vec_last(&cutter->pieces) && piece->block->origin[0] < task->first + task->rows;
         piece++) {
        struct part part;
        hsize_t source[MAX_RANK];
        if (!piece->block->count[0])
            continue;
        make_part(cutter, piece, &box, &part, source);
        if (input_is_seen_by(&cutter->plan->set->inputs.at[part.head.input], cutter->topology,
                             task->owner))
            part.head.reader = task->owner;
        put_part(&parts, cutter->plan, &part);
        head.part_count++;
    }
    put_task(queue, head, &box);
    buffer_append(queue, parts.data, parts.size);
}

void schedule_rows(const struct plan *plan, const struct target *target, struct blocks blocks,
                   const struct topology *topology, const row_task_list *tasks,
                   struct buffer *queues)
{
    struct cutter cutter = {plan, target, topology, .queues = queues};
    box_set(&cutter.whole, target->rank, NULL, target->dims);
    find_pieces(&cutter, blocks);
    const struct piece *first = cutter.pieces.at;
    vec_each (task, tasks) {
        while (first && end_row(first) <= task->first)
            first++;
        if (first)
            schedule_row_task(&cutter, task, first);
    }
    free(cutter.pieces.at);
}

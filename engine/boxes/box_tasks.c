#include "boxes/box_tasks.h"

#include "layout/schedule.h"
#include "util/arith.h"
#include "util/threads.h"

/* Pairs of this size are sorted within a core's cache. */
#define STRETCH_BYTES MIB

void box_tasks_free(struct box_tasks *tasks)
{
    for (size_t i = 0; tasks->sorts && i < tasks->set_count; i++)
        pair_sort_free(&tasks->sorts[i]);
    free(tasks->sorts);
    free(tasks->stretches.at);
}

static uint64_t stretch_rows(const struct object_layout *object)
{
    uint64_t rows = STRETCH_BYTES / object_row_bytes(object),
             unit = object->chunk ? object->chunk[0] : 1;
    return max_u64(unit, rows - rows % unit);
}

static void add_stretches(struct box_tasks *tasks, struct stretch whole)
{
    uint64_t step = stretch_rows(whole.object), end = whole.object->dims[0];
    for (whole.first = comm_rank() * step; whole.first < end; whole.first += comm_size() * step) {
        whole.rows = min_u64(step, end - whole.first);
        vec_append(&tasks->stretches, whole);
    }
}

static bool distribute(struct box_tasks *tasks, struct error *error)
{
    const struct row_map *row_map = tasks->row_map;
    tasks->sorts = xcalloc(tasks->set_count, sizeof *tasks->sorts);
    for (size_t i = 0; i < tasks->set_count; i++) {
        struct point_set *set = &tasks->sets[i];
        struct pair_sort *sort = &tasks->sorts[i];
        bool is_whole = set->pairs.part_count < row_map->part_count;
        *sort = (struct pair_sort){.store = &set->pairs,
                                   .part = is_whole ? 0 : row_map->part,
                                   .box_count = tasks->box_count,
                                   .bucket_pairs = stretch_rows(set->rows),
                                   .is_needed_again = is_whole};
        if (!pair_sort_distribute(sort, error))
            return false;
        add_stretches(tasks, (struct stretch){.object = set->rows, .sort = sort});
        add_stretches(tasks, (struct stretch){.object = set->start,
                                              .values = (const unsigned char *)sort->starts});
    }
    for (int corner = LOW; tasks->copied && corner <= HIGH; corner++) {
        const char *path = row_map->options->boxes.corners.at[corner];
        add_stretches(tasks, (struct stretch){.object = layout_find(row_map->layout, path),
                                              .values = tasks->copied->arrays[corner].values.data});
    }
    return true;
}

static bool refuse_lost_pairs(const struct box_tasks *tasks, const struct object_layout *object,
                              struct error *error)
{
    return fail(error,
                "%s: the pairs for %s have changed on their way; check the storage of --scratch, "
                "and run it again",
                tasks->row_map->layout->set->output, object->entry->path);
}

struct filling {
    const struct box_tasks *tasks;
    struct round *round;
    VEC(struct buffer) values; /* by task */
};

static bool finish_task(void *context, size_t index, unsigned thread, struct error *error)
{
    (void)thread;
    const struct filling *filling = context;
    const struct stretch *stretch = &filling->tasks->stretches.at[filling->tasks->done + index];
    struct buffer *values = &filling->values.at[index];
    if (stretch->sort &&
        !pair_sort_finish(stretch->sort, stretch->first / stretch->sort->bucket_pairs, values))
        return refuse_lost_pairs(filling->tasks, stretch->object, error);
    dataset_checksum_add_box(filling->round->source.checksums, SUM_AS_READ, stretch->object,
                             &filling->round->tasks.at[index].task.box, buffer_bytes(values));
    return true;
}

static bool start_task(const struct stretch *stretch, struct filling *filling, struct error *error)
{
    const struct object_layout *object = stretch->object;
    struct round_task task = {.task.head = {.object = object->id, .route = route_of(object)}};
    box_set(&task.task.box, object->rank, NULL, object->dims);
    task.task.box.start[0] = stretch->first;
    task.task.box.count[0] = stretch->rows;
    vec_append(&filling->round->tasks, task);
    vec_append(&filling->values, (struct buffer){0});
    if (stretch->sort)
        return pair_sort_take(stretch->sort, stretch->first / stretch->sort->bucket_pairs,
                              vec_last(&filling->values), error);
    uint64_t size = object_row_bytes(object);
    buffer_append(vec_last(&filling->values), stretch->values + stretch->first * size,
                  stretch->rows * size);
    return true;
}

static bool fill_round(struct box_tasks *tasks, struct round *round, struct error *error)
{
    const struct resources *resources = &tasks->row_map->layout->resources;
    struct filling filling = {.tasks = tasks, .round = round};
    bool ok = true;
    for (uint64_t i = tasks->done, bytes = 0;
         ok && i < tasks->stretches.count && bytes < resources->round_bytes / 2; i++) {
        ok = start_task(&tasks->stretches.at[i], &filling, error);
        bytes += vec_last(&filling.values)->size;
    }
    ok = ok && parallel_for(resources->threads, round->tasks.count, finish_task, &filling, error);
    for (size_t i = 0; i < filling.values.count; i++)
        round->tasks.at[i].values = arena_adopt(&round->memory, filling.values.at[i].data);
    tasks->done += round->tasks.count;
    free(filling.values.at);
    return comm_all_ok(ok, error);
}

/* So that --verify reaches back to the pairs as they were found. */
static bool check_all_came(struct box_tasks *tasks, struct error *error)
{
    for (size_t i = 0; i < tasks->set_count; i++) {
        struct pair_sort *sort = &tasks->sorts[i];
        comm_allreduce_sum(&sort->checksum, 1);
        if (sort->checksum != sort->store->parts[sort->part].checksum)
            return refuse_lost_pairs(tasks, tasks->sets[i].rows, error);
    }
    return true;
}

static bool next_round(void *context, struct round *round, double *left, struct error *error)
{
    struct box_tasks *tasks = context;
    if (!tasks->sorts && !distribute(tasks, error))
        return false;
    uint64_t done_and_all[] = {tasks->done, tasks->stretches.count};
    comm_allreduce_sum(done_and_all, COUNT_OF(done_and_all));
    *left = (double)(done_and_all[1] - done_and_all[0]) / (double)done_and_all[1];
    return *left > 0 ? fill_round(tasks, round, error) : check_all_came(tasks, error);
}

/* There is one pass, for all tasks, since a dry run has none of these. */
static void begin_pass(void *context, task_filter *wanted)
{
    (void)context, (void)wanted;
}

struct task_source box_tasks_source(struct box_tasks *tasks)
{
    return (struct task_source){.begin = begin_pass, .next_round = next_round, .context = tasks};
}

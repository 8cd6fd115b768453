/*
 * Runs a kernel on threads, each over one range of the elements. It starts them itself, since this
 * folder builds without the engine and its pool.
 */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "executor.h"
#include "kernels.h"

enum {
    MAX_THREADS = 256,
    BLOCK_POINTS = 256,
    BLOCK_CANDIDATES = 1024,
    MIN_ROWS_PER_THREAD = 1 << 15, /* fewer take less time than starting a thread */
};

struct range {
    const struct join_work *work;
    enum join_kernel kernel;
    bool on_own_thread;
    uint64_t *to; /* with the next, of a copy */
    const uint64_t *from;
    uint64_t begin, end;
    pthread_t thread;
};

static void share_out(unsigned most_threads, void *(*run)(void *), struct range whole,
                      uint64_t rows_per_element)
{
    uint64_t threads = whole.end * rows_per_element / MIN_ROWS_PER_THREAD + 1;
    threads = threads < most_threads ? threads : most_threads;
    threads = threads < MAX_THREADS ? threads : MAX_THREADS;

    struct range ranges[MAX_THREADS];
    for (uint64_t i = 0; i < threads; i++) {
        struct range *range = &ranges[i];
        *range = whole;
        range->begin = whole.end * i / threads;
        range->end = whole.end * (i + 1) / threads;
        if (i + 1 < threads && pthread_create(&range->thread, NULL, run, range) == 0)
            range->on_own_thread = true;
        else
            run(range);
    }
    for (uint64_t i = 0; i < threads; i++) {
        if (ranges[i].on_own_thread)
            pthread_join(ranges[i].thread, NULL);
    }
}

/* Inlined with constants, which take the choice of table and the loops over words out of it. */
PORTABLE void probe(struct join_work work, enum join_table table, uint64_t width, uint64_t begin,
                    uint64_t end)
{
    work.table = table;
    work.width = width;
    for (uint64_t row = begin; row < end;) {
        const uint64_t *key = work.probe_keys + row * width;
        uint64_t match = work.matches[row++] = join_find(&work, key);
        /* An event's rows mostly lie together, and only a perfect hash is cheaper than asking. */
        while (table != JOIN_PERFECT && row < end &&
               join_keys_equal(key, work.probe_keys + row * width, width))
            work.matches[row++] = match;
    }
}

PORTABLE void probe_windows(const struct join_work *work, uint64_t begin, uint64_t end)
{
    for (uint64_t row = begin; row < end;) {
        const struct join_window *found = join_find_window(work, work->probe_keys[row]);
        const struct join_window window = found ? *found : (struct join_window){.row = JOIN_NO_ROW};
        do
            work->matches[row++] = window.row;
        while (row < end && join_window_holds(&window, work->probe_keys[row]));
    }
}

struct candidate {
    uint32_t point, box;
};

PORTABLE void test_candidates(const struct join_work *work, uint64_t first,
                              const struct candidate *candidates, size_t count)
{
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(&work->boxes[candidates[i].box].last[1]);
    for (size_t i = 0; i < count; i++) {
        uint64_t point = first + candidates[i].point;
        work->matches[point] = join_match_box(work->matches[point], &work->boxes[candidates[i].box],
                                              work->probe_keys + point * work->width, work->width);
    }
}

/*
 * A slot, its entries and their boxes are three waits for memory in a row. A GPU hides them behind
 * other threads. A core takes each step for a block of points, so that their waits overlap.
 */
PORTABLE void count_block(const struct join_work *work, const struct join_level *level,
                          uint64_t first, uint32_t count, struct candidate *candidates)
{
    struct join_look looks[BLOCK_POINTS];
    uint32_t busy[BLOCK_POINTS] = {0}, busy_count = 0;
    size_t found = 0;
    for (uint32_t i = 0; i < count; i++) {
        looks[i] = join_look_of(work, level, work->probe_keys + (first + i) * work->width);
        __builtin_prefetch(looks[i].slot);
    }
    for (uint32_t i = 0; i < count; i++) {
        __builtin_prefetch(work->entries + (*looks[i].slot >> 32));
        busy[busy_count] = i;
        busy_count += *looks[i].slot != 0;
    }
    for (uint32_t i = 0; i < busy_count; i++) {
        const struct join_look look = looks[busy[i]];
        const uint64_t *entry = work->entries + (*look.slot >> 32);
        for (const uint64_t *end = entry + (*look.slot & JOIN_LOW_HALF); entry < end; entry++) {
            __builtin_prefetch(&work->boxes[*entry & JOIN_LOW_HALF]);
            candidates[found] = (struct candidate){.point = busy[i], .box = (uint32_t)*entry};
            found += *entry >> 32 == look.tag;
            if (found == BLOCK_CANDIDATES) {
                test_candidates(work, first, candidates, found);
                found = 0;
            }
        }
    }
    test_candidates(work, first, candidates, found);
}

PORTABLE void count_points(struct join_work work, uint64_t axes, uint64_t real_axes, uint64_t begin,
                           uint64_t end)
{
    struct candidate candidates[BLOCK_CANDIDATES] = {{0}};
    work.width = axes;
    work.real_axes = real_axes;
    for (uint64_t first = begin; first < end; first += BLOCK_POINTS) {
        uint32_t count = end - first < BLOCK_POINTS ? (uint32_t)(end - first) : BLOCK_POINTS;
        memset(work.matches + first, 0, count * sizeof *work.matches);
        for (uint64_t level = 0; level < work.level_count; level++)
            count_block(&work, &work.levels[level], first, count, candidates);
    }
}

static void *run_kernel(void *argument)
{
    const struct range *range = argument;
    const struct join_work work = *range->work; /* copies that no store can alias */
    const uint64_t begin = range->begin, end = range->end;
    const enum join_kernel kernel = range->kernel;
    if (kernel == JOIN_BOX_COUNT && work.real_axes == 7) {
        count_points(work, 3, 7, begin, end);
    } else if (kernel == JOIN_BOX_COUNT) {
        count_points(work, work.width, work.real_axes, begin, end);
    } else if (kernel == JOIN_BOX_LIST) {
        for (uint64_t point = begin; point < end; point++)
            join_list_point(&work, point);
    } else if (kernel != JOIN_PROBE || work.table == JOIN_BOXES) {
        for (uint64_t index = begin; index < end; index++)
            join_run_kernel(kernel, &work, index);
    } else if (work.table == JOIN_WINDOWS) {
        probe_windows(&work, begin, end);
    } else if (work.table == JOIN_PERFECT && work.width == 1) {
        probe(work, JOIN_PERFECT, 1, begin, end);
    } else if (work.width == 1) {
        probe(work, JOIN_OPEN, 1, begin, end);
    } else {
        probe(work, work.table, work.width, begin, end);
    }
    return NULL;
}

static bool launch(struct join_executor *self, unsigned stream, enum join_kernel kernel,
                   const struct join_work *work, uint64_t count)
{
    (void)stream;
    share_out(
        self->threads, run_kernel, (struct range){.work = work, .kernel = kernel, .end = count},
        kernel == JOIN_SUM || kernel == JOIN_FILL || kernel == JOIN_BOX_SUM ? JOIN_TILE_ROWS : 1);
    return true;
}

static bool wait_for(struct join_executor *self, unsigned stream)
{
    (void)self, (void)stream;
    return true;
}

static void *allocate(struct join_executor *self, enum join_memory kind, size_t size)
{
    (void)kind;
    void *memory = malloc(size);
    if (!memory)
        self->failure = "out of memory";
    return memory;
}

static void release(enum join_memory kind, void *memory)
{
    (void)kind;
    free(memory);
}

void join_cpu_open(struct join_executor *executor, unsigned threads)
{
    *executor = (struct join_executor){.name = "CPU",
                                       .threads = threads,
                                       .allocate = allocate,
                                       .release = release,
                                       .launch = launch,
                                       .wait = wait_for};
}

static void *run_copy(void *argument)
{
    const struct range *range = argument;
    memcpy(range->to + range->begin, range->from + range->begin,
           (range->end - range->begin) * sizeof *range->to);
    return NULL;
}

void join_cpu_copy(unsigned threads, uint64_t *to, const uint64_t *from, uint64_t words)
{
    share_out(threads, run_copy, (struct range){.to = to, .from = from, .end = words}, 1);
}

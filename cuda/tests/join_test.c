/*
 * Every kind of table, on every executor, against sorting and searching. Built alone by
 *
 *   cd cuda && nvcc -O2 -o join-test *.c *.cu tests/join_test.c tests/mock_executor.c
 */
#include <stdlib.h>
#include <string.h>

#include "../../tests/lib/tap.h"
#include "../box_grids.h"
#include "../kernels.h"
#include "box_scenes.h"
#include "mock_executor.h"

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

enum {
    THREADS = 4,
    MANY = 70001, /* enough for several threads, and a multiple of nothing */
    MAX_WIDTH = 5,
    SMALL_BATCH_WORDS = 10007,
};

static uint64_t keys[MANY * MAX_WIDTH], probes[MANY * MAX_WIDTH], results[2 * MANY];
static struct join_window windows[MANY];

static uint64_t anything(uint64_t i)
{
    (void)i;
    return random_word();
}

static uint64_t dense(uint64_t i)
{
    return 1000 + i * 7919 % MANY;
}

static uint64_t with_gaps(uint64_t i)
{
    return 4 * i + random_word() % 4;
}

static uint64_t strided(uint64_t i)
{
    return 5 + dense(i) * 3000000024;
}

static uint64_t around_zero(uint64_t i)
{
    return 6 * (i - MANY / 2);
}

static uint64_t at_the_top(uint64_t i)
{
    return UINT64_MAX - i;
}

static uint64_t extreme(uint64_t i)
{
    return (const uint64_t[]){UINT64_MAX, 0, UINT64_C(1) << 63, INT64_MAX, UINT64_C(1) << 32}[i];
}

static uint64_t run_subrun_event(uint64_t i)
{
    return (const uint64_t[]){11981, i / 3 % 16, i / 3 / 16 * 10}[i % 3];
}

static uint64_t few_and_dense(uint64_t i)
{
    return anything(i) % 999;
}

static uint64_t few_and_sparse(uint64_t i)
{
    uint64_t value = few_and_dense(i);
    return join_hash(&value, 1);
}

static uint64_t in_runs(uint64_t i)
{
    return i < 900 ? UINT64_MAX : i / 301;
}

/* They all want the last slot of a small table, so their chain wraps round its end. */
static uint64_t colliding(uint64_t i)
{
    for (;;) {
        uint64_t key = anything(i);
        if ((~join_hash(&key, 1) & 1023) == 0)
            return key;
    }
}

static const struct sample {
    const char *name;
    uint64_t (*word)(uint64_t i);
    uint64_t rows, width;
    enum join_table table;
} samples[] = {
    {"no keys", dense, 0, 1, JOIN_OPEN},
    {"one key", anything, 1, 1, JOIN_PERFECT},
    {"dense keys", dense, MANY, 1, JOIN_PERFECT},
    {"keys with gaps", with_gaps, MANY, 1, JOIN_PERFECT},
    {"strided keys", strided, MANY, 1, JOIN_PERFECT},
    {"keys around zero", around_zero, MANY, 1, JOIN_PERFECT},
    {"the highest keys", at_the_top, 100, 1, JOIN_PERFECT},
    {"dense composite keys", run_subrun_event, MANY, 3, JOIN_PERFECT},
    {"dense repeats", few_and_dense, MANY, 1, JOIN_PERFECT},
    {"runs of repeats", in_runs, MANY, 1, JOIN_PERFECT},
    {"random keys", anything, MANY, 1, JOIN_OPEN},
    {"the ends of each range", extreme, 5, 1, JOIN_OPEN},
    {"random composite keys", few_and_dense, MANY, 2, JOIN_OPEN},
    {"wide keys", anything, 5000, MAX_WIDTH, JOIN_OPEN},
    {"sparse repeats", few_and_sparse, MANY, 1, JOIN_OPEN},
    {"forced collisions", colliding, 300, 1, JOIN_OPEN},
};

static struct sorted_key {
    uint64_t words[MAX_WIDTH], row;
} sorted[MANY];

static int compare_sorted(const void *left, const void *right)
{
    const struct sorted_key *a = left, *b = right;
    int order = memcmp(a->words, b->words, sizeof a->words);
    return order ? order : (a->row > b->row) - (a->row < b->row);
}

static bool are_equal(uint64_t a, uint64_t b)
{
    return memcmp(sorted[a].words, sorted[b].words, sizeof sorted->words) == 0;
}

/* Where the key first stands in `sorted`, or JOIN_NO_ROW. */
static uint64_t search(const struct sample *sample, const uint64_t *key)
{
    struct sorted_key wanted = {0};
    memcpy(wanted.words, key, sample->width * sizeof *key);
    uint64_t low = 0;
    for (uint64_t high = sample->rows; low < high;) {
        uint64_t middle = (low + high) / 2;
        if (compare_sorted(&sorted[middle], &wanted) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low < sample->rows && !memcmp(sorted[low].words, wanted.words, sizeof wanted.words)
               ? low
               : JOIN_NO_ROW;
}

/* Probes are keys of the table, near misses of them, strangers, and repeats of the one before. */
static void make_keys(const struct sample *sample)
{
    uint64_t width = sample->width, size = width * sizeof *keys;
    random_state = (uint64_t)(sample - samples);
    for (uint64_t i = 0; i < sample->rows * width; i++)
        keys[i] = sample->word(i);
    for (uint64_t row = 0; row < sample->rows; row++) {
        sorted[row] = (struct sorted_key){.row = row};
        memcpy(sorted[row].words, keys + row * width, size);
    }
    qsort(sorted, sample->rows, sizeof *sorted, compare_sorted);

    for (uint64_t row = 0; row < MANY; row++) {
        uint64_t *probe = probes + row * width, choice = random_word() % 8;
        memcpy(probe, keys + random_word() % (sample->rows + !sample->rows) * width, size);
        if (choice == 0)
            probe[random_word() % width] += random_word() % 25 - 12;
        else if (choice == 1)
            probe[random_word() % width] ^= UINT64_C(1) << random_word() % 64;
        else if (choice == 2 && row > 0)
            memcpy(probe, probe - width, size);
    }
}

static bool joins_right(struct join *join, const struct sample *sample)
{
    uint64_t repeat, first_repeat = JOIN_NO_ROW;
    if (!join_build(join, keys, sample->rows, sample->width, &repeat) ||
        join->work.table != sample->table || !join_probe(join, probes, MANY, results))
        return false;
    for (uint64_t i = 1; i < sample->rows; i++) {
        if (are_equal(i - 1, i) && sorted[i].row < first_repeat)
            first_repeat = sorted[i].row;
    }
    for (uint64_t row = 0; row < MANY; row++) {
        uint64_t place = search(sample, probes + row * sample->width);
        if (results[row] != (place == JOIN_NO_ROW ? place : sorted[place].row))
            return false;
    }
    return repeat == first_repeat;
}

static bool counts_right(struct join *join, const struct sample *sample)
{
    uint64_t pair_count, total = 0, next_row = 0;
    if (!join_count(join, keys, sample->rows, results, &pair_count))
        return false;
    for (const uint64_t *pair = results; pair < results + 2 * pair_count; pair += 2) {
        uint64_t first = search(sample, pair), end = first;
        while (end < sample->rows && are_equal(first, end))
            end++;
        if (end == first || end - first != pair[1] || sorted[first].row < next_row)
            return false;
        next_row = sorted[first].row + 1;
        total += pair[1];
    }
    return total == sample->rows;
}

static const struct timeline {
    const char *name;
    uint64_t count, start, longest, last_end; /* 0 lets the last window end like the others */
} timelines[] = {
    {"no windows", 0, 0, 1, 0},
    {"one window over all time", 1, 0, 1, UINT64_MAX},
    {"short windows, some empty, some touching", MANY, 77, 4, 0},
    {"long windows", MANY, UINT64_C(1) << 63, UINT64_C(1) << 40, 0},
    {"windows that crowd into one bucket", 5000, 1, 100, UINT64_MAX},
};

static uint64_t search_windows(const struct join_window *in_order, uint64_t count, uint64_t time)
{
    uint64_t low = 0;
    for (uint64_t high = count; low < high;) {
        uint64_t middle = (low + high) / 2;
        if (in_order[middle].start <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 && time < in_order[low - 1].end ? in_order[low - 1].row : JOIN_NO_ROW;
}

static bool finds_windows(struct join *join, const struct timeline *timeline)
{
    static struct join_window in_order[MANY];
    uint64_t count = timeline->count;
    random_state = (uint64_t)(timeline - timelines);
    for (uint64_t i = 0, start = timeline->start; i < count; i++) {
        uint64_t end = start + random_word() % timeline->longest, row = i * 7919 % count;
        end = i + 1 == count && timeline->last_end ? timeline->last_end : end;
        windows[row] = in_order[i] = (struct join_window){.start = start, .end = end, .row = row};
        start = end + random_word() % timeline->longest;
    }
    for (uint64_t row = 0; row < MANY; row++) {
        const struct join_window *near = &in_order[random_word() % (count + !count)];
        const uint64_t times[] = {near->start, near->end, near->start / 2 + near->end / 2,
                                  random_word(), 0};
        probes[row] = times[random_word() % COUNT_OF(times)] + random_word() % 3 - 1;
    }
    if (join_sort_windows(windows, &count) || !join_build_windows(join, windows, count) ||
        !join_probe(join, probes, MANY, results))
        return false;
    for (uint64_t row = 0; row < MANY; row++) {
        if (results[row] != search_windows(in_order, timeline->count, probes[row]))
            return false;
    }
    return true;
}

enum {
    BOXES = 2000,
    POINTS = 4001,
    MAX_MISSES = 30, /* candidates for each point that do not hold it */
};

static struct join_box boxes[BOXES];

static const struct scene scenes[] = {
    {"cubes that differ a thousandfold", 3, 7, 1e6, 100, 1000, 3, true, 0, 1},
    {"needles and plates", 3, 7, 1e6, 100, 1000, 1, false, 0, 1},
    {"columns without end", 3, 7, 1, 1e-3, 10, 1, true, 2, 1},
    {"lengths from 1e-300 to 1e300", 2, 3, 1e300, 1e-8, 1e307, 1, false, 0, 1},
    {"a speck of space", 2, 3, 1e-305, 1e-308, 10, 1, true, 0, 1},
    {"a line with one endless interval", 1, 1, 1e9, 1, 1e6, 2, true, BOXES, 1},
    {"single huge integers", 1, 0, 3000, 0, 1, 1, true, 0, 1},
    {"integers beside reals", 3, 2, 1000, 2, 50, 1, false, 100, 1},
    {"all in one place", 3, 7, 0, 0, 1, 1, true, 0, POINTS},
};

static int compare_pairs(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static bool is_in_box(const struct join_box *box, const uint64_t *point, uint64_t axes)
{
    for (uint64_t axis = 0; axis < axes; axis++) {
        if (point[axis] < box->first[axis] || point[axis] > box->last[axis])
            return false;
    }
    return true;
}

static bool finds_boxes(struct join *join, const struct scene *scene)
{
    uint64_t points = scene->run > 1 ? 130 : POINTS, axes = scene->axes, count = 0, next = 0;
    scene_make_boxes(scene, boxes, BOXES);
    scene_make_points(scene, BOXES, probes, points);
    if (!join_build_boxes(join, boxes, BOXES, axes, scene->real_axes) ||
        !join_probe(join, probes, points, results) ||
        !join_count_pairs(join, probes, points, &count))
        return false;
    uint64_t *pairs = calloc(count + 1, sizeof *pairs);
    bool is_right = pairs && count && join_list_pairs(join, pairs);
    if (is_right)
        qsort(pairs, count, sizeof *pairs, compare_pairs);
    for (uint64_t point = 0; is_right && point < points; point++) {
        uint64_t before = next;
        for (uint64_t box = 0; is_right && box < BOXES; box++) {
            if (is_in_box(&boxes[box], probes + point * axes, axes))
                is_right = next < count && pairs[next++] == (point << 32 | box);
        }
        if (!join->executor->copy) /* whose cores count in blocks, and not as a GPU does */
            is_right &= join_find_boxes(&join->work, probes + point * axes, false, NULL, 0) ==
                        join->work.matches[point];
        is_right &= next == before
                        ? results[point] == JOIN_NO_ROW
                        : results[point] < BOXES &&
                              is_in_box(&boxes[results[point]], probes + point * axes, axes);
    }
    free(pairs);
    return is_right && next == count;
}

/* From the grids of the last scene, on the host. */
static bool stays_small(const struct join *join, const struct scene *scene)
{
    uint64_t misses = 0, points = 130;
    for (const struct join_box *box = boxes; box < boxes + BOXES; box++) {
        const struct join_level *level = &join->grids[box->level];
        const struct join_cells cells = join_cells_of(box, level, scene->axes, scene->real_axes);
        for (const uint64_t *point = probes; point < probes + points * scene->axes;
             point += scene->axes) {
            bool is_candidate = is_in_box(&level->hull, point, scene->axes);
            for (uint64_t axis = 0; axis < scene->axes; axis++)
                is_candidate &=
                    join_cell(level, scene->real_axes, axis, point[axis]) - cells.first[axis] <=
                    cells.more[axis];
            misses += is_candidate && !is_in_box(box, point, scene->axes);
        }
    }
    printf("# %s: %d grids, %.1f entries a box, %.1f misses a point\n", scene->name,
           (int)join->work.level_count, (double)join->entry_count / BOXES,
           (double)misses / (double)points);
    return join->entry_count <= BOX_GRIDS_MAX_ENTRIES * BOXES + 64 * JOIN_MAX_LEVELS &&
           misses <= MAX_MISSES * points;
}

/* One join serves all samples, as it serves all inputs. */
static void test_executor(struct join_executor *executor)
{
    struct join join = {.executor = executor, .batch_words = SMALL_BATCH_WORDS};
    for (const struct sample *sample = samples; sample < samples + COUNT_OF(samples); sample++) {
        make_keys(sample);
        ok(joins_right(&join, sample), "%s joins %s", executor->name, sample->name);
        if (sample->width == 1)
            ok(counts_right(&join, sample), "%s counts %s", executor->name, sample->name);
    }
    for (size_t i = 0; i < COUNT_OF(timelines); i++)
        ok(finds_windows(&join, &timelines[i]), "%s finds %s", executor->name, timelines[i].name);
    for (const struct scene *scene = scenes; scene < scenes + COUNT_OF(scenes); scene++) {
        ok(finds_boxes(&join, scene), "%s joins points to %s", executor->name, scene->name);
        if (!executor->copy)
            ok(stays_small(&join, scene), "table and candidates stay few for %s", scene->name);
    }
    if (executor->failure)
        printf("# %s\n", executor->failure);
    join_free(&join);
}

/* Half of them end near -100, and the others begin near 100. */
static void test_half_lines(void)
{
    const struct scene line = {.name = "half lines", .axes = 1, .real_axes = 1};
    for (uint64_t i = 0; i < BOXES; i++) {
        double end = 100 + random_fraction();
        boxes[i] = (struct join_box){.first = {join_word_of_real(i % 2 ? end : -INFINITY)},
                                     .last = {join_word_of_real(i % 2 ? INFINITY : -end)}};
        probes[i] = join_word_of_real(190 * random_fraction() - 95);
    }
    struct join_executor cpu;
    join_cpu_open(&cpu, 1);
    struct join join = {.executor = &cpu};
    ok(join_build_boxes(&join, boxes, BOXES, 1, 1) && stays_small(&join, &line),
       "boxes with one end are no candidates far from it");
    join_free(&join);
}

static void test_overlaps(void)
{
    struct join_window some[] = {{30, 40, 0}, {12, 12, 1}, {10, 20, 2}, {20, 31, 3}};
    uint64_t count = COUNT_OF(some), place = join_sort_windows(some, &count);
    ok(count == 3 && place == 2 && some[1].row == 3 && some[2].row == 0,
       "windows overlap by sharing a time, not by touching or by being empty");
}

static bool use_everything(struct join_executor *executor, uint64_t probe_rows)
{
    struct join join = {.executor = executor, .batch_words = 100};
    uint64_t word;
    bool done = join_build(&join, keys, 200, 1, &word) &&
                join_probe(&join, probes, probe_rows, results) &&
                join_build_windows(&join, &(struct join_window){.start = 1, .end = 2}, 1) &&
                join_count(&join, keys, 200, results, &word) &&
                join_build_boxes(&join, &(struct join_box){.last = {UINT64_MAX}}, 1, 1, 0) &&
                join_count_pairs(&join, keys, 200, &word) && join_list_pairs(&join, results);
    join_free(&join);
    return done;
}

static void test_streaming_and_failures(void)
{
    struct join_executor mock;
    mock_open(&mock, 1, 0);
    bool done = use_everything(&mock, 450);
    struct mock_usage few = mock_usage;
    ok(done && few.most_busy_streams == JOIN_STREAMS, "all streams have a batch at once");
    mock_open(&mock, 1, 0);
    ok(use_everything(&mock, MANY) && mock_usage.most_bytes == few.most_bytes,
       "memory does not grow with the probes");

    bool all_reported = true;
    for (uint64_t call = 1; call <= few.calls; call++) {
        mock_open(&mock, 1, call);
        all_reported &= !use_everything(&mock, 450) && mock.failure && mock_usage.calls == call &&
                        mock_usage.bytes == 0;
    }
    ok(all_reported, "a failure at each of %d calls ends the join and leaks nothing",
       (int)few.calls);
}

int main(void)
{
    struct join_executor executor;
    join_cpu_open(&executor, THREADS);
    test_executor(&executor);
    mock_open(&executor, THREADS, 0);
    test_executor(&executor);
    test_half_lines();
    test_overlaps();
    test_streaming_and_failures();
#ifdef __NVCC__
    if (join_gpu_open_3(&executor, 0, THREADS))
        test_executor(&executor);
    else
        skip("the GPU", executor.failure ? executor.failure : "this machine has none");
#else
    skip("the GPU", "this build is not nvcc's");
#endif
    return done_testing();
}

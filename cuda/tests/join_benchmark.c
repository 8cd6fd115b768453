/*
 * Probes per second, from host memory to host memory. Its argument is the number of threads.
 *
 *   cd cuda && nvcc -O2 -o join-benchmark *.c *.cu tests/join_benchmark.c
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "../areas.h"
#include "box_scenes.h"

enum {
    EVENTS = 1 << 18,
    ROWS_PER_EVENT = 128, /* on average */
    ROWS = EVENTS * ROWS_PER_EVENT,
    REPEATS = 5,
    BOXES = 200000,
    POINTS = 1 << 23,
};

static uint64_t keys[EVENTS], probes[ROWS], matches[ROWS];
static struct join_window windows[EVENTS];
static struct join_box boxes[BOXES];

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void need(bool ok, const struct join_executor *executor)
{
    if (ok)
        return;
    fprintf(stderr, "%s: %s\n", executor->name,
            executor->failure ? executor->failure : "the results are wrong");
    exit(EXIT_FAILURE);
}

static bool build(struct join *join, enum join_table table)
{
    uint64_t repeat, key = 0, most_step = table == JOIN_PERFECT ? 8 : 100000;
    for (uint64_t event = 0; event < EVENTS; event++) {
        keys[event] = key;
        key += 1 + random_word() % most_step;
        windows[event] = (struct join_window){.start = keys[event], .end = key, .row = event};
    }
    return (table == JOIN_WINDOWS ? join_build_windows(join, windows, EVENTS)
                                  : join_build(join, keys, EVENTS, 1, &repeat)) &&
           join->work.table == table;
}

static void make_probes(enum join_table table, bool is_sorted)
{
    for (uint64_t row = 0, event = 0; row < ROWS; row++) {
        event =
            (is_sorted ? event + (random_word() % ROWS_PER_EVENT == 0) : random_word()) % EVENTS;
        uint64_t length = table == JOIN_WINDOWS ? windows[event].end - keys[event] : 1;
        probes[row] = keys[event] + random_word() % length;
    }
}

/* The best of several runs. */
static double probes_per_second(struct join *join)
{
    double best = 0;
    for (int i = 0; i < REPEATS; i++) {
        double start = now();
        need(join_probe(join, probes, ROWS, matches), join->executor);
        double rate = ROWS / (now() - start);
        best = rate > best ? rate : best;
    }
    for (uint64_t row = 0; row < ROWS; row++)
        need(matches[row] < EVENTS && windows[matches[row]].start <= probes[row] &&
                 probes[row] < windows[matches[row]].end,
             join->executor);
    return best;
}

/* With the points already where the kernels are, and the pairs left there. */
static bool launch_again(struct join *join)
{
    uint64_t tiles = POINTS / JOIN_TILE_ROWS;
    return join_launch(join, JOIN_BOX_COUNT, POINTS) && join_launch(join, JOIN_BOX_SUM, tiles) &&
           join_launch(join, JOIN_SCAN, 1) && join_launch(join, JOIN_BOX_LIST, POINTS) &&
           join->executor->wait(join->executor, 0);
}

static void measure_boxes(struct join *join)
{
    struct scene halos = {"halos", 3, 7, 1 << 20, 400, 100, 30, true, 0, 0};
    double rates[2][2] = {{0}};
    scene_make_boxes(&halos, boxes, BOXES);
    need(join_build_boxes(join, boxes, BOXES, halos.axes, halos.real_axes), join->executor);
    for (int is_random = 0; is_random < 2; is_random++) {
        halos.run = is_random ? 1 : 64;
        scene_make_points(&halos, BOXES, probes, POINTS);
        for (int i = 0; i < REPEATS; i++) {
            uint64_t count;
            double start = now();
            need(join_count_pairs(join, probes, POINTS, &count) && count && count <= ROWS &&
                     join_list_pairs(join, matches),
                 join->executor);
            double middle = now();
            need(launch_again(join), join->executor);
            rates[0][is_random] = fmax(rates[0][is_random], POINTS / (middle - start));
            rates[1][is_random] = fmax(rates[1][is_random], POINTS / (now() - middle));
        }
    }
    printf("%-16s %8.0f %8.0f\n", "boxes", rates[0][0] / 1e6, rates[0][1] / 1e6);
    if (join->executor->copy)
        printf("%-16s %8.0f %8.0f\n", "boxes, no copies", rates[1][0] / 1e6, rates[1][1] / 1e6);
}

static void measure(struct join_executor *executor)
{
    static const char *const names[] = {"perfect hash", "open addressing", "windows"};
    struct join join = {.executor = executor};
    printf("%s, threads: %u; million probes a second\n%-16s %8s %8s\n", executor->name,
           executor->threads, "", "sorted", "random");
    for (enum join_table table = JOIN_PERFECT; table <= JOIN_WINDOWS; table++) {
        need(build(&join, table), executor);
        make_probes(table, true);
        double sorted = probes_per_second(&join);
        make_probes(table, false);
        printf("%-16s %8.0f %8.0f\n", names[table], sorted / 1e6, probes_per_second(&join) / 1e6);
    }
    measure_boxes(&join);
    join_free(&join);
}

#ifdef __NVCC__
static void measure_link(struct join_executor *gpu)
{
    void *pinned = gpu->allocate(gpu, JOIN_PINNED, sizeof probes);
    void *device = gpu->allocate(gpu, JOIN_DEVICE, sizeof probes);
    need(pinned && device, gpu);
    double start = now();
    for (int i = 0; i < REPEATS; i++)
        need(gpu->copy(gpu, 0, device, pinned, sizeof probes) && gpu->wait(gpu, 0), gpu);
    printf("%-16s %8.0f\n", "the link alone", (double)REPEATS * ROWS / (now() - start) / 1e6);
    gpu->release(JOIN_PINNED, pinned);
    gpu->release(JOIN_DEVICE, device);
}
#endif

int main(int argc, char **argv)
{
    long threads = argc == 2 ? strtol(argv[1], NULL, 10) : 1;
    if (argc > 2 || threads < 1 || threads > 4096) {
        fprintf(stderr, "usage: %s [THREADS]\n", argv[0]);
        return EXIT_FAILURE;
    }
    struct join_executor executor;
    join_cpu_open(&executor, (unsigned)threads);
    measure(&executor);
#ifdef __NVCC__
    if (!join_gpu_open_3(&executor, 0, (unsigned)threads)) {
        printf("no GPU was measured: %s\n", executor.failure ? executor.failure : "there is none");
        return EXIT_SUCCESS;
    }
    measure(&executor);
    measure_link(&executor);
#endif
    return EXIT_SUCCESS;
}

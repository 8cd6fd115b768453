/* The pool behind parallel_for: each index once, no spinning, and no harm from a refused thread. */
#include "util/threads.h"

#include <dirent.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tap.h"
#include "util/memory.h"

enum {
    MOST_THREADS = 6,
    MOST_INDICES = 40,
    PATIENCE_SECONDS = 120,
};

struct visits {
    unsigned threads;
    atomic_uint of_index[MOST_INDICES];
    atomic_bool is_in_use[MOST_THREADS];
};

static bool visit(void *context, size_t index, unsigned thread, struct error *error)
{
    struct visits *visits = context;
    if (thread >= visits->threads || atomic_exchange(&visits->is_in_use[thread], true))
        return fail(error, "thread %u is out of range or in use", thread);
    visits->of_index[index]++;
    if (index % 8 == 0)
        sched_yield();
    visits->is_in_use[thread] = false;
    return true;
}

static bool visits_each_once(unsigned threads, size_t count)
{
    struct visits visits = {.threads = threads};
    struct error error;
    bool passed = parallel_for(threads, count, visit, &visits, &error);
    for (size_t i = 0; i < MOST_INDICES; i++)
        passed &= visits.of_index[i] == (i < count);
    return passed;
}

/* Returns only once all threads are in the loop at the same time. */
static bool wait_for_all(void *context, size_t index, unsigned thread, struct error *error)
{
    (void)index, (void)thread, (void)error;
    atomic_uint *arrived = context;
    (*arrived)++;
    while (*arrived < MOST_THREADS)
        sched_yield();
    return true;
}

static bool fail_from_ten(void *context, size_t index, unsigned thread, struct error *error)
{
    (void)thread;
    (*(atomic_uint *)context)++;
    return index < 10 ? true : fail(error, "too far");
}

/* How many threads the process has, and how many of them are not asleep. */
static unsigned count_threads(unsigned *awake)
{
    unsigned count = 0;
    *awake = 0;
    DIR *tasks = opendir("/proc/self/task");
    if (!tasks)
        abort();
    for (struct dirent *task = readdir(tasks); task; task = readdir(tasks)) {
        char path[300], line[200];
        snprintf(path, sizeof path, "/proc/self/task/%s/stat", task->d_name);
        FILE *file = task->d_name[0] == '.' ? NULL : fopen(path, "r");
        if (!file)
            continue;
        count++;
        *awake += !fgets(line, sizeof line, file) || !strstr(line, ") S ");
        fclose(file);
    }
    closedir(tasks);
    return count;
}

static void test_without_room_for_threads(void)
{
    const char *title = "a loop finishes though no thread can start";
#ifdef __SANITIZE_ADDRESS__
    skip(title, "the sanitizer does not survive a limit on the address space");
#else
    struct rlimit old;
    getrlimit(RLIMIT_AS, &old);
    setrlimit(RLIMIT_AS, &(struct rlimit){.rlim_cur = 0, .rlim_max = old.rlim_max});
    bool passed = visits_each_once(MOST_THREADS, MOST_INDICES);
    setrlimit(RLIMIT_AS, &old);
    unsigned awake;
    ok(passed && count_threads(&awake) == 1, "%s", title);
#endif
}

int main(void)
{
    alarm(PATIENCE_SECONDS);
    test_without_room_for_threads();

    struct error error;
    atomic_uint calls = 0;
    ok(parallel_for(MOST_THREADS, MOST_THREADS, wait_for_all, &calls, &error),
       "all threads work at once, those that could not start before included");

    bool passed = true;
    for (unsigned i = 0; i < 1000; i++)
        passed &= visits_each_once(1 + i % MOST_THREADS, i % (MOST_INDICES + 1));
    ok(passed, "each index is visited once, by a thread with a number of its own");

    calls = 0;
    passed = !parallel_for(MOST_THREADS, 1000, fail_from_ten, &calls, &error);
    ok(passed && strcmp(error.text, "too far") == 0 && calls <= 10 + MOST_THREADS,
       "a failure stops the loop, and gives its error");
    ok(visits_each_once(MOST_THREADS, MOST_INDICES), "the next loop runs in full");

    unsigned awake, count = count_threads(&awake);
    for (; awake > 1; sched_yield()) /* if they spin, the alarm ends the test */
        count_threads(&awake);
    ok(count == MOST_THREADS, "the workers stay, and sleep between loops");
    return done_testing();
}

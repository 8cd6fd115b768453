#include "util/threads.h"

#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

#include "util/arith.h"
#include "util/memory.h"

/*
 * The loops share one pool of workers, which start when first needed and sleep between loops.
 * OpenMP would not do: libgomp ends the process when a thread cannot start, spins between loops on
 * cores that other ranks need, and obeys the OMP_* variables that were meant for the user's job.
 */

/* Idle stacks count against ulimit -v and -d. This is glibc's size under ulimit -s unlimited. */
#define WORKER_STACK_BYTES (2 * MIB)

struct parallel_loop {
    parallel_body *body;
    void *context;
    size_t count;
    struct error *error;
    atomic_size_t next_index;
    atomic_uint next_thread;
    atomic_bool failed;
};

static struct {
    pthread_mutex_t lock;
    pthread_cond_t has_work, is_idle;
    struct parallel_loop *loop; /* NULL between loops */
    unsigned started;
    unsigned wanted; /* how many more workers may join the loop */
    unsigned busy;   /* how many are in it */
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER,
          .has_work = PTHREAD_COND_INITIALIZER,
          .is_idle = PTHREAD_COND_INITIALIZER};

static void run_loop(struct parallel_loop *loop)
{
    unsigned thread = loop->next_thread++;
    struct error error;
    while (!loop->failed) {
        size_t index = loop->next_index++;
        if (index >= loop->count)
            return;
        if (loop->body(loop->context, index, thread, &error))
            continue;
        if (!atomic_exchange(&loop->failed, true))
            *loop->error = error;
    }
}

static _Noreturn void *run_worker(void *unused)
{
    (void)unused;
    pthread_mutex_lock(&pool.lock);
    for (;;) {
        while (!pool.wanted)
            pthread_cond_wait(&pool.has_work, &pool.lock);
        pool.wanted--;
        pool.busy++;
        struct parallel_loop *loop = pool.loop;
        pthread_mutex_unlock(&pool.lock);
        run_loop(loop);
        pthread_mutex_lock(&pool.lock);
        pool.busy--;
        if (!pool.busy)
            pthread_cond_signal(&pool.is_idle);
    }
}

static bool start_worker(void)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, WORKER_STACK_BYTES);
    int cause = pthread_create(&thread, &attributes, run_worker, NULL);
    pthread_attr_destroy(&attributes);
    return cause == 0;
}

static void wake_workers(struct parallel_loop *loop, unsigned count)
{
    pthread_mutex_lock(&pool.lock);
    assert(!pool.loop);
    pool.loop = loop;
    pool.wanted = count;
    pthread_mutex_unlock(&pool.lock);
    for (unsigned i = 0; i < count; i++)
        pthread_cond_signal(&pool.has_work);

    /* A worker that cannot start only leaves more to the others. */
    while (pool.started < count && start_worker())
        pool.started++;
}

/* A worker that has not woken yet, perhaps for want of a core, is not waited for. */
static void wait_for_workers(void)
{
    pthread_mutex_lock(&pool.lock);
    pool.wanted = 0;
    while (pool.busy)
        pthread_cond_wait(&pool.is_idle, &pool.lock);
    pool.loop = NULL;
    pthread_mutex_unlock(&pool.lock);
}

bool parallel_for(unsigned threads, size_t count, parallel_body *body, void *context,
                  struct error *error)
{
    struct parallel_loop loop = {.body = body, .context = context, .count = count, .error = error};
    unsigned useful = (unsigned)min_u64(threads, count);
    if (useful > 1)
        wake_workers(&loop, useful - 1);
    run_loop(&loop);
    if (useful > 1)
        wait_for_workers();
    return !loop.failed;
}

bool run_within(unsigned seconds, void *(*call)(void *context), void *context)
{
    pthread_t thread;
    struct timespec limit;
    clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_sec += seconds;
    if (pthread_create(&thread, NULL, call, context) != 0) {
        call(context);
        return true;
    }
    return pthread_timedjoin_np(thread, NULL, &limit) == 0;
}

#include "util/threads.h"

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

#include "util/arith.h"
#include "util/memory.h"

struct loop {
    parallel_body *body;
    void *context;
    size_t count;
    struct error *error;
    atomic_size_t next_index;
    atomic_uint next_thread;
    atomic_bool failed;
};

static void *work(void *argument)
{
    struct loop *loop = argument;
    unsigned thread = loop->next_thread++;
    struct error error;
    for (size_t index; !loop->failed && (index = loop->next_index++) < loop->count;) {
        if (!loop->body(loop->context, index, thread, &error) &&
            !atomic_exchange(&loop->failed, true))
            *loop->error = error;
    }
    return NULL;
}

bool parallel_for(unsigned threads, size_t count, parallel_body *body, void *context,
                  struct error *error)
{
    struct loop loop = {.body = body, .context = context, .count = count, .error = error};
    AUTO_FREE pthread_t *helpers = xcalloc(threads, sizeof *helpers);

    /* A thread that cannot start only leaves more to the others. */
    size_t started = 0;
    while (started + 1 < min_u64(threads, count) &&
           pthread_create(&helpers[started], NULL, work, &loop) == 0)
        started++;
    work(&loop);
    while (started)
        pthread_join(helpers[--started], NULL);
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

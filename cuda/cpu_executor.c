/* Runs a kernel on threads, each over one stretch of the rows. */
#include <pthread.h>
#include <stdlib.h>

#include "executor.h"

enum {
    MAX_THREADS = 256,
    MIN_ROWS_PER_THREAD = 1 << 14, /* fewer take less time than starting a thread */
};

struct stretch {
    pthread_t thread;
    bool on_own_thread;
    enum join_kernel kernel;
    const struct join_work *work;
    uint64_t begin, end;
};

static void *run_stretch(void *argument)
{
    const struct stretch stretch = *(const struct stretch *)argument;
    const struct join_work work = *stretch.work; /* a copy that no store can alias */
    for (uint64_t index = stretch.begin; index < stretch.end; index++)
        join_run_kernel(stretch.kernel, &work, index);
    return NULL;
}

static bool launch(struct join_executor *self, enum join_kernel kernel,
                   const struct join_work *work, uint64_t count)
{
    uint64_t threads = count / MIN_ROWS_PER_THREAD + 1;
    if (threads > self->threads)
        threads = self->threads;

    struct stretch stretches[MAX_THREADS];
    for (uint64_t i = 0; i < threads; i++) {
        struct stretch *stretch = &stretches[i];
        *stretch = (struct stretch){.kernel = kernel,
                                    .work = work,
                                    .begin = count * i / threads,
                                    .end = count * (i + 1) / threads};
        if (i + 1 < threads && pthread_create(&stretch->thread, NULL, run_stretch, stretch) == 0)
            stretch->on_own_thread = true;
        else
            run_stretch(stretch);
    }
    for (uint64_t i = 0; i < threads; i++) {
        if (stretches[i].on_own_thread)
            pthread_join(stretches[i].thread, NULL);
    }
    return true;
}

static void *allocate(struct join_executor *self, size_t size)
{
    void *memory = malloc(size);
    if (!memory)
        self->failure = "out of memory";
    return memory;
}

void join_cpu_open(struct join_executor *executor, unsigned threads)
{
    *executor = (struct join_executor){.name = "CPU",
                                       .threads = threads < MAX_THREADS ? threads : MAX_THREADS,
                                       .allocate = allocate,
                                       .release = free,
                                       .launch = launch};
}

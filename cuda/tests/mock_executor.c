#include "mock_executor.h"

#include <assert.h>
#include <string.h>
#include <sys/mman.h>

enum {
    MAX_BLOCKS = 64,
    MAX_QUEUED = 16
};

struct mock_usage mock_usage;
static uint64_t call_to_fail;

static struct block {
    char *start;
    size_t size;
    enum join_memory kind;
} blocks[MAX_BLOCKS];

static struct queue {
    struct operation {
        void *to; /* NULL for a launch */
        const void *from;
        uint64_t count;
        enum join_kernel kernel;
        struct join_work work;
    } at[MAX_QUEUED];
    unsigned count;
} queues[JOIN_STREAMS];

static bool succeeds(struct join_executor *self)
{
    if (++mock_usage.calls != call_to_fail)
        return true;
    self->failure = "a planted failure";
    return false;
}

static struct block *device_block(const void *memory, size_t size)
{
    for (struct block *block = blocks; block < blocks + MAX_BLOCKS; block++) {
        uintptr_t offset = (uintptr_t)memory - (uintptr_t)block->start;
        if (block->kind == JOIN_DEVICE && offset < block->size && size <= block->size - offset)
            return block;
    }
    return NULL;
}

static void protect_device(int protection)
{
    for (struct block *block = blocks; block < blocks + MAX_BLOCKS; block++) {
        if (block->start && block->kind == JOIN_DEVICE)
            mprotect(block->start, block->size, protection);
    }
}

static void *allocate(struct join_executor *self, enum join_memory kind, size_t size)
{
    if (!succeeds(self))
        return NULL;
    struct block *block = blocks;
    while (block->start)
        block++;
    assert(block < blocks + MAX_BLOCKS - 1);
    char *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert(start != MAP_FAILED);
    *block = (struct block){.start = memset(start, 0xa5, size), .size = size, .kind = kind};
    protect_device(PROT_NONE);
    mock_usage.bytes += size;
    if (mock_usage.bytes > mock_usage.most_bytes)
        mock_usage.most_bytes = mock_usage.bytes;
    return start;
}

static void release(enum join_memory kind, void *memory)
{
    struct block *block = blocks;
    while (block < blocks + MAX_BLOCKS - 1 && block->start != memory)
        block++;
    assert(block->start == memory && block->kind == kind);
    munmap(memory, block->size);
    mock_usage.bytes -= block->size;
    *block = (struct block){0};
}

static bool enqueue(struct join_executor *self, unsigned stream, struct operation operation)
{
    if (!succeeds(self))
        return false;
    assert(queues[stream].count < MAX_QUEUED);
    queues[stream].at[queues[stream].count++] = operation;
    unsigned busy = 0;
    for (unsigned i = 0; i < JOIN_STREAMS; i++)
        busy += queues[i].count > 0;
    if (busy > mock_usage.most_busy_streams)
        mock_usage.most_busy_streams = busy;
    return true;
}

static bool launch(struct join_executor *self, unsigned stream, enum join_kernel kernel,
                   const struct join_work *work, uint64_t count)
{
    const void *pointers[] = {work->build_keys, work->windows, work->slots,  work->probe_keys,
                              work->matches,    work->counts,  work->tiles,  work->pairs,
                              work->boxes,      work->levels,  work->entries};
    for (size_t i = 0; i < sizeof pointers / sizeof *pointers; i++)
        assert(!pointers[i] || device_block(pointers[i], 1));
    return enqueue(self, stream,
                   (struct operation){.count = count, .kernel = kernel, .work = *work});
}

static bool copy(struct join_executor *self, unsigned stream, void *to, const void *from,
                 size_t size)
{
    assert(!device_block(to, size) != !device_block(from, size));
    return enqueue(self, stream, (struct operation){.to = to, .from = from, .count = size});
}

static bool wait_for(struct join_executor *self, unsigned stream)
{
    if (!succeeds(self))
        return false;
    struct join_executor cpu;
    struct queue *queue = &queues[stream];
    join_cpu_open(&cpu, self->threads);
    protect_device(PROT_READ | PROT_WRITE);
    for (struct operation *next = queue->at; next < queue->at + queue->count; next++) {
        if (next->to)
            memcpy(next->to, next->from, next->count);
        else
            cpu.launch(&cpu, 0, next->kernel, &next->work, next->count);
    }
    protect_device(PROT_NONE);
    queue->count = 0;
    return true;
}

void mock_open(struct join_executor *executor, unsigned threads, uint64_t failing_call)
{
    *executor = (struct join_executor){.name = "the mock GPU",
                                       .threads = threads,
                                       .allocate = allocate,
                                       .release = release,
                                       .launch = launch,
                                       .wait = wait_for,
                                       .copy = copy};
    mock_usage = (struct mock_usage){.bytes = mock_usage.bytes};
    call_to_fail = failing_call;
    memset(queues, 0, sizeof queues);
}

#include "areas.h"

void join_release(struct join *join, enum join_memory kind, struct join_area *area)
{
    if (area->words)
        join->executor->release(kind, area->words);
    *area = (struct join_area){0};
}

/* With some to spare, since a GPU allocates slowly and one input is much like the next. */
bool join_reserve(struct join *join, enum join_memory kind, struct join_area *area, uint64_t words)
{
    if (area->words && words <= area->capacity)
        return true;
    join_release(join, kind, area);
    area->capacity = words + words / 8 + 1;
    area->words = join->executor->allocate(join->executor, kind, area->capacity * WORD);
    return area->words != NULL;
}

bool join_launch(struct join *join, enum join_kernel kernel, uint64_t count)
{
    return join->executor->launch(join->executor, 0, kernel, &join->work, count);
}

bool join_upload(struct join *join, struct join_area *area, const void **data, uint64_t words)
{
    struct join_executor *executor = join->executor;
    if (!executor->copy || words == 0)
        return true;
    if (!join_reserve(join, JOIN_DEVICE, area, words) ||
        !executor->copy(executor, 0, area->words, *data, words * WORD))
        return false;
    *data = area->words;
    return true;
}

bool join_download(struct join *join, uint64_t *to, const uint64_t *from, uint64_t words)
{
    struct join_executor *executor = join->executor;
    if (executor->copy)
        return executor->copy(executor, 0, to, from, words * WORD) && executor->wait(executor, 0);
    join_cpu_copy(1, to, from, words);
    return true;
}

bool join_reserve_slots(struct join *join)
{
    bool ok = join_reserve(join, JOIN_DEVICE, &join->slots, join->work.slot_count + 1);
    join->work.slots = join->slots.words;
    return ok;
}

#include "join.h"

#define WORD sizeof(uint64_t)

static void release(struct join *join, struct join_area *area)
{
    if (area->words)
        join->executor->release(area->words);
    *area = (struct join_area){0};
}

static bool reserve(struct join *join, struct join_area *area, uint64_t words)
{
    if (area->words && words <= area->capacity)
        return true;
    release(join, area);
    area->words = join->executor->allocate(join->executor, (words + 1) * WORD);
    area->capacity = words;
    return area->words != NULL;
}

static bool upload(struct join *join, struct join_area *area, const uint64_t *from, uint64_t words)
{
    return reserve(join, area, words) &&
           join->executor->copy(join->executor, area->words, from, words * WORD);
}

bool join_build(struct join *join, const uint64_t *keys, uint64_t rows, uint64_t width,
                uint64_t *repeat)
{
    struct join_executor *executor = join->executor;
    uint64_t slot_count = 2;
    while (slot_count < 2 * rows)
        slot_count *= 2;
    if (!reserve(join, &join->slots, slot_count + 1) ||
        (executor->copy && !upload(join, &join->build_keys, keys, rows * width)))
        return false;

    join->work = (struct join_work){.width = width,
                                    .build_keys = executor->copy ? join->build_keys.words : keys,
                                    .slots = join->slots.words,
                                    .slot_mask = slot_count - 1};
    if (!executor->launch(executor, JOIN_CLEAR, &join->work, slot_count + 1) ||
        !executor->launch(executor, JOIN_INSERT, &join->work, rows))
        return false;
    if (executor->copy)
        return executor->copy(executor, repeat, &join->slots.words[slot_count], WORD);
    *repeat = join->slots.words[slot_count];
    return true;
}

static bool probe_through_copies(struct join *join, const uint64_t *keys, uint64_t rows,
                                 uint64_t *matches)
{
    struct join_executor *executor = join->executor;
    if (!upload(join, &join->probe_keys, keys, rows * join->work.width) ||
        !reserve(join, &join->matches, rows))
        return false;
    join->work.probe_keys = join->probe_keys.words;
    join->work.matches = join->matches.words;
    return executor->launch(executor, JOIN_PROBE, &join->work, rows) &&
           executor->copy(executor, matches, join->matches.words, rows * WORD);
}

bool join_probe(struct join *join, const uint64_t *keys, uint64_t rows, uint64_t *matches)
{
    if (!join->executor->copy) {
        join->work.probe_keys = keys;
        join->work.matches = matches;
        return join->executor->launch(join->executor, JOIN_PROBE, &join->work, rows);
    }
    uint64_t width = join->work.width, batch = (JOIN_BATCH_WORDS + width - 1) / width;
    for (uint64_t done = 0; done < rows; done += batch) {
        uint64_t count = rows - done < batch ? rows - done : batch;
        if (!probe_through_copies(join, keys + done * width, count, matches + done))
            return false;
    }
    return true;
}

void join_free(struct join *join)
{
    release(join, &join->build_keys);
    release(join, &join->slots);
    release(join, &join->probe_keys);
    release(join, &join->matches);
}

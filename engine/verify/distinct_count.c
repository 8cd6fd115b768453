#include "verify/distinct_count.h"

#include <math.h>

#include "util/arith.h"
#include "util/memory.h"

enum {
    FIRST_SLOTS = 16,
    GROWTH = 8, /* which leads to twice DISTINCT_MAX_EXACT */
    LANES = 4,
    MAX_LEVEL = 64 - DISTINCT_INDEX_BITS + 1, /* of a hash that is all zeros after its index */
};

static void raise_register(uint8_t *registers, uint64_t hash)
{
    uint64_t rest = hash << DISTINCT_INDEX_BITS | UINT64_C(1) << (DISTINCT_INDEX_BITS - 1);
    uint8_t level = (uint8_t)(__builtin_clzll(rest) + 1);
    uint8_t *own = &registers[hash >> (64 - DISTINCT_INDEX_BITS)];
    *own = level > *own ? level : *own;
}

/* Joins the present contents to `roomier`, which then takes their place. */
static void move_into(struct distinct_count *counter, struct distinct_count roomier)
{
    distinct_count_join(&roomier, counter);
    distinct_count_free(counter);
    *counter = roomier;
}

static void use_registers(struct distinct_count *counter)
{
    move_into(counter, (struct distinct_count){.registers = xcalloc(DISTINCT_REGISTERS, 1)});
}

static void use_slots(struct distinct_count *counter, uint32_t count)
{
    move_into(counter, (struct distinct_count){.slots = xcalloc(count, sizeof(uint64_t)),
                                               .slot_count = count});
}

static void add_hash(struct distinct_count *counter, uint64_t hash)
{
    if (counter->registers) {
        raise_register(counter->registers, hash);
        return;
    }
    if (!counter->slots)
        *counter = (struct distinct_count){.slots = xcalloc(FIRST_SLOTS, sizeof hash),
                                           .slot_count = FIRST_SLOTS};
    size_t mask = counter->slot_count - 1, slot = hash & mask;
    while (hash && counter->slots[slot] && counter->slots[slot] != hash)
        slot = (slot + 1) & mask;
    if (hash ? counter->slots[slot] == hash : counter->has_zero)
        return;
    if (hash)
        counter->slots[slot] = hash;
    else
        counter->has_zero = true;
    counter->filled++;
    if (counter->filled > DISTINCT_MAX_EXACT)
        use_registers(counter);
    else if (2 * counter->filled > counter->slot_count)
        use_slots(counter, GROWTH * counter->slot_count);
}

/* The hash is a bijection, so the set of hashes counts exactly. */
void distinct_count_add(struct distinct_count *counter, const uint64_t *values, size_t count)
{
    size_t i = 0;
    for (; i < count && !counter->registers; i++) {
        if (i == 0 || values[i] != values[i - 1])
            add_hash(counter, scramble(values[i]));
    }
    for (uint8_t *registers = counter->registers; i < count; i++)
        raise_register(registers, scramble(values[i]));
}

static void join_registers(uint8_t *restrict registers, const uint8_t *restrict others)
{
    for (size_t i = 0; i < DISTINCT_REGISTERS; i++)
        registers[i] = others[i] > registers[i] ? others[i] : registers[i];
}

void distinct_count_join(struct distinct_count *counter, const struct distinct_count *other)
{
    if (other->registers && !counter->registers)
        use_registers(counter);
    if (other->registers)
        join_registers(counter->registers, other->registers);
    /* Hashes that came in the order of their slots would pile up in a smaller table. */
    if (!counter->registers && counter->slot_count < other->slot_count)
        use_slots(counter, other->slot_count);
    if (other->has_zero)
        add_hash(counter, 0);
    for (size_t i = 0; i < other->slot_count; i++) {
        if (other->slots[i])
            add_hash(counter, other->slots[i]);
    }
}

/* x + x^2 + 2 x^4 + 4 x^8 + ..., for x < 1: what the share x of empty registers stands for. */
static double sigma(double x)
{
    double sum = x, weight = 1, before;
    do {
        before = sum;
        x *= x;
        sum += x * weight;
        weight *= 2;
    } while (sum != before);
    return sum;
}

/*
 * Otmar Ertl's improved estimator, which needs no switch to linear counting and so has no biased
 * range. Its term for full registers is left out: that matters only near 2^64 values.
 */
static double estimate(const uint8_t *registers)
{
    /* Neighbours mostly have one level, and would wait for each other at one counter. */
    uint32_t lanes[LANES][MAX_LEVEL + 1] = {0}, at_level[MAX_LEVEL + 1] = {0};
    for (size_t i = 0; i < DISTINCT_REGISTERS; i++)
        lanes[i % LANES][registers[i]]++;
    for (size_t lane = 0; lane < LANES; lane++) {
        for (int level = 0; level <= MAX_LEVEL; level++)
            at_level[level] += lanes[lane][level];
    }
    double m = DISTINCT_REGISTERS, sum = 0;
    for (int level = MAX_LEVEL; level > 0; level--)
        sum = (sum + at_level[level]) / 2;
    return m * m / (2 * M_LN2 * (sum + m * sigma(at_level[0] / m)));
}

uint64_t distinct_count_result(const struct distinct_count *counter)
{
    if (!counter->registers)
        return counter->filled;
    return max_u64(DISTINCT_MAX_EXACT + 1, (uint64_t)llround(estimate(counter->registers)));
}

void distinct_count_free(struct distinct_count *counter)
{
    free(counter->slots);
    free(counter->registers);
    *counter = (struct distinct_count){0};
}

void put_distinct_count(struct buffer *buffer, const struct distinct_count *counter)
{
    put_u64(buffer, counter->filled);
    put_u64(buffer, counter->has_zero);
    put_bytes(buffer, (struct bytes){.data = (const unsigned char *)counter->slots,
                                     .size = counter->slot_count * sizeof *counter->slots});
    put_bytes(buffer, (struct bytes){.data = counter->registers,
                                     .size = counter->registers ? DISTINCT_REGISTERS : 0});
}

struct distinct_count get_distinct_count(struct bytes *rest)
{
    uint32_t filled = (uint32_t)get_u64(rest);
    bool has_zero = get_u64(rest);
    struct bytes slots = get_bytes(rest);
    struct bytes registers = get_bytes(rest);
    return (struct distinct_count){.slots = (uint64_t *)slots.data,
                                   .slot_count = (uint32_t)(slots.size / sizeof(uint64_t)),
                                   .filled = filled,
                                   .has_zero = has_zero,
                                   .registers = registers.size ? (uint8_t *)registers.data : NULL};
}

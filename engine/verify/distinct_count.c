#include "verify/distinct_count.h"

#include <math.h>

#include "util/arith.h"
#include "util/memory.h"

enum {
    FIRST_SLOTS = 16,
    GROWTH = 8, /* which leads to twice SKETCH_MAX_EXACT */
    LANES = 4,
    MAX_LEVEL = 64 - SKETCH_INDEX_BITS + 1, /* of a hash that is all zeros after its index */
};

/* SplitMix64's output function. It is a bijection, so the set of hashes counts exactly. */
static uint64_t hash_of(uint64_t x)
{
    x = (x ^ (x >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    x = (x ^ (x >> 27)) * UINT64_C(0x94d049bb133111eb);
    return x ^ (x >> 31);
}

static void raise_register(uint8_t *registers, uint64_t hash)
{
    uint64_t rest = hash << SKETCH_INDEX_BITS | UINT64_C(1) << (SKETCH_INDEX_BITS - 1);
    uint8_t level = (uint8_t)(__builtin_clzll(rest) + 1);
    uint8_t *own = &registers[hash >> (64 - SKETCH_INDEX_BITS)];
    *own = level > *own ? level : *own;
}

/* Joins the present contents to `roomier`, which then takes their place. */
static void move_into(struct sketch *sketch, struct sketch roomier)
{
    sketch_join(&roomier, sketch);
    sketch_free(sketch);
    *sketch = roomier;
}

static void use_registers(struct sketch *sketch)
{
    move_into(sketch, (struct sketch){.registers = xcalloc(SKETCH_REGISTERS, 1)});
}

static void use_slots(struct sketch *sketch, uint32_t count)
{
    move_into(sketch, (struct sketch){xcalloc(count, sizeof(uint64_t)), .slot_count = count});
}

static void add_hash(struct sketch *sketch, uint64_t hash)
{
    if (sketch->registers) {
        raise_register(sketch->registers, hash);
        return;
    }
    if (!sketch->slots)
        *sketch = (struct sketch){xcalloc(FIRST_SLOTS, sizeof hash), .slot_count = FIRST_SLOTS};
    size_t mask = sketch->slot_count - 1, slot = hash & mask;
    while (hash && sketch->slots[slot] && sketch->slots[slot] != hash)
        slot = (slot + 1) & mask;
    if (hash ? sketch->slots[slot] == hash : sketch->has_zero)
        return;
    if (hash)
        sketch->slots[slot] = hash;
    else
        sketch->has_zero = true;
    if (++sketch->filled > SKETCH_MAX_EXACT)
        use_registers(sketch);
    else if (2 * sketch->filled > sketch->slot_count)
        use_slots(sketch, GROWTH * sketch->slot_count);
}

void sketch_add(struct sketch *sketch, const uint64_t *values, size_t count)
{
    size_t i = 0;
    for (; i < count && !sketch->registers; i++) {
        if (i == 0 || values[i] != values[i - 1])
            add_hash(sketch, hash_of(values[i]));
    }
    for (uint8_t *registers = sketch->registers; i < count; i++)
        raise_register(registers, hash_of(values[i]));
}

static void take_highest(uint8_t *restrict registers, const uint8_t *restrict others)
{
    for (size_t i = 0; i < SKETCH_REGISTERS; i++)
        registers[i] = others[i] > registers[i] ? others[i] : registers[i];
}

void sketch_join(struct sketch *sketch, const struct sketch *other)
{
    if (other->registers && !sketch->registers)
        use_registers(sketch);
    if (other->registers)
        take_highest(sketch->registers, other->registers);
    /* Hashes that came in the order of their slots would pile up in a smaller table. */
    if (!sketch->registers && sketch->slot_count < other->slot_count)
        use_slots(sketch, other->slot_count);
    if (other->has_zero)
        add_hash(sketch, 0);
    for (size_t i = 0; i < other->slot_count; i++) {
        if (other->slots[i])
            add_hash(sketch, other->slots[i]);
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
    for (size_t i = 0; i < SKETCH_REGISTERS; i++)
        lanes[i % LANES][registers[i]]++;
    for (size_t lane = 0; lane < LANES; lane++) {
        for (int level = 0; level <= MAX_LEVEL; level++)
            at_level[level] += lanes[lane][level];
    }
    double m = SKETCH_REGISTERS, sum = 0;
    for (int level = MAX_LEVEL; level > 0; level--)
        sum = (sum + at_level[level]) / 2;
    return m * m / (2 * M_LN2 * (sum + m * sigma(at_level[0] / m)));
}

uint64_t sketch_count(const struct sketch *sketch)
{
    if (!sketch->registers)
        return sketch->filled;
    return max_u64(SKETCH_MAX_EXACT + 1, (uint64_t)llround(estimate(sketch->registers)));
}

void sketch_free(struct sketch *sketch)
{
    free(sketch->slots);
    free(sketch->registers);
    *sketch = (struct sketch){0};
}

void put_sketch(struct buffer *buffer, const struct sketch *sketch)
{
    put_u64(buffer, sketch->filled);
    put_u64(buffer, sketch->has_zero);
    put_bytes(buffer, (struct bytes){(const unsigned char *)sketch->slots,
                                     sketch->slot_count * sizeof *sketch->slots});
    put_bytes(buffer, (struct bytes){sketch->registers, sketch->registers ? SKETCH_REGISTERS : 0});
}

struct sketch get_sketch(struct bytes *rest)
{
    uint32_t filled = (uint32_t)get_u64(rest);
    bool has_zero = get_u64(rest);
    struct bytes slots = get_bytes(rest);
    struct bytes registers = get_bytes(rest);
    return (struct sketch){(uint64_t *)slots.data, (uint32_t)(slots.size / sizeof(uint64_t)),
                           filled, has_zero, registers.size ? (uint8_t *)registers.data : NULL};
}

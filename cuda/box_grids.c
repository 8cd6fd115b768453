#include "box_grids.h"

#include <float.h>
#include <stdlib.h>

#include "box_kernels.h"

#define TOO_MANY UINT64_MAX

/* How many boxes an entry shares its cell with, itself included. */
#define ROOMY 2.5
#define BEARABLE 5.0

enum {
    /* Lengths are powers of two, known by their exponents. */
    SHORTEST = -1020,
    ENDLESS = 1100,

    ENTRIES_PER_BOX = 16,
    MAX_GROWTH = 16,
};

struct box_class {
    int key[JOIN_MAX_AXES];
    int64_t exponent_sums[JOIN_MAX_AXES];
    uint64_t count, start; /* of its members */
};

struct chooser {
    uint64_t axes, real_axes;
    struct join_box *boxes;
    uint64_t count;
    struct join_box reach;
    struct box_class classes[JOIN_MAX_LEVELS];
    unsigned class_count;
    uint32_t *members; /* class after class */
    uint32_t *counts;  /* room for a trial */
};

/* A box without an end then has the length over which others begin and end. */
static void find_reach(struct chooser *chooser)
{
    for (uint64_t axis = 0; axis < chooser->axes; axis++) {
        bool is_real = chooser->real_axes >> axis & 1;
        uint64_t least = is_real ? join_word_of_real(-DBL_MAX) : 0;
        uint64_t most = is_real ? join_word_of_real(DBL_MAX) : UINT64_MAX;
        uint64_t first = most, last = least;
        for (uint64_t i = 0; i < 2 * chooser->count; i++) {
            const struct join_box *box = &chooser->boxes[i / 2];
            uint64_t end = i % 2 ? box->last[axis] : box->first[axis];
            first = end > least && end < first ? end : first;
            last = end < most && end > last ? end : last;
        }
        chooser->reach.first[axis] = first < last ? first : last;
        chooser->reach.last[axis] = last;
    }
}

/* 2 to this is more than the box's length. */
static int exponent_of(const struct chooser *chooser, const struct join_box *box, uint64_t axis)
{
    uint64_t start = join_clamp(&chooser->reach, axis, box->first[axis]);
    uint64_t end = join_clamp(&chooser->reach, axis, box->last[axis]);
    if (!(chooser->real_axes >> axis & 1))
        return end > start ? 64 - __builtin_clzll(end - start) : 0;
    double first = join_real_of(start), last = join_real_of(end);
    double length = last - first + fabs(first) * DBL_EPSILON;
    if (length >= DBL_MAX)
        return ENDLESS;
    return length > ldexp(1, SHORTEST) ? ilogb(length) + 1 : SHORTEST;
}

static struct join_level level_of(const struct chooser *chooser, const int *exponents, int growth)
{
    struct join_level level = {.reach = chooser->reach,
                               .hull.first = {UINT64_MAX, UINT64_MAX, UINT64_MAX}};
    for (int axis = 0; axis < JOIN_MAX_AXES; axis++) {
        int exponent = exponents[axis] + growth;
        level.scale[axis] = exponent > -SHORTEST ? 0 : ldexp(1, -exponent);
        level.shift[axis] = exponent < 0 ? 0 : exponent > 63 ? 63 : (uint64_t)exponent;
    }
    return level;
}

/* For now, a box's level is its class. False if classes that are `step` wide would be too many. */
static bool classify(struct chooser *chooser, int step)
{
    chooser->class_count = 0;
    for (struct join_box *box = chooser->boxes; box < chooser->boxes + chooser->count; box++) {
        int exponents[JOIN_MAX_AXES] = {0};
        struct box_class own = {0}, *class = chooser->classes;
        for (uint64_t axis = 0; axis < chooser->axes; axis++) {
            exponents[axis] = exponent_of(chooser, box, axis);
            own.key[axis] = (exponents[axis] - SHORTEST) / step;
        }
        const struct box_class *end = class + chooser->class_count;
        while (class < end && memcmp(class->key, own.key, sizeof own.key) != 0)
            class ++;
        if (class == end && chooser->class_count++ == JOIN_MAX_LEVELS)
            return false;
        if (class == end)
            *class = own;
        class->count++;
        for (int axis = 0; axis < JOIN_MAX_AXES; axis++)
            class->exponent_sums[axis] += exponents[axis];
        box->level = (uint32_t)(class - chooser->classes);
    }
    return true;
}

static int compare_classes(const void *left, const void *right)
{
    const struct box_class *a = left, *b = right;
    return (a->count < b->count) - (a->count > b->count);
}

static void list_members(struct chooser *chooser)
{
    for (uint64_t i = 0, end = 0; i < chooser->class_count; i++)
        chooser->classes[i].start = end += chooser->classes[i].count;
    for (uint64_t box = chooser->count; box--;)
        chooser->members[--chooser->classes[chooser->boxes[box].level].start] = (uint32_t)box;
    qsort(chooser->classes, chooser->class_count, sizeof *chooser->classes, compare_classes);
}

static uint64_t mask_for(uint64_t count)
{
    uint64_t slots = 1;
    while (slots < count)
        slots *= 2;
    return slots - 1;
}

/* What a class would make of a grid. */
struct trial {
    struct join_level level;
    uint64_t entries; /* or TOO_MANY */
    double crowding;  /* the mean over the entries, since points gather where boxes do */
};

/* A few large boxes may take many entries, if that spares them a grid of their own. */
static struct trial try_level(struct chooser *chooser, const struct box_class *class,
                              struct join_level level)
{
    uint64_t spare = (BOX_GRIDS_MAX_ENTRIES - ENTRIES_PER_BOX) * chooser->count / JOIN_MAX_LEVELS;
    uint64_t most = ENTRIES_PER_BOX * class->count + spare + 64;
    uint64_t mask = mask_for(most / 16), entries = 0, meetings = 0;
    uint32_t *counts = memset(chooser->counts, 0, (mask + 1) * sizeof *counts);
    for (uint64_t i = 0; i < class->count; i++) {
        const struct join_cells cells =
            join_cells_of(&chooser->boxes[chooser->members[class->start + i]], &level,
                          chooser->axes, chooser->real_axes);
        entries += (cells.more[0] + 1) * (cells.more[1] + 1) * (cells.more[2] + 1);
        if ((cells.more[0] | cells.more[1] | cells.more[2]) >> JOIN_TAG_BITS || entries > most)
            return (struct trial){.entries = TOO_MANY, .crowding = INFINITY};
        JOIN_FOR_EACH_CELL (x, y, z, cells)
            meetings += 2 * (uint64_t)counts[join_cell_hash(x, y, z) & mask]++ + 1;
    }
    double by_chance = (double)entries / (double)(mask + 1); /* in one count, but not one cell */
    return (struct trial){.level = level,
                          .entries = entries,
                          .crowding = (double)meetings / (double)entries - by_chance};
}

static struct trial choose_level(struct chooser *chooser, const struct box_class *class)
{
    int exponents[JOIN_MAX_AXES], growth = 0;
    for (int axis = 0; axis < JOIN_MAX_AXES; axis++)
        exponents[axis] = (int)(class->exponent_sums[axis] / (int64_t) class->count) - 1;
    struct trial best = {.entries = TOO_MANY};
    for (int step = MAX_GROWTH / 2; step; step /= 2) {
        struct trial larger =
            try_level(chooser, class, level_of(chooser, exponents, growth + step));
        if (larger.crowding <= ROOMY) {
            best = larger;
            growth += step;
        }
    }
    for (; best.entries == TOO_MANY; growth += 1 + growth / 4)
        best = try_level(chooser, class, level_of(chooser, exponents, growth));
    return best;
}

static void move_in(struct join_box *box, struct join_level *levels, uint32_t level)
{
    struct join_box *hull = &levels[level].hull;
    box->level = level;
    for (int axis = 0; axis < JOIN_MAX_AXES; axis++) {
        hull->first[axis] =
            box->first[axis] < hull->first[axis] ? box->first[axis] : hull->first[axis];
        hull->last[axis] = box->last[axis] > hull->last[axis] ? box->last[axis] : hull->last[axis];
    }
}

bool box_grids_choose(struct join_work *work, struct join_box *boxes, uint64_t count,
                      struct join_level *levels, uint64_t *entry_count)
{
    struct chooser chooser = {
        .axes = work->width, .real_axes = work->real_axes, .boxes = boxes, .count = count};
    uint32_t *members = calloc(count + mask_for(2 * count + 4) + 1, sizeof *members);
    if (!members)
        return false;
    chooser.members = members;
    chooser.counts = members + count;
    find_reach(&chooser);
    for (int step = 2; !classify(&chooser, step);)
        step *= 2;
    list_members(&chooser);

    uint64_t entries[JOIN_MAX_LEVELS] = {0};
    for (unsigned i = 0; i < chooser.class_count; i++) {
        const struct box_class *class = &chooser.classes[i];
        struct trial trial = {0};
        uint32_t level = 0;
        while (level < work->level_count &&
               (trial = try_level(&chooser, class, levels[level])).crowding > BEARABLE)
            level++;
        if (level == work->level_count) {
            trial = choose_level(&chooser, class);
            levels[work->level_count++] = trial.level;
        }
        entries[level] += trial.entries;
        for (uint64_t member = 0; member < class->count; member++)
            move_in(&boxes[chooser.members[class->start + member]], levels, level);
    }
    free(members);

    *entry_count = 0;
    work->slot_count = 1;
    for (uint64_t level = 0; level < work->level_count; level++) {
        levels[level].first_slot = work->slot_count;
        levels[level].slot_mask = mask_for(entries[level]);
        work->slot_count += levels[level].slot_mask + 1;
        *entry_count += entries[level];
    }
    return true;
}

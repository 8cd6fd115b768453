/* Reads a rank's slices in rounds, and tells which of their rows stay and what their events are. */
#ifndef H5CONCAT_IO_SWEEP_H
#define H5CONCAT_IO_SWEEP_H

#include "move/round.h"
#include "rows/row_map.h"

/* Where the rows come from. */
struct feed {
    struct mapping *mapping;
    const block_list *blocks;
    struct keys *keys;
    const struct rule_book *moving_rules; /* NULL unless per-rank moves objects */
    unsigned threads;
    uint64_t round_bytes;
};

enum sweep_goal {
    SWEEP_EVENTS,   /* the columns that decide which events stay */
    SWEEP_DECIDERS, /* those that decide, in all tables */
    SWEEP_ALL,
};

/* A slice, and by row what is known of it. */
struct sifted {
    const struct slice *slice;
    const struct table *table;
    bool *kept;
    int64_t *events; /* their places, in a table with .seq */
};

struct errand {
    uint64_t turn;
    const struct column *column;
    uint32_t slice;
    uint64_t first, weight;
    struct bytes task;
};

struct sweep {
    const struct feed *feed;
    struct round round;
    struct buffer store;
    VEC(struct errand) errands;
    size_t done;
    struct sifted sifted;
};

/* The last two may be NULL. */
struct sweep_hooks {
    void *context;
    bool (*begin_slice)(void *context, const struct sifted *sifted, struct error *error);

    /* It may change the task's values, and they last until the round has ended. */
    void (*take_task)(void *context, const struct sifted *sifted, const struct column *column,
                      struct round_task *task);
    bool (*end_round)(void *context, struct error *error);
};

/* Collective. */
void sweep_open(struct sweep *sweep, const struct feed *feed, enum sweep_goal goal);
void sweep_close(struct sweep *sweep);

static inline size_t sweep_left(const struct sweep *sweep)
{
    return sweep->errands.count - sweep->done;
}

/* Collective. */
bool sweep_round(struct sweep *sweep, const struct sweep_hooks *hooks, struct error *error);

#endif

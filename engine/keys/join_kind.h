/*
 * One way for a row to find its event: by an equal key, or by a window that holds its time. Each
 * way is a table of operations on an index, which holds the events that this rank can search: those
 * of one input at a time, or under --key-scope=global a shard of all.
 */
#pragma once

#include "keys/event_table.h"

/* The result of a search for a key that inputs with a .seq of their own list more than once. */
#define SEVERAL_ROWS (JOIN_NO_ROW - 1)

/* Each kind extends it, as the first member of a struct of its own. */
struct event_index {
    const struct join_kind *kind;
    struct events *events;
    uint32_t input;        /* whose events it holds, or NOT_FOUND */
    uint64_t width;        /* words in a probe; 0 if there are no events to tell it by */
    uint64_t signed_words; /* a bit for each that the events have with a sign */
    struct join_device_table table;
};

struct join_kind {
    enum derivation how;    /* of the .seq that it computes */
    const char *probe_name; /* for messages */
    size_t index_size;

    /* Both get an index that began as zeros. `open` may be NULL. */
    bool (*open)(struct event_index *index, struct error *error);
    void (*close)(struct event_index *index);

    /* Both fill the index, and refuse events that a probe could not tell apart. */
    bool (*load_input)(struct event_index *index, struct reader *reader,
                       const struct row_range *range, struct error *error);
    bool (*load_shard)(struct event_index *index, struct reader *reader,
                       struct error *error); /* collective */

    /* The rank whose shard would have a probe's event. */
    uint32_t (*shard_of)(const struct event_index *index, const uint64_t *probe);

    /* Appends a probe for each row of the range. */
    bool (*read_probes)(const struct event_index *index, struct reader *reader,
                        const struct row_range *range, struct key_rows *probes,
                        struct error *error);

    /* Gives each probe its row of the merged table, JOIN_NO_ROW or SEVERAL_ROWS. */
    void (*search)(struct event_index *index, const uint64_t *probes, uint64_t count,
                   uint64_t *rows);

    /* The probe of one row as its input has it, to be freed; NULL if that cannot be read. */
    char *(*probe_text)(const struct event_index *index, struct reader *reader,
                        const struct row_range *row, struct error *error);
};

extern const struct join_kind key_join, window_join;

/* Works out .seq: for each row of a group, the row of the merged event table with the same key. */
#ifndef H5CONCAT_IO_KEYS_H
#define H5CONCAT_IO_KEYS_H

#include "io/joiner.h"
#include "io/reader.h"
#include "model/parcel.h"

enum {
    MAX_KEY_WIDTH = 64
};

/* Keys of one kind: `width` 64-bit words a row, of which those in `signed_words` carry a sign. */
struct key_rows {
    struct buffer words;
    uint64_t rows, width, signed_words;
};

/* Starts as {plan, joiner}. */
struct keys {
    const struct plan *plan;
    struct joiner *joiner;
    bool has_table;
    uint32_t input; /* whose event table the joiner holds */
    struct key_rows events, probes;
    struct buffer matches;
};

/* Fills parcels of one input, with one launch of the join. */
bool keys_derive(struct keys *keys, struct reader *reader, struct parcel **parcels, size_t count,
                 struct error *error);
void keys_free(struct keys *keys);

#endif

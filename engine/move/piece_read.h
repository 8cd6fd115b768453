/* Reads pieces and applies their rules, on a rank that can see their inputs. */
#pragma once

#include "layout/task.h"
#include "move/dataset_checksum.h"

/* Computes the pieces of datasets that no input stores. All zeros if there are none. */
struct value_source {
    /* Fills the piece's values by the time that `finish` returns. */
    bool (*request)(void *context, struct reader *reader, const struct object_layout *object,
                    struct piece_data *data, struct error *error);
    /* May be collective, so it is called after a failure too, with `ok` false. */
    bool (*finish)(void *context, struct reader *reader, bool ok, struct error *error);
    void *context;
};

struct piece_reader {
    const struct layout *layout;
    struct reader *reader;
    struct value_source computed;
    struct dataset_checksum *checksums; /* NULL if the pieces are not written as they are */
    block_sum_list *block_sums;         /* may be NULL */
};

/* In any order. It may be collective, as the value source is, so call it after a failure too. */
bool read_pieces(const struct piece_reader *source, piece_data_list *pieces, bool ok,
                 struct error *error);

/* What each input holds of a coordinate. */
#pragma once

#include "scan/scan.h"

struct coordinate_piece {
    uint32_t entry, input;
    uint64_t rows, digest;
    long double first, last;
    bool rises, falls; /* somewhere; both for labels, repeats and NaN */
};
typedef VEC(struct coordinate_piece) piece_list;

/* Collective. All ranks get the pieces that have rows, by entry and input. `is_wanted` is by entry.
 */
bool coordinate_pieces_read(const struct scan_result *scan, const bool *is_wanted,
                            piece_list *pieces, struct error *error);

/* Collective. Whether no label comes twice in the inputs that `is_counted` marks. */
bool coordinate_labels_are_distinct(const struct scan_result *scan, uint32_t entry,
                                    const bool *is_counted, bool *are_distinct,
                                    struct error *error);

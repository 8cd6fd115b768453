/* The span of each input's times, and how far it reaches into those of the inputs after it. */
#pragma once

#include "plan/plan.h"
#include "read/series.h"

struct time_span {
    uint32_t object, input;
    uint64_t rows;
    struct series times; /* its mark is the earliest time of any later input */
};
typedef VEC(struct time_span) time_span_list;

/*
 * Collective. All ranks get the spans of the objects that `is_wanted` marks, by object and input,
 * for the inputs in which they have rows. All their variants must be series, or empty.
 */
bool time_spans_read(const struct plan *plan, const input_entry_list *input_entries,
                     const bool *is_wanted, time_span_list *spans, struct error *error);

/* Those of one object, which start at `first`. */
time_span_list time_spans_at(const time_span_list *all, size_t first);

bool object_is_series(const struct plan *plan, const struct output_object *object);

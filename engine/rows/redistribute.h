/*
 * Redistribution: takes each row from the rank that reads it to the rank that writes it.
 *
 * A filter, a shuffle or a sort may send any input row to any output row, so an output chunk is no
 * box of the inputs, and cannot be read as one. Instead the rows are pushed:
 *
 * 1. Each table is cut into slices of input rows (slices.h). One rank reads a slice in all its
 *    columns, so each row's output row is worked out once (slice_reader.h).
 * 2. Each output dataset is cut into buckets of whole chunks, and each bucket has an owner
 *    (buckets.h). The reader packs a slice's rows into one batch for each bucket (row_batch.h), and
 *    all ranks exchange their batches.
 * 3. An owner keeps batches in its spill store (spill.h): in memory while they fit, and otherwise
 *    in a scratch file. The count pass has said how many rows each bucket gets.
 * 4. A full bucket is unpacked into a task, which the move writes like any other.
 *
 * Each row is read once, so the rows of later parts wait in the spill store for their turn. A
 * batch's checksum is taken from the rows as they were read, so --verify covers steps 2 to 4.
 */
#pragma once

#include "rows/event_offsets.h"

struct redistributor;

/* Collective. `event_offsets` is that of the count pass. */
struct redistributor *redistributor_new(const struct row_inputs *row_inputs,
                                        struct event_offsets *event_offsets, const char *scratch);
void redistributor_free(struct redistributor *self); /* may be NULL */

/* The buckets of the part whose shapes the layout has. */
struct task_source redistributor_task_source(struct redistributor *self);

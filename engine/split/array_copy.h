/*
 * Fills the inputs' arrays from the merged file and from what was kept. Bands are gathered, so that
 * all threads decode and encode them, and a merged chunk is decoded once for the inputs in it.
 */
#pragma once

#include "comm/resources.h"
#include "read/dataset_reader.h"
#include "split/file_writer.h"
#include "undo/undo_file.h"

/* One array. It must stay as it is until the flush. */
struct array_target {
    struct file_writer *writer;
    struct item *item;
    const struct recipe *recipe;

    /* Set by array_copy_plan. */
    bool copies_chunks;        /* those that hold nothing else go as they are stored */
    bool needs_foreign_filter; /* which HDF5 must run, and which may change values */
    struct box merged;         /* all of the dataset that it is taken from */
    struct pipeline pipeline;
};

struct array_copy;
struct array_copy *array_copy_new(const struct input *merged, struct undo_file *undo,
                                  struct resources resources);
void array_copy_free(struct array_copy *copy);

/* The dataset is to be made between these two. */
bool array_copy_plan(struct array_copy *copy, struct array_target *target, struct error *error);
bool array_copy_add(struct array_copy *copy, const struct array_target *target,
                    struct error *error);

/* After a failure, call it too. */
bool array_copy_flush(struct array_copy *copy, bool ok, struct error *error);

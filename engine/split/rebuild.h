/*
 * Writes a few inputs again from their recipes. They go through their arrays in step, since a
 * merged chunk may hold the rows of many.
 */
#pragma once

#include "split/array_copy.h"
#include "util/notices.h"

/* The first four are set by the caller, and the others start as zeros. It must stay where it is. */
struct rebuilt_file {
    const struct manifest_input *input;
    const char *path, *label;
    bool avoids_foreign_filters;

    struct recipe recipe;
    bool has_run_foreign_filter;
};

struct rebuilder {
    struct undo_file *undo;
    struct array_copy *copy;
    struct notices *notices;
};

/* Their recipes must have been read. Creates each `path`, or empties it. */
bool rebuild_files(const struct rebuilder *rebuilder, struct rebuilt_file *files, size_t count,
                   struct error *error);

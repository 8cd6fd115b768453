/* The mapping of rows with all that applies it, from the layout to the move of the last part. */
#pragma once

#include "rows/redistribute.h"

/* Starts as zeros, and stays so if no row moves. It must not move itself. */
struct row_job {
    struct row_map row_map;
    char *scratch;
    struct event_offsets event_offsets;
    struct redistributor *redistributor;
};

/*
 * Collective. Takes a plan with merged shapes, and leaves it with those of the largest parts.
 * `row_inputs` needs no mapping. Free it in any case.
 */
bool row_job_open(struct row_job *row_job, struct plan *plan, struct row_inputs row_inputs,
                  struct error *error);
void row_job_free(struct row_job *row_job);

void row_job_shape_part(struct row_job *row_job, uint32_t part);

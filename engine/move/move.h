/*
 * Stage 4: creates the output's objects and moves the values into them, in rounds of bounded
 * memory. In a round each rank assembles some of its tasks (round.h), and writes each by its route
 * (layout/task.h).
 */
#pragma once

#include "move/annex_writer.h"
#include "move/round.h"

/* Frames for space within the output that HDF5 does not use. Starts as zeros. */
struct embedded_annex {
    struct annex earlier; /* in the output that is written again; these frames come first */
    struct annex_writer writer;
};
void embedded_annex_free(struct embedded_annex *embedded);

struct move_request {
    const char *path; /* an empty file. If NULL, only keys are computed, to see that they match */
    bool decodes_copies; /* so that chunks that are copied get a checksum too */
    bool sums_blocks;    /* as well as datasets */
    struct embedded_annex *origins;
    struct value_source computed;
    struct task_source more_tasks[2]; /* for rows that move, and for boxes; all zeros if none */
};

/* Starts as zeros. */
struct write_result {
    struct dataset_checksum *checksums; /* by object, and summed over the ranks */
    block_sum_list block_sums;          /* of what this rank has read, if they were asked for */
    struct annex origins;
};
void write_result_free(struct write_result *result);

/* Collective. Writes and syncs the whole file. Free the result in any case. */
bool move_values(struct write_result *result, const struct layout *layout,
                 const struct move_request *request, struct error *error);

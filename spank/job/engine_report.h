/* Adds the engine's result records, as util/records.h describes them, to a status. */
#pragma once

#include "spank/job/status.h"

/* What one launch of the engine has reported. Starts as zeros. */
struct engine_report {
    int wait_status;
    uint64_t next_number;
    bool has_start, has_end, has_gap, has_partial_output, was_out_of_memory;
    strings launcher_lines; /* shown only if the engine gives no reason for a failure */
};

/* A line that is no record is kept only if it was `printed`, and not in the file of records. */
void engine_report_add(struct engine_report *report, const struct job *job, char *line,
                       bool is_printed, struct merge_status *status);

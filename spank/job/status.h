/* How a job's merge went, and the places that say so: its output, syslog, and status_file.h. */
#pragma once

#include "spank/job/job.h"

enum result {
    RESULT_PENDING, /* no merge has come to an end */
    RESULT_NOTHING, /* there was none to make */
    RESULT_MERGED,
    RESULT_PARTIAL, /* merged, but the job had not succeeded or a set lacks files */
    RESULT_FAILED,
    RESULT_SKIPPED, /* by the site's policy */
};

struct failed_set {
    char *output, *error;
};

/* Starts as zeros. */
struct merge_status {
    struct status_fields {
        uint64_t result;
        uint32_t is_from_step : 1;
        uint32_t were_steps_sound : 1;      /* before the merge began, whose own steps may fail */
        uint32_t has_command_succeeded : 1; /* that of h5concat run */
        uint32_t has_late_files : 1;        /* which a retry would take for a whole set */
        uint32_t has_failed_job; /* for --h5-concat-required, though its script succeeded */
        uint64_t bytes_in, bytes_out, milliseconds, skipped_inputs;
        uint64_t files_copied, hdf5_files_copied, files_deleted, files_left;
    } fields;
    bool is_from_lone_node; /* so it must not replace the leader's status file */
    bool is_of_array_task;  /* which has no status file of its own */
    strings outputs, waiting;
    VEC(struct failed_set) failed;
    size_t outputs_in_buffer;
    uint64_t bytes_in_buffer;
    strings missing_tasks; /* of an array, as far as they are known */
    uint64_t missing_task_count;
    char *copied_to, *retry, *error;
    strings lines; /* for the job's output */
};

static inline bool status_needs_rescue(const struct merge_status *status)
{
    return status->fields.result == RESULT_FAILED || status->fields.result == RESULT_SKIPPED;
}

void status_add_line(struct merge_status *status, const char *format, ...) PRINTF_LIKE(2);

/* Makes it a failure, and says why. */
void status_fail(struct merge_status *status, const char *format, ...) PRINTF_LIKE(2);

/* Forgets a failure and what was said of it, for another try. The outputs stay. */
void status_reopen(struct merge_status *status);

/* From the last step to the epilog; the lines have been written by then. */
void status_encode(const struct merge_status *status, struct buffer *encoded);
void status_decode(struct merge_status *status, struct bytes encoded);

/* Appends the lines to the job's output, and forgets them. */
void status_write_lines(struct merge_status *status, const struct job *job);

/* The same, and replaces the status file. */
void status_tell_user(struct merge_status *status, const struct job *job);

void status_tell_admin(const struct merge_status *status, const struct job *job);

const char *status_result_name(const struct merge_status *status);

void status_free(struct merge_status *status);

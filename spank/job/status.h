/* How a job's merge went, and the three places that say so: its output, its status file, syslog. */
#pragma once

#include "spank/job/job.h"

enum result {
    RESULT_PENDING, /* no merge has come to an end */
    RESULT_NOTHING, /* there was none to make */
    RESULT_MERGED,
    RESULT_PARTIAL, /* merged, but the job had not succeeded */
    RESULT_FAILED,
    RESULT_SKIPPED, /* by the site's policy */
};

/* Starts as zeros. */
struct outcome {
    struct outcome_facts {
        uint64_t result, is_from_step;
        uint64_t bytes_in, bytes_out, milliseconds, skipped_inputs;
        uint64_t files_copied, hdf5_files_copied, files_deleted, files_left;
    } facts;
    bool is_aside; /* of a node on its own, so it does not replace the leader's status file */
    strings outputs;
    size_t outputs_in_buffer;
    char *copied_to, *retry, *error;
    strings lines; /* for the job's output */
};

void outcome_say(struct outcome *outcome, const char *format, ...) PRINTF_LIKE(2);

/* Makes it a failure, and says why. */
void outcome_fail(struct outcome *outcome, const char *format, ...) PRINTF_LIKE(2);

/* From the last step to the epilog; the lines have been said by then. */
void outcome_encode(const struct outcome *outcome, struct buffer *encoded);
void outcome_decode(struct outcome *outcome, struct bytes encoded);

/* Appends the lines to the job's output, and replaces the status file. */
void outcome_tell_user(const struct outcome *outcome, const struct job *job);
void outcome_tell_admin(const struct outcome *outcome, const struct job *job);

void outcome_free(struct outcome *outcome);

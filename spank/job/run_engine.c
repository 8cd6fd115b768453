#include "spank/job/run_engine.h"

#include <string.h>

#include "spank/common/argv.h"
#include "spank/job/mpi_launch.h"
#include "spank/job/process.h"
#include "spank/job/rank_exec.h"
#include "util/log.h"
#include "util/paths.h"
#include "util/text.h"

#define ERROR_PREFIX "h5concat: error: "

enum {
    MAX_LAUNCHES = 2, /* on a busy node, Open MPI 4.1 now and then crashes as it starts */
    MAX_LAUNCHER_LINES = 12
};

static void take_receipt(const struct job *job, const char *receipt, struct outcome *outcome)
{
    char *rest;
    outcome->facts.bytes_in += strtoull(receipt, &rest, 10);
    outcome->facts.bytes_out += strtoull(rest, &rest, 10);
    outcome->facts.skipped_inputs += strtoull(rest, &rest, 10);
    AUTO_BUFFER struct buffer name = {0};
    bytes_from_hex(text_trim(rest), &name);
    AUTO_FREE char *output = buffer_take_text(&name);
    vec_append(&outcome->outputs, path_join(job_work_dir(job), output));
}

/* Passes on what the engine said, and sets aside what its launcher did. */
static void read_transcript(const struct job *job, char *transcript, struct outcome *outcome,
                            strings *others)
{
    for (char *line; (line = strsep(&transcript, "\n"));) {
        line = text_trim(line);
        if (text_starts_with(line, JOB_RECEIPT)) {
            take_receipt(job, line + strlen(JOB_RECEIPT), outcome);
        } else if (text_starts_with(line, ERROR_PREFIX "interrupted")) {
            continue;
        } else if (text_starts_with(line, ERROR_PREFIX "internal fault")) {
            vec_append(others, xstrdup(line + strlen(ERROR_PREFIX)));
        } else if (text_starts_with(line, ERROR_PREFIX)) {
            outcome_fail(outcome, "%s", line + strlen(ERROR_PREFIX));
        } else if (text_starts_with(line, "h5concat: ")) {
            outcome_say(outcome, "%s", line);
        } else if (line[strspn(line, "-")] && others->count < MAX_LAUNCHER_LINES) {
            vec_append(others, xstrdup(line));
        }
    }
}

bool merge_attempt(const struct job *job, const struct attempt *attempt, struct outcome *outcome)
{
    struct error error;
    struct shape shape = command_shape(job);
    AUTO_STRINGS strings engine = {0};
    AUTO_STRINGS strings words = {0};
    AUTO_STRINGS strings environment = {0};
    AUTO_STRINGS strings others = {0};
    outcome->facts.is_from_step = !attempt->hosts;
    if (!command_words(job, attempt->has_job_failed, shape, &engine, &error)) {
        outcome_fail(outcome, "%s", error.text);
        return true;
    }
    launcher_environment(job, &environment);
    rank_describe(job, &engine, shape, &environment);
    if (attempt->hosts)
        launcher_mpiexec(attempt->rendezvous, attempt->hosts, shape, &words, &environment);
    else
        launcher_srun(job, shape, &words, &environment);
    words_add(&words, "%s", job->settings.helper);
    words_add(&words, "rank");

    double start = clock_seconds();
    size_t said_before = outcome->lines.count;
    int status = 0;
    outcome->facts.result = RESULT_PENDING;
    for (int launches = 0; launches < MAX_LAUNCHES; launches++) {
        AUTO_BUFFER struct buffer said = {0};
        strings_free(&others);
        status = process_run(&words, &environment, job_work_dir(job), attempt->deadline, &said);
        AUTO_FREE char *transcript = buffer_take_text(&said);
        read_transcript(job, transcript, outcome, &others);
        if (status == 0 || outcome->lines.count > said_before ||
            !process_may_go_on(attempt->deadline))
            break;
    }
    outcome->facts.milliseconds += (uint64_t)(1000 * (clock_seconds() - start));
    if (outcome->facts.result == RESULT_FAILED)
        return true;
    if (status == 0) {
        outcome->facts.result = !outcome->outputs.count   ? RESULT_NOTHING
                                : attempt->has_job_failed ? RESULT_PARTIAL
                                                          : RESULT_MERGED;
        return true;
    }
    if (status == PROCESS_STOPPED) {
        outcome_fail(outcome, "the merge was stopped after %.0f seconds, when its time was up",
                     clock_seconds() - start);
        return false;
    }
    outcome_fail(outcome,
                 "%s could not run the merge to its end; h5concat doctor checks the installation",
                 words.at[0]);
    vec_each (line, &others)
        outcome_say(outcome, "h5concat:   %s", *line);
    return false;
}

/* h5concat run: gives a command a folder on every node, and merges what it writes there. */
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "options/object_selector.h"
#include "spank/epilog/array_task.h"
#include "spank/job/process.h"
#include "spank/job/status_file.h"
#include "spank/run/commands.h"
#include "spank/run/keepers.h"
#include "spank/run/program.h"
#include "spank/run/run_restart.h"
#include "util/log.h"

enum {
    MAX_TERM_SECONDS = 30 /* for a command to obey --reserve */
};

static bool is_one_of_several(void)
{
    static const char *const sizes[] = {"SLURM_STEP_NUM_TASKS", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE"};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        if (getenv(sizes[i]) && !text_equal(getenv(sizes[i]), "1"))
            return true;
    }
    return false;
}

static bool check_usage(const struct options *options, struct error *error)
{
    if (!options->run.command.count)
        return fail(error, "run needs a command, after --, as in: h5concat run 'out.{rank}.h5' -- "
                           "srun ./simulate {dir}");
    if (options->inputs.count > 1)
        return fail(error,
                    "run takes one pattern, but has %s and %s; quote it, and put -- before "
                    "the command",
                    options->inputs.at[0], options->inputs.at[1]);
    if (options->lists.count)
        return fail(error, "run takes a pattern, and no list; leave out -i");
    if (options->has_job_options)
        return fail(error, "the --job- options are the plugin's own; leave them out");
    if (is_one_of_several())
        return fail(error, "run is for a whole job, and not for each task; put the launcher after "
                           "it, as in: h5concat run -- srun ./simulate {dir}");
    return !getenv("SLURM_HET_SIZE") || fail(error, "run does not support heterogeneous jobs");
}

/* What would otherwise show only when the command has run. */
static bool check_request(const struct options *options, const struct job *job, struct error *error)
{
    AUTO_FREE char *pattern = NULL;
    AUTO_FREE char *output = NULL;
    AUTO_STRINGS strings missing = {0};
    if (!job_expand(job, &pattern, &output, error) ||
        !request_check_rules(job->request.options, &missing, error))
        return false;
    vec_each (name, &missing)
        log_notice(
            "the file of rules %s does not exist; the merge fails unless the command writes it",
            *name);
    if (job_is_part_of_array_merge(job))
        return array_task_check(job, error);
    if (text_ends_with(output, "/") || *find_unescaped(output, "{\\"))
        return true;
    if (access(output, F_OK) != 0)
        return !options->append ||
               fail(error, "%s does not exist, so there is nothing to add to; leave out -a",
                    output);
    return options->force || options->append || job_restarts(job) || job->request.checkpoint ||
           fail(error, "%s exists; choose another output, add to it with -a, or give --force",
                output);
}

static bool plan_reserve(const struct options *options, struct own_job *own,
                         struct program *program, struct error *error)
{
    double reserve = (double)options->run.reserve_seconds;
    *program = (struct program){.stop_at = INFINITY, .kill_at = INFINITY};
    if (!options->run.reserve_seconds)
        return true;
    if (!own->is_in_slurm) {
        log_notice("--reserve has no effect outside a Slurm job");
        return true;
    }
    struct job_state state = slurm_api_job_state((uint32_t)strtoul(own->job.id, NULL, 10), 60);
    if (!state.is_known)
        return fail(error, "--reserve needs the job's time limit, but squeue does not give it");
    if (!state.end_time)
        return true;
    double left = difftime((time_t)state.end_time, time(NULL));
    if (left <= reserve)
        return fail(error,
                    "--reserve=%.0f leaves the command no time, since the job ends in %.0f "
                    "seconds; reserve less, or ask for more",
                    reserve, left);
    program->stop_at = clock_seconds() + left - reserve;
    program->kill_at = program->stop_at + fmin(MAX_TERM_SECONDS, reserve / 4);
    return true;
}

/* If the controller does not say, the keepers may have begun, and no merge must run beside them. */
static bool goes_on(struct own_job *own)
{
    if (!own->is_in_slurm)
        return true;
    job_ask_controller(&own->job);
    return own->job.state.is_running;
}

static bool merge_and_stage_out(struct own_job *own, struct keepers *keepers,
                                const struct program *program, struct live_engine *live)
{
    struct job *job = &own->job;
    bool is_running = goes_on(own);
    bool has_succeeded =
        !program->exit_status && !program->was_stopped && (is_running || !job->state.is_known);
    AUTO(status_free)
    struct merge_status status = {
        .fields = {.is_from_step = true, .has_command_succeeded = has_succeeded}};
    job->has_script_succeeded = has_succeeded;
    struct error error;
    if (is_running && keepers_are_gone(keepers)) { /* as by a scancel of their step */
        keepers_withdraw(keepers);
        if (!keepers_start(keepers, own, &error)) {
            live_engine_stop(live, 0);
            log_error("%s; the command's files are left in %s", error.text, own->folder);
            return false;
        }
    }
    keepers_tell(keepers, &status);
    live_engine_stop(live, is_running ? INFINITY : 0);
    if (is_running && !job_is_part_of_array_merge(job)) {
        status_file_read_progress(&status, job);
        run_engine_in_step(job, INFINITY, &status);
        if (process_take_stop_request() && status.fields.result == RESULT_PENDING && goes_on(own))
            status_fail(&status, "the merge was interrupted");
        status_write_lines(&status, job);
        keepers_tell(keepers, &status);
    }
    return keepers_end(keepers, own);
}

static int report(int status, const struct error *error)
{
    log_error("%s", error->text);
    return status;
}

int cmd_run(const struct options *options)
{
    struct error error;
    if (!check_usage(options, &error))
        return report(EXIT_USAGE, &error);
    program_hold_signals();
    process_start();
    AUTO_BUFFER struct buffer packed = {0};
    if (!own_job_describe(options, &packed, &error))
        return report(EXIT_FAILURE, &error);
    AUTO(own_job_close) struct own_job own;
    if (!own_job_open(&own, buffer_bytes(&packed), &error))
        return report(EXIT_FAILURE, &error);
    struct program program;
    if (!check_request(options, &own.job, &error) || !plan_reserve(options, &own, &program, &error))
        return report(EXIT_USAGE, &error);
    if (!run_restart_describe(&own, &options->run.command, &error))
        return report(EXIT_USAGE, &error);
    struct keepers keepers;
    if (!keepers_start(&keepers, &own, &error))
        return report(EXIT_FAILURE, &error);

    if (!run_restart_prepare(&own, &options->run.command)) {
        run_restart_withdraw(&own);
        keepers_withdraw(&keepers);
        return EXIT_FAILURE;
    }

    struct live_engine live = {0};
    if (options->run.live)
        live_engine_start(&live, &own.job);
    program_run(&program, &options->run.command, &own, &live);
    if (!program.has_started) {
        live_engine_stop(&live, INFINITY);
        status_file_forget_progress(&own.job);
        run_restart_withdraw(&own);
        keepers_withdraw(&keepers);
        return program.exit_status;
    }
    bool ok = merge_and_stage_out(&own, &keepers, &program, &live);
    if (program.exit_status)
        return program.exit_status;
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

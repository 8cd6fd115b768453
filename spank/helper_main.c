/* h5concat-job: the helper, which the plugin starts as the job's user to do all of its work. */
#include <math.h>
#include <syslog.h>
#include <unistd.h>

#include "spank/epilog/epilog.h"
#include "spank/epilog/mpiexec_agent.h"
#include "spank/job/doctor.h"
#include "spank/job/last_step.h"
#include "spank/job/live_daemon.h"
#include "spank/job/process.h"
#include "spank/job/rank_exec.h"
#include "spank/job/slurm_library.h"
#include "util/fs.h"
#include "util/log.h"
#include "util/paths.h"
#include "util/text.h"

#define NOT_BY_HAND "this program is for the Slurm plugin to run; see spank_h5concat(8)"

enum {
    LIVE_END_SECONDS = 10
};

/* The plugin discards the helper's standard error, so syslog gets the message too. */
static int report_failure(const char *text)
{
    log_error("%s", text);
    openlog("h5concat", 0, LOG_DAEMON);
    syslog(LOG_ERR, "%s", text);
    return EXIT_FAILURE;
}

static void await_live(struct job *job)
{
    job->state.id = (uint32_t)strtoul(job->id, NULL, 10);
    slurm_library_watch_job(&job->state);
    live_daemon_await(job, job->deadline);
}

static void mark_failed_task(struct job *job)
{
    AUTO_FREE char *path = job->folder ? path_join(job->folder, JOB_FILES_TASK_FAILED) : NULL;
    if (path)
        file_post(path, (struct bytes){0});
}

/* A live merge may have slipped through the end of the job, and soon ends by itself. */
static void run_epilog(struct job *job)
{
    live_daemon_await(job, clock_seconds() + fmin(LIVE_END_SECONDS, job_seconds_left(job) / 4));
    epilog_run(job);
}

/* The arguments are those of plugstack.conf. */
static int run_for_job(void (*run)(struct job *), int count, char **arguments)
{
    double started = clock_seconds();
    pid_t parent = getppid();
    struct job_description description;
    if (!job_description_import(&description, environ))
        return report_failure(NOT_BY_HAND);

    AUTO_CONFIG struct config config = {0};
    struct error error;
    if (!config_load(&config, count, arguments, &error))
        return report_failure(error.text);

    struct job job;
    job_open(&job, &description, config_settings(&config, description.partition), started);
    run(&job);
    job_close(&job);
    /* Root would do this, but a slurmd that stops kills its epilogs. */
    if (run == run_epilog && getppid() != parent && description.folder)
        rmdir(description.folder);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    if (mpiexec_agent_is_called(argc - 1))
        return mpiexec_agent_main(argc - 1, argv + 1);
    if (text_equal(mode, "rank"))
        return rank_exec_main();

    process_start();
    if (text_equal(mode, "step"))
        return run_for_job(last_step_run, argc - 2, argv + 2);
    if (text_equal(mode, "live"))
        return run_for_job(live_daemon_start, argc - 2, argv + 2);
    if (text_equal(mode, "live-end"))
        return run_for_job(await_live, argc - 2, argv + 2);
    if (text_equal(mode, "task-failed"))
        return run_for_job(mark_failed_task, argc - 2, argv + 2);
    if (text_equal(mode, "epilog"))
        return run_for_job(run_epilog, argc - 2, argv + 2);
    if (text_equal(mode, "doctor"))
        return doctor_check_site() ? EXIT_SUCCESS : EXIT_FAILURE;
    log_error(NOT_BY_HAND);
    return EXIT_USAGE;
}

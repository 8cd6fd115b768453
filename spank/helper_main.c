/* h5concat-job: all that the plugin has done for a job, done as the job's user. */
#include <syslog.h>

#include "spank/epilog/epilog.h"
#include "spank/job/doctor.h"
#include "spank/job/last_step.h"
#include "spank/job/mpi_launch.h"
#include "spank/job/process.h"
#include "spank/job/rank_exec.h"
#include "util/log.h"
#include "util/text.h"

static int run_for_job(void (*run)(struct job *), int count, char **arguments)
{
    struct job job;
    struct error error;
    bool ok = job_load(&job, count, arguments, &error);
    if (ok) {
        run(&job);
    } else {
        log_error("%s", error.text);
        openlog("h5concat", 0, LOG_DAEMON);
        syslog(LOG_ERR, "%s", error.text);
    }
    job_free(&job);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    if (text_equal(mode, "rank"))
        return rank_exec_main();
    if (text_equal(mode, "agent"))
        return mpiexec_agent_main(argc - 2, argv + 2);

    process_start();
    if (text_equal(mode, "step"))
        return run_for_job(last_step_run, argc - 2, argv + 2);
    if (text_equal(mode, "epilog"))
        return run_for_job(epilog_run, argc - 2, argv + 2);
    if (text_equal(mode, "doctor"))
        return doctor_check_site() ? EXIT_SUCCESS : EXIT_FAILURE;
    log_error(NOT_BY_HAND);
    return EXIT_USAGE;
}

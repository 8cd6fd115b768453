#include "spank/job/live_daemon.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "spank/common/job_files.h"
#include "spank/job/live_engine.h"
#include "spank/job/process.h"
#include "spank/job/slurm_library.h"
#include "util/fs.h"
#include "util/log.h"
#include "util/paths.h"

enum {
    PAUSE_MS = 100
};

static int open_lock(const struct job *job, int flags)
{
    AUTO_FREE char *path = job->folder ? path_join(job->folder, JOB_FILES_LIVE) : NULL;
    return path ? open(path, O_RDWR | O_NOFOLLOW | O_CLOEXEC | flags, 0600) : -1;
}

/* Where there are no locks, each output's own still keeps two merges apart. */
static bool is_taken(int lock)
{
    return flock(lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

static void serve(struct job *job, pid_t task)
{
    process_start();
    signal(SIGUSR1, SIG_IGN); /* they are for the script */
    signal(SIGUSR2, SIG_IGN);
    job->deadline = INFINITY;
    job->merges_here = job->nodes.count == 1;
    job_ask_controller(job);
    struct live_engine live;
    live_engine_start(&live, job);
    while (live.process && kill(task, 0) == 0 && process_may_go_on(job->deadline))
        live_engine_attend(&live, PAUSE_MS);
    slurm_library_watch_job(&job->state);
    live_engine_stop(&live, clock_seconds() + (double)job->settings.max_seconds);
    process_end_all();
}

void live_daemon_start(struct job *job)
{
    pid_t task = getppid();
    AUTO_CLOSE int lock = open_lock(job, O_CREAT);
    if (lock < 0 || is_taken(lock) || !write_at(lock, &task, sizeof task, 0))
        return;
    if (fork() == 0)
        serve(job, task);
}

void live_daemon_await(const struct job *job, double deadline)
{
    pid_t task;
    AUTO_CLOSE int lock = open_lock(job, 0);
    if (lock < 0 || !read_at(lock, &task, sizeof task, 0) || kill(task, 0) == 0)
        return;
    while (is_taken(lock) && process_pause_before(PAUSE_MS / 4000.0, deadline))
        continue;
}

#include "spank/job/process.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spank/common/argv.h"
#include "util/fs.h"
#include "util/log.h"
#include "util/text.h"

/* A child that prints without end must not exhaust the node's memory. */
#define MAX_OUTPUT_BYTES (64 * MIB)

enum {
    PAUSE_MS = 20
};
static const double TERM_SECONDS = 1.2; /* to obey SIGTERM; mpiexec gives its ranks one */
static const double KILL_SECONDS = 0.4;

static volatile sig_atomic_t is_asked_to_stop;

static void on_signal(int number)
{
    (void)number;
    is_asked_to_stop = true;
}

void process_set_oom_score(int score)
{
    AUTO_CLOSE int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    dprintf(fd, "%d", score);
}

void process_start(void)
{
    process_set_oom_score(0);         /* Slurm's daemons may be exempt, and a merge must not be */
    prctl(PR_SET_CHILD_SUBREAPER, 1); /* so that orphans can be found */
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART}, NULL);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGIO, SIG_IGN);
}

bool process_may_go_on(double deadline)
{
    return !is_asked_to_stop && clock_seconds() < deadline;
}

bool process_pause_before(double seconds, double deadline)
{
    poll(NULL, 0, (int)(1000 * fmax(0, fmin(seconds, deadline - clock_seconds()))));
    return process_may_go_on(deadline);
}

pid_t process_spawn(strings *words, strings *environment, const char *work_dir, int output)
{
    char **command = argv_terminated(words), **variables = argv_terminated(environment);
    pid_t child = fork();
    if (child != 0)
        return child;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (output >= 0) {
        dup2(output, STDOUT_FILENO);
        dup2(output, STDERR_FILENO);
    }
    bool is_there = chdir(work_dir) == 0;
    if (is_there)
        execve(command[0], command, variables);
    dprintf(STDERR_FILENO, "%s: %s\n", is_there ? command[0] : work_dir, strerror(errno));
    _exit(EXIT_FAILURE);
}

static bool read_available(int fd, struct buffer *output)
{
    char block[4 * KIB];
    if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, PAUSE_MS) <= 0)
        return false;
    ssize_t got = read(fd, block, sizeof block);
    if (got > 0 && output->size < MAX_OUTPUT_BYTES)
        buffer_append(output, block, (size_t)got);
    if (got == 0)
        poll(NULL, 0, 1);
    return got > 0;
}

int process_run(strings *words, strings *environment, const char *work_dir, double deadline,
                struct buffer *output)
{
    int ends[2], status = PROCESS_STOPPED;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return W_EXITCODE(EXIT_FAILURE, 0);
    pid_t child = process_spawn(words, environment, work_dir, ends[1]);
    close(ends[1]);
    while (child > 0 && waitpid(child, &status, WNOHANG) == 0 && process_may_go_on(deadline))
        read_available(ends[0], output);
    process_end_all();
    while (read_available(ends[0], output) && output->size < MAX_OUTPUT_BYTES)
        continue;
    close(ends[0]);
    return child > 0 ? status : W_EXITCODE(EXIT_FAILURE, 0);
}

static void signal_children(int number)
{
    AUTO_FREE char *path = text_format("/proc/self/task/%d/children", (int)getpid());
    AUTO_BUFFER struct buffer list = {0};
    file_read(path, &list);
    AUTO_FREE char *text = buffer_take_text(&list);
    char *rest = text;
    for (long child = strtol(rest, &rest, 10); child > 0; child = strtol(rest, &rest, 10))
        kill((pid_t)child, number);
}

/* Reaps those that have ended. */
static bool has_children(void)
{
    pid_t ended;
    do {
        ended = waitpid(-1, NULL, WNOHANG);
    } while (ended > 0);
    return ended == 0;
}

void process_end_all(void)
{
    double kill_time = clock_seconds() + TERM_SECONDS;
    signal_children(SIGTERM);
    while (has_children() && clock_seconds() < kill_time + KILL_SECONDS) {
        if (clock_seconds() >= kill_time)
            signal_children(SIGKILL);
        poll(NULL, 0, PAUSE_MS / 4);
    }
}

bool process_exists_with(const char *variable)
{
    glob_t processes = {0};
    bool found = false;
    glob("/proc/[0-9]*/environ", GLOB_NOSORT, NULL, &processes);
    for (size_t i = 0; !found && i < processes.gl_pathc; i++) {
        AUTO_BUFFER struct buffer variables = {0};
        if (file_read(processes.gl_pathv[i], &variables) && variables.size)
            found = memmem(variables.data, variables.size, variable, strlen(variable) + 1) != NULL;
    }
    globfree(&processes);
    return found;
}

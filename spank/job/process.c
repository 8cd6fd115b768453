#include "spank/job/process.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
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

static _Atomic double asked_to_stop_at = INFINITY;
static double grace_seconds;
static pid_list inherited_children; /* such as the tee of a shell's redirection */

static void on_signal(int number)
{
    (void)number;
    if (isinf(asked_to_stop_at))
        asked_to_stop_at = clock_seconds();
}

void process_set_grace(double seconds)
{
    grace_seconds = seconds;
}

bool process_take_stop_request(void)
{
    return !isinf(atomic_exchange(&asked_to_stop_at, INFINITY));
}

void process_set_oom_score(int score)
{
    AUTO_CLOSE int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    dprintf(fd, "%d", score);
}

static void list_children(pid_list *children)
{
    AUTO_FREE char *path = text_format("/proc/self/task/%d/children", (int)getpid());
    AUTO_BUFFER struct buffer list = {0};
    file_read(path, &list);
    AUTO_FREE char *text = buffer_take_text(&list);
    char *rest = text;
    for (long child = strtol(rest, &rest, 10); child > 0; child = strtol(rest, &rest, 10))
        vec_append(children, (pid_t)child);
}

static bool is_among(pid_t process, const pid_list *list)
{
    vec_each (each, list) {
        if (*each == process)
            return true;
    }
    return false;
}

void process_start(void)
{
    list_children(&inherited_children);
    signal(SIGPIPE, SIG_IGN);
    process_set_oom_score(0);         /* Slurm's daemons may be exempt, and a merge must not be */
    prctl(PR_SET_CHILD_SUBREAPER, 1); /* so that orphans can be found */
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART}, NULL);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGIO, SIG_IGN);
}

bool process_may_go_on(double deadline)
{
    return clock_seconds() < fmin(deadline, asked_to_stop_at + grace_seconds);
}

bool process_pause_before(double seconds, double deadline)
{
    poll(NULL, 0, (int)(1000 * fmax(0, fmin(seconds, deadline - clock_seconds()))));
    return process_may_go_on(deadline);
}

pid_t process_spawn(strings *words, strings *environment, const char *work_dir, int input,
                    int output)
{
    char **command = argv_terminated(words), **variables = argv_terminated(environment);
    pid_t child = fork();
    if (child != 0)
        return child;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (input >= 0) {
        setpgid(0, 0);
        dup2(input, STDIN_FILENO);
    }
    if (output >= 0) {
        dup2(output, STDOUT_FILENO);
        dup2(output, STDERR_FILENO);
    }
    bool is_there = chdir(work_dir) == 0;
    if (is_there)
        execvpe(command[0], command, variables);
    dprintf(STDERR_FILENO, "%s: %s\n", is_there ? command[0] : work_dir, strerror(errno));
    _exit(EXIT_FAILURE);
}

bool process_read(int fd, int pause_ms, struct buffer *output)
{
    char block[16 * KIB];
    if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, pause_ms) <= 0)
        return true;
    ssize_t got = read(fd, block, sizeof block);
    if (got > 0 && output->size < MAX_OUTPUT_BYTES)
        buffer_append(output, block, (size_t)got);
    return got > 0 || (got < 0 && errno == EINTR);
}

char *process_take_line(struct buffer *output)
{
    const unsigned char *end = output->size ? memchr(output->data, '\n', output->size) : NULL;
    if (!end)
        return NULL;
    char *line = xstrndup((const char *)output->data, (size_t)(end - output->data));
    output->size -= (size_t)(end + 1 - output->data);
    memmove(output->data, end + 1, output->size);
    return line;
}

int process_run(strings *words, strings *environment, const char *work_dir, double deadline,
                struct buffer *output)
{
    int ends[2], status = PROCESS_STOPPED;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return W_EXITCODE(EXIT_FAILURE, 0);
    pid_t child = process_spawn(words, environment, work_dir, -1, ends[1]);
    close(ends[1]);
    while (child > 0 && waitpid(child, &status, WNOHANG) == 0 && isinf(asked_to_stop_at) &&
           process_may_go_on(deadline))
        poll(NULL, 0, !process_read(ends[0], PAUSE_MS, output));
    process_end_all();
    for (size_t size = SIZE_MAX; size != output->size;) {
        size = output->size;
        process_read(ends[0], PAUSE_MS, output);
    }
    close(ends[0]);
    return child > 0 ? status : W_EXITCODE(EXIT_FAILURE, 0);
}

int process_ask(strings *words, strings *environment, double deadline, struct buffer *output)
{
    int ends[2], status = PROCESS_STOPPED;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return status;
    pid_t child = process_spawn(words, environment, "/", -1, ends[1]);
    close(ends[1]);
    while (process_read(ends[0], PAUSE_MS, output)) {
        if (clock_seconds() >= deadline && child > 0 && kill(child, SIGKILL) == 0)
            break;
    }
    close(ends[0]);
    if (child > 0)
        waitpid(child, &status, 0);
    return status;
}

bool process_signal_children(int number, const pid_list *spared)
{
    AUTO_VEC pid_list children = {0};
    list_children(&children);
    bool has_any = false, has_reaped = false;
    vec_each (child, &children) {
        if (is_among(*child, spared) || is_among(*child, &inherited_children))
            continue;
        bool is_alive = waitpid(*child, NULL, WNOHANG) == 0;
        if (is_alive)
            kill(*child, number);
        has_any |= is_alive;
        has_reaped |= !is_alive;
    }
    /* Those may have left orphans since the list was read. */
    return has_any || (has_reaped && process_signal_children(number, spared));
}

void process_end_all(void)
{
    double kill_time = clock_seconds() + TERM_SECONDS;
    for (int number = SIGTERM; process_signal_children(number, &(pid_list){0}) &&
                               clock_seconds() < kill_time + KILL_SECONDS;
         number = clock_seconds() >= kill_time ? SIGKILL : 0)
        poll(NULL, 0, PAUSE_MS / 4);
}

static bool has_variable(const char *path, const char *variable)
{
    AUTO_BUFFER struct buffer variables = {0};
    return file_read(path, &variables) && variables.size &&
           memmem(variables.data, variables.size, variable, strlen(variable) + 1);
}

bool process_has(pid_t process, const char *variable)
{
    AUTO_FREE char *path = text_format("/proc/%d/environ", (int)process);
    return has_variable(path, variable);
}

bool process_exists_with(const char *variable)
{
    glob_t processes = {0};
    bool found = false;
    glob("/proc/[0-9]*/environ", GLOB_NOSORT, NULL, &processes);
    for (size_t i = 0; !found && i < processes.gl_pathc; i++)
        found = has_variable(processes.gl_pathv[i], variable);
    globfree(&processes);
    return found;
}

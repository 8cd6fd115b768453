#include "spank/run/program.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spank/common/argv.h"
#include "spank/common/job_files.h"
#include "spank/job/process.h"
#include "spank/run/steps.h"
#include "util/fs.h"
#include "util/log.h"

#define DIR_FIELD "{dir}"

enum {
    EXIT_NOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
    EXIT_SIGNALLED = 128,
    PAUSE_MS = 1000,
    LEFTOVER_PAUSE_MS = 20,
    LEFTOVER_SECONDS = 3,
};

/* As this process found them. */
static struct {
    sigset_t mask, ignored;
} inherited;

static sigset_t passed_signals(void)
{
    static const int numbers[] = {SIGHUP,  SIGINT, SIGQUIT, SIGTERM,  SIGUSR1, SIGUSR2,
                                  SIGALRM, SIGURG, SIGXCPU, SIGWINCH, SIGCHLD};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sigaddset(&set, numbers[i]);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        sigaddset(&set, number);
    return set;
}

void program_hold_signals(void)
{
    sigset_t passed = passed_signals();
    sigprocmask(SIG_BLOCK, &passed, &inherited.mask);
    sigemptyset(&inherited.ignored);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
            sigaddset(&inherited.ignored, number);
    }
    signal(SIGCHLD, SIG_DFL);
}

static char *with_folder(const char *word, const char *files)
{
    struct buffer filled = {0};
    for (const char *field; (field = strstr(word, DIR_FIELD)); word = field + strlen(DIR_FIELD)) {
        buffer_append(&filled, word, (size_t)(field - word));
        buffer_append_text(&filled, files);
    }
    buffer_append_text(&filled, word);
    return buffer_take_text(&filled);
}

/* If it cannot, it writes errno to `failure`. */
static _Noreturn void become(char **words, const struct own_job *own, const char *files,
                             int failure)
{
    prctl(PR_SET_PDEATHSIG, SIGTERM); /* or it would write to a folder that is being emptied */
    setenv("H5CONCAT_DIR", files, true);
    if (own->is_in_slurm)
        setenv(OWN_FOLDER_VARIABLE, own->job.id, true);
    for (int number = 1; number < NSIG; number++)
        signal(number, sigismember(&inherited.ignored, number) ? SIG_IGN : SIG_DFL);
    sigprocmask(SIG_SETMASK, &inherited.mask, NULL);
    execvp(words[0], words);
    int cause = errno;
    (void)!write(failure, &cause, sizeof cause);
    _exit(EXIT_NOT_RUN);
}

static pid_t start(struct program *program, const word_list *command, const struct own_job *own)
{
    AUTO_FREE char *files = job_data_folder(&own->job);
    AUTO_STRINGS strings words = {0};
    vec_each (word, command)
        vec_append(&words, with_folder(*word, files));
    int failure[2] = {-1, -1};
    pid_t child = pipe2(failure, O_CLOEXEC) == 0 ? fork() : -1;
    int cause = errno;
    if (child == 0)
        become(argv_terminated(&words), own, files, failure[1]);
    close_descriptor(&failure[1]);
    program->has_started = child > 0 && read(failure[0], &cause, sizeof cause) == 0;
    close_descriptor(&failure[0]);
    if (program->has_started)
        return child;
    log_error("%s cannot be run: %s; check the command after --", command->at[0], strerror(cause));
    program->exit_status = cause == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_RUN;
    return 0;
}

/* What the terminal sends has reached the command too. */
static void pass_signals_on(int signals, pid_t child)
{
    struct signalfd_siginfo info;
    while (read(signals, &info, sizeof info) == sizeof info) {
        if (child && info.ssi_signo != SIGCHLD && info.ssi_code != SI_KERNEL)
            kill(child, (int)info.ssi_signo);
    }
}

static void keep_reserve(struct program *program, const struct own_job *own, pid_t child,
                         pid_list *warned)
{
    if (!program->was_stopped && clock_seconds() >= program->stop_at) {
        log_notice(
            "the command is stopped now, so that its files are merged within the time limit");
        program->was_stopped = true;
        steps_terminate(own, warned);
        bool is_warned = false;
        vec_each (launcher, warned)
            is_warned |= *launcher == child;
        if (!is_warned)
            kill(child, SIGTERM);
    }
    /* To srun, which then has its tasks killed, and returns when they are gone. */
    if (clock_seconds() >= program->kill_at) {
        kill(child, SIGTERM);
    }
    if (clock_seconds() >= program->kill_at + (warned->count ? LEFTOVER_SECONDS : 0))
        kill(child, SIGKILL);
}

/* Its orphans come to this process, and end at any time. */
static bool has_ended(struct program *program, pid_t child, const struct live_engine *live)
{
    for (;;) {
        siginfo_t info = {0};
        waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT);
        pid_t ended = info.si_pid && info.si_pid != live->process ? info.si_pid : child;
        int status;
        if (waitpid(ended, &status, WNOHANG) != ended)
            return false;
        program->exit_status =
            WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_SIGNALLED + WTERMSIG(status);
        if (ended == child)
            return true;
    }
}

static bool signal_leftovers(int number, const struct live_engine *live)
{
    return process_signal_children(number, &(pid_list){.at = (pid_t[]){live->process}, .count = 1});
}

static bool are_leftovers_gone_by(double deadline, struct live_engine *live)
{
    while (signal_leftovers(0, live)) {
        if (clock_seconds() >= deadline)
            return false;
        live_engine_attend(live, LEFTOVER_PAUSE_MS);
    }
    return true;
}

/* They could write to the folder while it is emptied, and Slurm would end them with the job. */
static void end_leftovers(struct program *program, pid_list *warned, struct live_engine *live)
{
    if (!program->was_stopped) {
        if (are_leftovers_gone_by(clock_seconds() + LEFTOVER_SECONDS, live))
            return;
        log_notice("the command has left processes behind, which are ended now, so its last set "
                   "counts as partial; have it wait for them");
        program->was_stopped = true;
        program->kill_at = clock_seconds() + LEFTOVER_SECONDS;
    }
    vec_append(warned, live->process);
    process_signal_children(SIGTERM, warned);
    if (!are_leftovers_gone_by(program->kill_at, live) && warned->count > 1) {
        signal_leftovers(SIGTERM, live);
        are_leftovers_gone_by(clock_seconds() + LEFTOVER_SECONDS, live);
    }
    double deadline = clock_seconds() + LEFTOVER_SECONDS;
    while (signal_leftovers(SIGKILL, live) && clock_seconds() < deadline)
        live_engine_attend(live, LEFTOVER_PAUSE_MS);
}

void program_run(struct program *program, const word_list *command, const struct own_job *own,
                 struct live_engine *live)
{
    pid_t child = start(program, command, own);
    AUTO_VEC pid_list warned = {0}; /* the sruns whose tasks have had SIGTERM */
    sigset_t passed = passed_signals();
    AUTO_CLOSE int signals = signalfd(-1, &passed, SFD_NONBLOCK | SFD_CLOEXEC);
    while (child && !has_ended(program, child, live)) {
        struct pollfd news[] = {{.fd = signals, .events = POLLIN},
                                {.fd = live->process ? live->output : -1, .events = POLLIN}};
        poll(news, COUNT_OF(news), PAUSE_MS);
        pass_signals_on(signals, child);
        live_engine_attend(live, 0);
        keep_reserve(program, own, child, &warned);
    }
    end_leftovers(program, &warned, live);

    /* These two now stop the merge. The others stay blocked. */
    pass_signals_on(signals, 0);
    struct sigaction on_stop;
    sigaction(SIGTERM, NULL, &on_stop);
    sigaction(SIGINT, &on_stop, NULL);
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTERM);
    sigaddset(&stop, SIGINT);
    sigprocmask(SIG_UNBLOCK, &stop, NULL);
}

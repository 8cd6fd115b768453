#include "spank/plugin/run_as_user.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <inttypes.h>
#include <limits.h>
#include <pwd.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "spank/common/argv.h"
#include "spank/plugin/job_groups.h"
#include "util/arith.h"
#include "util/log.h"
#include "util/text.h"

enum {
    GRACE_SECONDS = 2, /* between the helper's own deadline and ours */
    EXIT_NOT_STARTED = 127,
};

struct credentials {
    uid_t uid;
    gid_t gid;
    group_list groups;
};

static void look_up_groups(const char *name, struct credentials *credentials)
{
    int count = NGROUPS_MAX;
    AUTO_FREE gid_t *groups = xcalloc(NGROUPS_MAX, sizeof *groups);
    if (getgrouplist(name, credentials->gid, groups, &count) < 0)
        return;
    for (int i = 0; i < count; i++)
        vec_append(&credentials->groups, groups[i]);
}

/* Fills in the groups, and adds USER and HOME. With nss_slurm, only a step knows the user. */
static void look_up_user(const struct helper_command *command, struct credentials *credentials,
                         strings *environment)
{
    struct passwd entry, *user = NULL;
    char storage[16 * KIB];
    getpwuid_r(credentials->uid, &entry, storage, sizeof storage, &user);
    argv_addenv(environment, "USER", user ? user->pw_name : NULL);
    argv_addenv(environment, "HOME", user ? user->pw_dir : NULL);
    if (!job_groups_load(&command->job, &credentials->groups) && user)
        look_up_groups(user->pw_name, credentials);
}

static void add_description(const struct helper_command *command, strings *environment)
{
    AUTO_FREE char *id = text_format("%" PRIu32, command->job.id);
    AUTO_FREE char *seconds = text_format("%" PRId64, command->seconds - GRACE_SECONDS);
    struct job_description description = command->description;
    description.id = id;
    description.seconds = seconds;
    job_description_export(&description, environment);
}

static void close_from(int first)
{
#ifdef SYS_close_range
    if (syscall(SYS_close_range, first, ~0U, 0) == 0)
        return;
#endif
    for (long fd = first, end = sysconf(_SC_OPEN_MAX); fd < end; fd++)
        close((int)fd);
}

/* A cluster that an ordinary user runs has no privilege to drop. */
static bool become_user(const struct credentials *user)
{
    if (geteuid() != 0)
        return getuid() == user->uid;
    if (setgroups(user->groups.count, user->groups.at) != 0)
        return false;
    if (setresgid(user->gid, user->gid, user->gid) != 0)
        return false;
    return setresuid(user->uid, user->uid, user->uid) == 0;
}

/* Leaves the child nothing of the daemon's: no signal handler, process group, folder or stream. */
static bool detach_from_daemon(void)
{
    sigset_t none;
    sigemptyset(&none);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    if (sigprocmask(SIG_SETMASK, &none, NULL) != 0)
        return false;
    if (setpgid(0, 0) != 0)
        return false;
    int null = open("/dev/null", O_RDWR);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (dup2(null, fd) < 0)
            return false;
    }
    close_from(STDERR_FILENO + 1);
    return chdir("/") == 0;
}

/*
 * Returns only if it fails. This is the child of a process with threads, so it makes only calls
 * that are safe in a signal handler.
 */
static void exec_as(const struct helper_command *command, const struct credentials *user,
                    char **words, char **environment)
{
    if (!detach_from_daemon())
        return;
    if (!become_user(user))
        return;
    /* Only now, since a change of user would clear it. */
    if (command->ends_with_daemon && prctl(PR_SET_PDEATHSIG, SIGTERM) != 0)
        return;
    alarm((unsigned)min_i64(command->seconds + 1, INT_MAX)); /* in case its parent is killed */
    execve(words[0], words, environment);
}

static bool wait_until(pid_t child, double deadline, int *status)
{
    for (long pause_ms = 1;; pause_ms += pause_ms < 50) {
        pid_t ended = waitpid(child, status, WNOHANG | WUNTRACED);
        if (ended == child && WIFSTOPPED(*status)) /* then nothing would end the step in time */
            kill(child, SIGKILL);
        else if (ended == child || (ended < 0 && errno != EINTR))
            return true;
        if (clock_seconds() >= deadline)
            return false;
        nanosleep(&(struct timespec){.tv_nsec = pause_ms * 1000000}, NULL);
    }
}

static bool wait_for_helper(const struct helper_command *command, pid_t child, double deadline,
                            struct error *error)
{
    int status = 0;
    if (!wait_until(child, deadline, &status)) {
        /* One that hangs in the kernel is left behind, rather than the node with it. */
        kill(-child, SIGKILL);
        kill(child, SIGKILL);
        wait_until(child, deadline + 0.4, &status);
        return fail(error, "%s overran its %" PRId64 " seconds and was killed", command->path,
                    command->seconds);
    }
    if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_NOT_STARTED)
        return fail(error, "%s cannot be run as user %u; check it with h5concat doctor",
                    command->path, (unsigned)command->job.uid);
    return status == 0 ||
           fail(error, "%s ended with wait status %#x", command->path, (unsigned)status);
}

bool run_as_user(const struct helper_command *command, struct error *error)
{
    double deadline = clock_seconds() + (double)command->seconds - 0.5;
    struct credentials user = {.uid = command->job.uid, .gid = command->job.gid};
    AUTO_STRINGS strings environment = {0};
    look_up_user(command, &user, &environment);
    argv_addenv(&environment, "PATH", "/usr/bin:/bin");
    argv_addenv(&environment, "SLURM_CONF", getenv("SLURM_CONF"));
    add_description(command, &environment);

    AUTO_STRINGS strings words = {0};
    argv_add(&words, "%s", command->path);
    argv_add(&words, "%s", command->mode);
    for (int i = 0; i < command->argument_count; i++)
        argv_add(&words, "%s", command->arguments[i]);

    /* These allocate, which the child must not. */
    char **arguments = argv_terminated(&words), **variables = argv_terminated(&environment);
    pid_t child = fork();
    if (child == 0) {
        exec_as(command, &user, arguments, variables);
        _exit(EXIT_NOT_STARTED);
    }
    free(user.groups.at);
    if (child < 0)
        return fail(error, "%s cannot be started: %s", command->path, strerror(errno));
    return wait_for_helper(command, child, deadline, error);
}

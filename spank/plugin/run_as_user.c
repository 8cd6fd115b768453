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

#include "spank/common/job_files.h"
#include "spank/common/request.h"
#include "util/log.h"
#include "util/text.h"

enum {
    GRACE_SECONDS = 2, /* between the helper's own deadline and ours */
    EXIT_NOT_STARTED = 127,
};

struct credentials {
    gid_t *groups;
    int group_count;
};

void launch_set(struct launch *launch, const char *name, const char *value)
{
    if (value)
        vec_append(&launch->environment, text_format("%s=%s", name, value));
}

void launch_describe_job(struct launch *launch, const char *request_prefix,
                         const char *(*get)(void *context, const char *name), void *context)
{
    static const char *const slurms[] = {
        "SLURM_JOB_NODELIST",      "SLURM_NODELIST",      "SLURMD_NODENAME",
        "SLURM_JOB_WORK_DIR",      "SLURM_JOB_PARTITION", "SLURM_JOB_EXIT_CODE",
        "SLURM_JOB_CPUS_PER_NODE", "SLURM_JOB_GPUS",      "CUDA_VISIBLE_DEVICES"};
    static const char *const requests[] = {REQUEST_SWITCH, REQUEST_PATTERN, REQUEST_OUTPUT,
                                           REQUEST_OPTIONS, REQUEST_UMASK};
    for (size_t i = 0; i < COUNT_OF(slurms); i++)
        launch_set(launch, slurms[i], get(context, slurms[i]));
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        AUTO_FREE char *name = text_format("%s%s", request_prefix, requests[i]);
        launch_set(launch, requests[i], get(context, name));
    }
}

static bool look_up_user(struct launch *launch, struct credentials *credentials,
                         struct error *error)
{
    struct passwd entry, *user = NULL;
    char storage[16 * KIB];
    getpwuid_r(launch->job.uid, &entry, storage, sizeof storage, &user);
    credentials->group_count = NGROUPS_MAX;
    credentials->groups = xcalloc(NGROUPS_MAX, sizeof(gid_t));
    if (!user || getgrouplist(user->pw_name, launch->job.gid, credentials->groups,
                              &credentials->group_count) < 0)
        return fail(error, "the user %u is unknown on this node", (unsigned)launch->job.uid);
    launch_set(launch, "USER", user->pw_name);
    launch_set(launch, "HOME", user->pw_dir);
    return true;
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
static bool become_user(const struct job_identity *job, const struct credentials *credentials)
{
    if (geteuid() != 0)
        return getuid() == job->uid;
    return setgroups((size_t)credentials->group_count, credentials->groups) == 0 &&
           setresgid(job->gid, job->gid, job->gid) == 0 &&
           setresuid(job->uid, job->uid, job->uid) == 0;
}

/* In the child of a process with threads, so only calls that are safe in a signal handler. */
static _Noreturn void start(const struct launch *launch, const struct credentials *credentials,
                            char **words)
{
    sigset_t none;
    sigemptyset(&none);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    int null = open("/dev/null", O_RDWR);
    if (sigprocmask(SIG_SETMASK, &none, NULL) == 0 && setpgid(0, 0) == 0 && chdir("/") == 0 &&
        dup2(null, STDIN_FILENO) >= 0 && dup2(null, STDOUT_FILENO) >= 0 &&
        dup2(null, STDERR_FILENO) >= 0 && become_user(&launch->job, credentials) &&
        prctl(PR_SET_PDEATHSIG, SIGTERM) == 0) {
        close_from(STDERR_FILENO + 1);
        execve(words[0], words, launch->environment.at);
    }
    _exit(EXIT_NOT_STARTED);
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
        nanosleep(&(struct timespec){0, pause_ms * 1000000}, NULL);
    }
}

static bool run(struct launch *launch, struct credentials *credentials, struct error *error)
{
    double deadline = clock_seconds() + (double)launch->seconds - 0.5;
    AUTO_FREE char *id = text_format("%" PRIu32, launch->job.id);
    AUTO_FREE char *seconds = text_format("%" PRId64, launch->seconds - GRACE_SECONDS);
    if (!look_up_user(launch, credentials, error))
        return false;
    launch_set(launch, "PATH", "/usr/bin:/bin");
    launch_set(launch, "SLURM_CONF", getenv("SLURM_CONF"));
    launch_set(launch, "SLURM_JOB_ID", id);
    launch_set(launch, LAUNCH_FOLDER, launch->folder);
    launch_set(launch, LAUNCH_SECONDS, seconds);
    vec_append(&launch->environment, NULL);

    AUTO_VEC word_list words = {0};
    vec_append(&words, launch->helper);
    vec_append(&words, launch->mode);
    for (int i = 0; i < launch->argument_count; i++)
        vec_append(&words, launch->arguments[i]);
    vec_append(&words, NULL);

    int status = 0;
    pid_t child = fork();
    if (child == 0)
        start(launch, credentials, (char **)words.at);
    if (child < 0)
        return fail(error, "%s cannot be started: %s", launch->helper, strerror(errno));
    if (!wait_until(child, deadline, &status)) {
        /* One that hangs in the kernel is left behind, rather than the node with it. */
        kill(-child, SIGKILL);
        kill(child, SIGKILL);
        wait_until(child, deadline + 0.4, &status);
        return fail(error, "%s overran its %" PRId64 " seconds and was killed", launch->helper,
                    launch->seconds);
    }
    if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_NOT_STARTED)
        return fail(error, "%s cannot be run as user %u; check it with h5concat doctor",
                    launch->helper, (unsigned)launch->job.uid);
    return status == 0 ||
           fail(error, "%s ended with wait status %#x", launch->helper, (unsigned)status);
}

bool run_as_user(struct launch *launch, struct error *error)
{
    struct credentials credentials = {0};
    bool ok = run(launch, &credentials, error);
    free(credentials.groups);
    strings_free(&launch->environment);
    return ok;
}

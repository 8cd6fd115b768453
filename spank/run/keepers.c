#include "spank/run/keepers.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spank/common/argv.h"
#include "spank/common/job_files.h"
#include "spank/job/mpi_launch.h"
#include "spank/job/process.h"
#include "spank/run/keeper.h"
#include "util/fs.h"
#include "util/log.h"

/* Under some kinds of process tracking, a step ends with the batch script. So even one node has
 * one. */
static void make_command(const struct own_job *own, strings *words, strings *environment)
{
    const struct job *job = &own->job;
    if (own->is_in_slurm) {
        mpi_launch_step(job, (struct rank_layout){.ranks = 1}, words, environment);
        argv_add_split(words, "--job-name=h5concat-keeper --mpi=none --input=all --no-kill "
                              "--kill-on-bad-exit=0 --wait=0 " BESIDE_THE_JOB);
        argv_addenv(environment, OWN_FOLDER_VARIABLE, job->id);
    } else {
        mpi_launch_environment(job, environment);
    }
    argv_add(words, "%s", job->settings.helper);
    argv_add(words, KEEPER_MODE);
}

/*
 * srun answers SIGTERM by killing its tasks, and Slurm may send that to all that descends from the
 * script. So this is no child of ours, nor in our session.
 */
static bool spawn_detached(strings *words, strings *environment, int input, int output)
{
    char **command = argv_terminated(words), **variables = argv_terminated(environment);
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    pid_t child = fork();
    if (child == 0 && fork() == 0) {
        sigset_t none;
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, NULL);
        setsid();
        dup2(input, STDIN_FILENO);
        dup2(output, STDOUT_FILENO);
        execvpe(command[0], command, variables);
        dprintf(STDOUT_FILENO, KEEPER_REFUSED "%s: %s; put it on the PATH\n", command[0],
                strerror(errno));
    }
    if (child == 0)
        _exit(EXIT_SUCCESS);
    bool ok = child > 0 && waitpid(child, NULL, 0) == child;
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    return ok;
}

static void send_line(const struct keepers *keepers, const char *start, struct bytes contents)
{
    AUTO_FREE char *hex = bytes_to_hex(contents);
    dprintf(keepers->input, "%s%s\n", start, hex);
}

/* To be freed; NULL when all have ended. */
static char *next_line(struct keepers *keepers)
{
    char *line;
    while (!(line = process_take_line(&keepers->printed))) {
        if (!process_read(keepers->output, -1, &keepers->printed))
            return NULL;
    }
    return line;
}

/* Returns how many were done, and counts those that failed. */
static size_t send_last(struct keepers *keepers, const char *order, size_t *failed)
{
    size_t done = 0;
    send_line(keepers, order, (struct bytes){0});
    close(keepers->input);
    for (char *line; (line = next_line(keepers)); free(line)) {
        done += text_equal(line, KEEPER_DONE);
        *failed += text_equal(line, KEEPER_FAILED);
    }
    close(keepers->output);
    buffer_free(&keepers->printed);
    return done;
}

void keepers_withdraw(struct keepers *keepers)
{
    send_last(keepers, KEEPER_WITHDRAW, &(size_t){0});
}

static bool wait_until_ready(struct keepers *keepers, struct error *error)
{
    for (size_t ready = 0; ready < keepers->count;) {
        AUTO_FREE char *line = next_line(keepers);
        if (!line)
            return fail(error,
                        "h5concat could not be started on all of the job's nodes; it must be "
                        "installed where they all see it");
        if (text_starts_with(line, KEEPER_REFUSED))
            return fail(error, "%s", line + strlen(KEEPER_REFUSED));
        ready += text_equal(line, KEEPER_READY);
    }
    return true;
}

bool keepers_start(struct keepers *keepers, const struct own_job *own, struct error *error)
{
    AUTO_STRINGS strings words = {0};
    AUTO_STRINGS strings environment = {0};
    make_command(own, &words, &environment);
    int input[2], output[2];
    if (pipe2(input, O_CLOEXEC) != 0 || pipe2(output, O_CLOEXEC) != 0 ||
        !spawn_detached(&words, &environment, input[0], output[1]))
        return fail(error, "%s cannot be started: %s", words.at[0], strerror(errno));
    close(input[0]);
    close(output[1]);
    *keepers =
        (struct keepers){.count = own->job.nodes.count, .input = input[1], .output = output[0]};
    send_line(keepers, "", buffer_bytes(&own->job.saved_env));
    if (wait_until_ready(keepers, error))
        return true;
    keepers_withdraw(keepers);
    return false;
}

void keepers_tell(const struct keepers *keepers, const struct merge_status *status)
{
    AUTO_BUFFER struct buffer encoded = {0};
    status_encode(status, &encoded);
    send_line(keepers, KEEPER_STATUS, buffer_bytes(&encoded));
}

bool keepers_are_gone(struct keepers *keepers)
{
    return !process_read(keepers->output, 0, &keepers->printed);
}

bool keepers_end(struct keepers *keepers, const struct own_job *own)
{
    size_t failed = 0, done = send_last(keepers, KEEPER_END, &failed);
    if (done + failed < keepers->count)
        log_error("%s of %zu did not report back, so files may be left in %s there; copy them out "
                  "before the job ends",
                  label_count(keepers->count - done - failed, "node").text, keepers->count,
                  own->folder);
    return done == keepers->count;
}

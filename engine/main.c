#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "codec/registration.h"
#include "comm/comm.h"
#include "comm/launcher.h"
#include "comm/signals.h"
#include "command.h"
#include "hdf5/library.h"
#include "spank/run/commands.h"
#include "util/log.h"
#include "util/records.h"
#include "util/text.h"

static const struct command *const commands[] = {
    [COMMAND_MERGE] = &cmd_merge,   [COMMAND_VERIFY] = &cmd_verify,   [COMMAND_KEYS] = &cmd_keys,
    [COMMAND_INFO] = &cmd_info,     [COMMAND_WHICH] = &cmd_which,     [COMMAND_SPLIT] = &cmd_split,
    [COMMAND_DOCTOR] = &cmd_doctor, [COMMAND_RESTORE] = &cmd_restore,
};

/* Each round allocates what the last one freed. Fresh pages would cost more than filling them. */
static void keep_freed_memory(void)
{
    mallopt(M_MMAP_THRESHOLD, 32 * MIB);
    mallopt(M_TRIM_THRESHOLD, 256 * MIB);
}

/* A file that took the number of a closed stream would have our messages written into it. */
static void fill_standard_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0)
            (void)!open("/dev/null", O_RDWR);
    }
}

static int run(const struct options *options)
{
    if (options->help && comm_is_root())
        options_print_help(stdout);
    else if (options->version)
        log_result("%s", PACKAGE_STRING);
    if (options->help || options->version)
        return EXIT_SUCCESS;

    const struct command *command = commands[options->command];
    vec_each (name, &options->given) {
        if (command->options && text_index_in(command->options, ',', *name) < 0)
            log_notice("--%s has no effect on h5concat %s", *name,
                       options_command_name(options->command));
    }
    vec_each (option, &options->overridden) {
        if (!options->job_folder) /* where the user's are meant to override the site's */
            log_notice("%s has no effect, since that option is given again", *option);
    }
    bool ok = command->run(options);
    log_progress_end();
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    struct options options;
    struct error error;
    int status;
    fill_standard_streams();
    if (commands_try(argc, argv, &status))
        return status;
    keep_freed_memory();
    records_start();
    signals_start(true, false);
    status =
        options_parse(&options, (size_t)argc - 1, argv + 1, &error) ? EXIT_SUCCESS : EXIT_USAGE;
    if (options.job_folder) /* no rank may outlive the epilog that started it */
        prctl(PR_SET_PDEATHSIG, SIGTERM);

    h5_start();
    filters_register();
    bool is_alone = options.command < COMMAND_RUN && commands[options.command]->works_alone;
    bool is_joined = comm_start(is_alone, &error);
    if (!is_joined)
        status = EXIT_USAGE;
    /* To a job's helper, ranks that did not join are a launch that failed, not a verdict. */
    if (!is_joined)
        records_stop();
    else if (comm_is_root())
        records_open();
    log_mute(is_joined ? !comm_is_root() : !launcher_started_this_first());
    log_hide_progress(options.quiet);
    signals_start(comm_is_root(), comm_size() > 1);
    if (status == EXIT_SUCCESS)
        status = run(&options);
    else
        log_error("%s", error.text);

    /* All is said. A launcher stops the ranks that remain once one has ended with a failure. */
    signals_hold(true);
    records_close();
    comm_stop(status);
    options_free(&options);
    return status;
}

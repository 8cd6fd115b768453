#include "spank/common/checkpoint.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <strings.h>
#include <sys/wait.h>
#include <unistd.h>

#include "options/file_pattern.h"
#include "spank/common/argv.h"
#include "util/fs.h"
#include "util/log.h"
#include "util/paths.h"
#include "util/records.h"
#include "util/text.h"

struct expansion {
    const struct checkpoint_job *job;
    bool *tells_tasks_apart; /* of an array */
};

static const char *variable_value(const void *context, const char *name)
{
    const struct expansion *expansion = context;
    *expansion->tells_tasks_apart |=
        text_index_in("SLURM_ARRAY_TASK_ID, SLURM_JOB_ID", ',', name) >= 0;
    return argv_getenv(expansion->job->environment, name);
}

static const char *field_value(const void *context, char letter)
{
    const struct expansion *expansion = context;
    char *const *environment = expansion->job->environment;
    *expansion->tells_tasks_apart |= letter == 'a' || letter == 'j';
    const char *name = letter == 'x'   ? "SLURM_JOB_NAME"
                       : letter == 'u' ? "SLURM_JOB_USER"
                       : letter == 'A' ? "SLURM_ARRAY_JOB_ID"
                                       : "SLURM_ARRAY_TASK_ID";
    const char *value = letter == 'j' ? NULL : argv_getenv(environment, name);
    if (value || letter == 'x' || letter == 'a')
        return value;
    return letter == 'u' ? argv_getenv(environment, "USER") : expansion->job->id;
}

char *checkpoint_expand(const struct checkpoint_job *job, struct error *error)
{
    bool tells_tasks_apart = false;
    const struct substitutions with = {.variable = variable_value,
                                       .field = field_value,
                                       .context = &(struct expansion){job, &tells_tasks_apart}};
    if (!request_check(job->request, error))
        return NULL;
    AUTO_FREE char *spec = request_expand(job->request->checkpoint, &with, error);
    AUTO_FREE char *work_dir = getcwd(NULL, 0);
    const char *array_size = argv_getenv(job->environment, "SLURM_ARRAY_TASK_COUNT");
    if (spec && array_size && !text_equal(array_size, "1") && !tells_tasks_apart) {
        error_set(error,
                  "the tasks of the array would take each other's checkpoints in %s; put %%a in "
                  "the folder's name",
                  job->request->checkpoint);
        return NULL;
    }
    if (spec && !work_dir)
        error_set(error, "the working directory cannot be found: %s", strerror(errno));
    AUTO_FREE char *escaped = spec && work_dir ? pattern_escape(work_dir) : NULL;
    return escaped ? path_join(escaped, spec) : NULL;
}

/* `printed` gets its standard output. The caller may have threads, and may ignore its children. */
static bool run(strings *words, const word_list *site_variables, char *const *environment,
                struct buffer *printed, bool takes_errors)
{
    AUTO_STRINGS strings variables = {0};
    for (; *environment; environment++) {
        if (!text_starts_with(*environment, RECORDS_VARIABLE "="))
            vec_append(&variables, xstrdup(*environment));
    }
    vec_each (variable, site_variables)
        argv_putenv(&variables, *variable);

    int output[2] = {-1, -1}, status = -1;
    pid_t child = 0;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int cause = pipe2(output, O_CLOEXEC) == 0 ? 0 : errno;
    posix_spawn_file_actions_adddup2(&actions, output[1], STDOUT_FILENO);
    if (takes_errors)
        posix_spawn_file_actions_adddup2(&actions, output[1], STDERR_FILENO);
    struct sigaction before;
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &before);
    if (!cause)
        cause = posix_spawn(&child, words->at[0], &actions, NULL, argv_terminated(words),
                            argv_terminated(&variables));
    posix_spawn_file_actions_destroy(&actions);
    close_descriptor(&output[1]);
    char block[KIB];
    for (ssize_t size;
         !cause && (size = TEMP_FAILURE_RETRY(read(output[0], block, sizeof block))) > 0;)
        buffer_append(printed, block, (size_t)size);
    close_descriptor(&output[0]);
    if (!cause)
        (void)TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    sigaction(SIGCHLD, &before, NULL);
    if (cause || !WIFEXITED(status))
        log_error("the checkpoint cannot be restored, since %s %s; h5concat doctor checks the "
                  "installation",
                  words->at[0], cause ? "cannot be run" : "was killed");
    return status == 0;
}

static void add_expected_count(const struct checkpoint_job *job, strings *words)
{
    AUTO_STRINGS strings given = {0};
    argv_add_split(&given, job->settings->options);
    argv_add_split(&given, job->request->options ? job->request->options : "");
    AUTO(options_free) struct options options;
    struct error unused;
    options_parse(&options, given.count, given.at, &unused);
    if (options.expect != UNSET)
        argv_add(words, "--expect=%" PRId64, options.expect);
}

bool checkpoint_choose_for_job(const struct checkpoint_job *job, const char *spec,
                               const char *files, strings *variables)
{
    AUTO_STRINGS strings words = {0};
    argv_add(&words, "%s", job->settings->engine);
    argv_add(&words, "restore");
    argv_add(&words, "--job-checkpoint=%s", spec);
    argv_add(&words, "--job-tasks=%" PRIu64, job->tasks);
    add_expected_count(job, &words);
    if (files) {
        argv_add(&words, "--job-folder=%s", files);
        argv_add(&words, "--job-restores-all");
    }
    AUTO_BUFFER struct buffer printed = {0};
    if (!run(&words, &job->settings->environment, job->environment, &printed, false))
        return false;
    AUTO_FREE char *choice = buffer_take_text(&printed);
    argv_addenv(variables, CHECKPOINT_JOB_VARIABLE, job->id);
    argv_addenv(variables, CHECKPOINT_SPEC_VARIABLE, spec);
    argv_addenv(variables, CHECKPOINT_CHOICE_VARIABLE, choice);
    argv_addenv(variables, CHECKPOINT_VARIABLE, checkpoint_of_choice(choice));
    return true;
}

bool checkpoint_is_due(char *const *environment)
{
    const char *choice = argv_getenv(environment, CHECKPOINT_CHOICE_VARIABLE);
    const char *wish = argv_getenv(environment, RESTORE_VARIABLE);
    return choice && *choice && !(wish && strcasecmp(wish, "no") == 0) &&
           text_equal(argv_getenv(environment, CHECKPOINT_JOB_VARIABLE),
                      argv_getenv(environment, "SLURM_JOB_ID"));
}

bool checkpoint_restore_for_task(const char *engine, const word_list *site_variables,
                                 char *const *environment, struct buffer *said)
{
    AUTO_STRINGS strings words = {0};
    argv_add(&words, "%s", engine);
    argv_add(&words, "restore");
    AUTO_BUFFER struct buffer printed = {0};
    return run(&words, site_variables, environment, said ? said : &printed, said != NULL);
}

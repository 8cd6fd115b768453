#include "spank/run/run_restart.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "spank/common/argv.h"
#include "spank/common/checkpoint.h"
#include "spank/common/job_files.h"
#include "spank/job/engine_args.h"
#include "spank/job/process.h"
#include "util/fs.h"
#include "util/log.h"
#include "util/paths.h"

#define TASK_PROLOG_VARIABLE "SLURM_TASK_PROLOG"
#define USERS_PROLOG_VARIABLE "SLURM_H5CONCAT_TASK_PROLOG"
#define THIS_PROGRAM "/proc/self/exe"

enum {
    EXIT_NOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
};

static bool is_mpiexec(const char *program)
{
    return text_starts_with(path_name(program), "mpiexec") ||
           text_starts_with(path_name(program), "mpirun");
}

/* From "mpiexec -n 4 ...", where no other program's options can be meant; or 0. */
static uint64_t ranks_of(const word_list *command)
{
    int64_t ranks = 0;
    vec_each (word, command) {
        if (text_equal(*word, ":") || !is_mpiexec(command->at[0]))
            return 0;
    }
    for (size_t i = 1; i + 1 < command->count; i++) {
        const char *word = command->at[i];
        if (text_index_in("-n, -np, --n, --np", ',', word) >= 0)
            return text_to_integer(command->at[i + 1], 1, INT32_MAX, &ranks) ? (uint64_t)ranks : 0;
        if (word[0] != '-' && command->at[i - 1][0] != '-')
            break;
        if (word[0] == '-' &&
            (text_ends_with(word, "mca") || text_index_in("-env, -genv", ',', word) >= 0))
            i += 2; /* a name and a value */
    }
    return 0;
}

/* Each would leave the tasks without their files, which would start afresh. */
static bool check_command(const word_list *command, struct error *error)
{
    bool restores = false;
    vec_each (word, command) {
        if (text_starts_with(*word, "--task-prolog"))
            return fail(error, "--checkpoint needs srun's task prolog; name yours in "
                               "$" TASK_PROLOG_VARIABLE ", and both are run");
        restores |= text_equal(*word, "restore");
    }
    return restores || !is_mpiexec(command->at[0]) ||
           fail(error,
                "%s gives no way to restore each rank's file; start the program with srun, or as "
                "in: %s h5concat restore -- ./simulate",
                command->at[0], command->at[0]);
}

static void become_task_prolog(const char *program)
{
    const char *users = getenv(TASK_PROLOG_VARIABLE);
    if (users && !text_equal(users, program))
        setenv(USERS_PROLOG_VARIABLE, users, true);
    setenv(TASK_PROLOG_VARIABLE, program, true);
}

bool run_restart_describe(struct own_job *own, const word_list *command, struct error *error)
{
    struct job *job = &own->job;
    if (!job->request.checkpoint)
        return true;
    AUTO_FREE char *spec = checkpoint_expand(
        &(struct checkpoint_job){.request = &job->request, .environment = environ, .id = job->id},
        error);
    if (!spec)
        return false;
    AUTO_STRINGS strings variables = {0};
    argv_addenv(&variables, CHECKPOINT_JOB_VARIABLE, job->id);
    argv_addenv(&variables, CHECKPOINT_SPEC_VARIABLE, spec);
    if (ranks_of(command)) /* which the choice and the merges take for the number of tasks */
        argv_add(&variables, "SLURM_NTASKS=%" PRIu64, ranks_of(command));
    AUTO_BUFFER struct buffer rest = job->saved_env; /* of two values, the first counts */
    job->saved_env = (struct buffer){0};
    argv_pack(argv_terminated(&variables), &job->saved_env);
    buffer_append(&job->saved_env, rest.data, rest.size);
    return true;
}

bool run_restart_prepare(const struct own_job *own, const word_list *command)
{
    const struct job *job = &own->job;
    unsetenv(CHECKPOINT_JOB_VARIABLE); /* the plugin's, which is for another folder */
    if (!job->request.checkpoint)
        return true;
    struct error error;
    bool is_on_one_node = job->nodes.count == 1;
    if (!is_on_one_node && !check_command(command, &error)) {
        log_error("%s", error.text);
        return false;
    }
    struct settings settings = job->settings;
    settings.environment.count = 0; /* they are this process's own */
    const struct checkpoint_job asked = {.request = &job->request,
                                         .settings = &settings,
                                         .environment = environ,
                                         .id = job->id,
                                         .tasks = engine_args_tasks(job)};
    AUTO_FREE char *files = is_on_one_node ? job_data_folder(job) : NULL;
    AUTO_STRINGS strings variables = {0};
    if (!checkpoint_choose_for_job(&asked, job_checkpoint(job), files, &variables))
        return false;
    vec_each (variable, &variables) {
        char *value = strchr(*variable, '=');
        *value++ = '\0';
        setenv(*variable, value, true);
    }
    if (own->is_in_slurm && checkpoint_is_due(environ) && !is_mpiexec(command->at[0]))
        become_task_prolog(job->settings.helper);
    return true;
}

void run_restart_withdraw(const struct own_job *own)
{
    if (!own->job.request.checkpoint)
        return;
    AUTO_FREE char *files = job_data_folder(&own->job);
    AUTO_FREE char *marks = path_join(own->folder, JOB_FILES_RESTORED);
    remove_tree(files);
    remove_tree(marks);
}

bool run_restart_is_task_prolog(void)
{
    return text_equal(getenv("SLURM_SCRIPT_CONTEXT"), "prolog_task");
}

static int become(char *const *words)
{
    execvp(words[0], words);
    int cause = errno;
    log_error("%s cannot be run: %s; check its name", words[0], strerror(cause));
    return cause == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_RUN;
}

int run_restart_task_prolog(void)
{
    AUTO_BUFFER struct buffer said = {0};
    bool ok = !checkpoint_is_due(environ) ||
              checkpoint_restore_for_task(THIS_PROGRAM, &(word_list){0}, environ, &said);
    /* Slurm passes on nothing else that a task prolog says. */
    for (char *line; (line = process_take_line(&said)); free(line))
        dprintf(STDOUT_FILENO, "print %s\n", line);
    if (!ok)
        return EXIT_FAILURE;
    char *users = getenv(USERS_PROLOG_VARIABLE);
    return users ? become((char *[]){users, NULL}) : EXIT_SUCCESS;
}

int cmd_restore_and_run(const struct options *options)
{
    if (!checkpoint_restore_for_task(THIS_PROGRAM, &(word_list){0}, environ, NULL))
        return EXIT_FAILURE;
    AUTO_STRINGS strings words = {0};
    vec_each (word, &options->run.command)
        vec_append(&words, xstrdup(*word));
    return become(argv_terminated(&words));
}

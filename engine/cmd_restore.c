/* h5concat restore: chooses a job's checkpoint, or gives a task its file of that. */
#include <errno.h>
#include <string.h>

#include "checkpoint/choice.h"
#include "checkpoint/restore.h"
#include "comm/launcher.h"
#include "command.h"
#include "spank/common/checkpoint.h"
#include "spank/common/job_files.h"
#include "util/log.h"
#include "util/paths.h"
#include "util/text.h"

enum {
    TASK_BUFFER_MIB = 32 /* all tasks of a node restore at once */
};

static char *marks_beside(const char *files)
{
    AUTO_FREE char *folder = path_folder(files);
    return path_join(folder, JOB_FILES_RESTORED);
}

/* Prints the choice, as spank/common/checkpoint.h says. */
static bool choose(const struct options *options, struct error *error)
{
    AUTO(checkpoint_spec_free) struct checkpoint_spec spec = {0};
    AUTO_FREE char *chosen = NULL;
    if (!checkpoint_spec_parse(options->job_checkpoint, &spec, error) ||
        !checkpoint_choose(options, &spec, &chosen, error))
        return false;
    if (!chosen) {
        log_notice("there is no checkpoint in %s yet, so the job starts afresh", spec.folder);
        return true;
    }
    AUTO_FREE char *marks = options->job_restores_all ? marks_beside(options->job_folder) : NULL;
    const struct restore_request request = {.spec = &spec,
                                            .checkpoint = chosen,
                                            .files = options->job_folder,
                                            .marks = marks,
                                            .resources = resources_of(options)};
    if (options->job_restores_all && !restore_all(&request, error))
        return false;
    log_notice("the job goes on from the checkpoint %s", chosen);
    bool is_by_task = strstr(spec.pattern, "{rank}") &&
                      (options->expect == UNSET || options->expect == options->job_tasks);
    printf("%s%s", is_by_task ? CHOICE_BY_TASK : CHOICE_BY_NODE, chosen);
    return fflush(stdout) == 0 || fail(error, "the choice cannot be written: %s", strerror(errno));
}

static bool restore_for_task(const struct options *options, struct error *error)
{
    const char *text = getenv(CHECKPOINT_SPEC_VARIABLE),
               *choice = getenv(CHECKPOINT_CHOICE_VARIABLE), *files = getenv("H5CONCAT_DIR");
    if (!text || !*text || !choice || !files)
        return fail(error, "restore is for the tasks of a job that has --h5-concat-checkpoint, or "
                           "of h5concat run --checkpoint; elsewhere, use h5concat split");
    AUTO(checkpoint_spec_free) struct checkpoint_spec spec = {0};
    if (!checkpoint_spec_parse(text, &spec, error))
        return false;
    if (!*choice)
        return true;
    struct options modest = *options;
    modest.buffer_mib = options->buffer_mib ? options->buffer_mib : TASK_BUFFER_MIB;
    modest.threads = options->threads ? options->threads : 1;
    AUTO_FREE char *marks = marks_beside(files);
    const struct restore_request request = {.spec = &spec,
                                            .checkpoint = checkpoint_of_choice(choice),
                                            .files = files,
                                            .marks = marks,
                                            .resources = resources_of(&modest)};
    uint64_t task, tasks;
    launcher_place(&task, &tasks);
    return restore_own(&request, task, text_starts_with(choice, CHOICE_BY_TASK) ? tasks : ANY_TASKS,
                       error);
}

static bool run(const struct options *options)
{
    struct error error;
    if (options->job_checkpoint ? choose(options, &error) : restore_for_task(options, &error))
        return true;
    log_error("%s", error.text);
    return false;
}

const struct command cmd_restore = {
    .options = "buffer, threads, expect", .works_alone = true, .run = run};

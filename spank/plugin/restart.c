#include "spank/plugin/restart.h"

#include <unistd.h>

#include "spank/common/checkpoint.h"
#include "spank/common/job_description.h"
#include "spank/common/job_files.h"
#include "spank/plugin/step.h"
#include "util/log.h"

static _Noreturn void give_up(const struct error *error)
{
    if (error)
        log_error("%s", error->text);
    _exit(EXIT_FAILURE);
}

static struct settings load_settings(struct config *config, int count, char *const *arguments,
                                     char *const *environment)
{
    struct error error;
    if (!config_load(config, count, arguments, &error))
        give_up(&error);
    return config_settings(config, argv_getenv(environment, "SLURM_JOB_PARTITION"));
}

/* `files` is as for checkpoint_choose_for_job. */
static bool choose(const struct settings *settings, char *const *environment, const char *files,
                   strings *variables)
{
    const struct request request = job_description_from_slurm(environment, "SLURM_SPANK_").request;
    const char *tasks = argv_getenv(environment, "SLURM_NTASKS");
    const struct checkpoint_job job = {.request = &request,
                                       .settings = settings,
                                       .environment = environment,
                                       .id = argv_getenv(environment, "SLURM_JOB_ID"),
                                       .tasks = tasks ? strtoull(tasks, NULL, 10) : 0};
    struct error error;
    AUTO_FREE char *spec = checkpoint_expand(&job, &error);
    if (!spec)
        log_error("%s", error.text);
    return spec && checkpoint_choose_for_job(&job, spec, files, variables);
}

static bool has_choice(char *const *environment)
{
    const char *owner = argv_getenv(environment, CHECKPOINT_JOB_VARIABLE);
    return owner && text_equal(owner, argv_getenv(environment, "SLURM_JOB_ID"));
}

/* salloc's shell stands for a batch script, and the steps of h5concat run have their own choice. */
static bool is_for_srun_to_choose(spank_t spank)
{
    uint32_t step = 0;
    spank_get_item(spank, S_JOB_STEPID, &step);
    return getenv("SLURM_SPANK_" REQUEST_CHECKPOINT) && step != SLURM_INTERACTIVE_STEP &&
           !has_choice(environ) && !text_equal(getenv(OWN_FOLDER_VARIABLE), getenv("SLURM_JOB_ID"));
}

void restart_prepare_step(spank_t spank, int count, char *const *arguments)
{
    if (!is_for_srun_to_choose(spank))
        return;
    AUTO_CONFIG struct config config = {0};
    const struct settings settings = load_settings(&config, count, arguments, environ);
    AUTO_STRINGS strings variables = {0};
    /* Without a choice its tasks do not start, and srun then gives the job back as it should. */
    choose(&settings, environ, NULL, &variables);
    vec_each (variable, &variables)
        putenv(xstrdup(*variable));
}

static void choose_for_script(spank_t spank, const struct settings *settings)
{
    bool is_on_one_node = text_equal(step_getenv(spank, "SLURM_JOB_NUM_NODES"), "1");
    AUTO_STRINGS strings variables = {0};
    if (!choose(settings, step_environment(spank),
                is_on_one_node ? step_getenv(spank, "H5CONCAT_DIR") : NULL, &variables))
        give_up(NULL);
    vec_each (variable, &variables) {
        char *value = strchr(*variable, '=');
        *value++ = '\0';
        spank_setenv(spank, *variable, value, true);
    }
}

bool restart_prepare_task(spank_t spank, int count, char *const *arguments)
{
    uint32_t step = 0;
    spank_get_item(spank, S_JOB_STEPID, &step);
    if (!step_getenv(spank, "SLURM_SPANK_" REQUEST_CHECKPOINT) &&
        !has_choice(step_environment(spank)))
        return false;
    AUTO_CONFIG struct config config = {0};
    const struct settings settings =
        load_settings(&config, count, arguments, step_environment(spank));
    if (step == SLURM_BATCH_SCRIPT || step == SLURM_INTERACTIVE_STEP) {
        choose_for_script(spank, &settings);
        return true;
    }
    if (step == SLURM_EXTERN_CONT)
        return false;
    if (!has_choice(step_environment(spank)))
        give_up(&(struct error){
            .text = "this task does not start, since no checkpoint could be chosen"});
    if (checkpoint_is_due(step_environment(spank)) &&
        !checkpoint_restore_for_task(settings.engine, &settings.environment,
                                     step_environment(spank), NULL))
        give_up(NULL);
    return false;
}

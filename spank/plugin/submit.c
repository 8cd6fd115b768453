#include "spank/plugin/submit.h"

#include <errno.h>
#include <getopt.h>
#include <slurm/slurm.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "spank/common/argv.h"
#include "spank/common/checkpoint.h"
#include "spank/common/config.h"
#include "spank/common/request.h"
#include "util/fs.h"
#include "util/log.h"
#include "util/text.h"

enum option_id {
    OPTION_ON,
    OPTION_OUTPUT,
    OPTION_OPTIONS,
    OPTION_REQUIRED,
    OPTION_LIVE,
    OPTION_CHECKPOINT,
    OPTION_CHECKPOINT_KEEP,
    OPTION_OFF,
    OPTION_COUNT
};

/* Slurm's callbacks carry no context. */
static char *values[OPTION_COUNT];
static char *overridden[OPTION_COUNT]; /* the value before the last, if it was another */
static const char *switch_value;

/* The last of --h5-concat and --no-h5-concat wins. */
static int on_option(int id, const char *value, int is_remote)
{
    (void)is_remote;
    /* An optional argument that was left out comes back from the environment as this text. */
    if ((id == OPTION_ON || id == OPTION_LIVE) &&
        (!value || !*value || text_equal(value, "(null)")))
        value = id == OPTION_LIVE ? "1" : NULL;
    if (id == OPTION_REQUIRED)
        value = "yes";
    if (!text_equal(value, values[id])) {
        free(overridden[id]);
        overridden[id] = values[id];
        values[id] = value ? xstrdup(value) : NULL;
    }
    if (id == OPTION_ON || id == OPTION_OFF)
        switch_value = id == OPTION_ON ? "on" : "off";
    return 0;
}

static struct spank_option options[] = {
    {.name = "h5-concat",
     .arginfo = "PATTERN",
     .usage = "merge the job's HDF5 files when it ends; see spank_h5concat(8)",
     .has_arg = optional_argument,
     .val = OPTION_ON,
     .cb = on_option},
    {.name = "h5-concat-output",
     .arginfo = "PATH",
     .usage = "the merged file (h5concat-%j/NAME)",
     .has_arg = required_argument,
     .val = OPTION_OUTPUT,
     .cb = on_option},
    {.name = "h5-concat-options",
     .arginfo = "WORDS",
     .usage = "options of h5concat(1) for that merge",
     .has_arg = required_argument,
     .val = OPTION_OPTIONS,
     .cb = on_option},
    {.name = "h5-concat-required",
     .usage = "fail the job unless its files are merged",
     .val = OPTION_REQUIRED,
     .cb = on_option},
    {.name = "h5-concat-live",
     .arginfo = "KEEP",
     .usage = "merge each set once it is finished, and keep only the newest in the buffer",
     .has_arg = optional_argument,
     .val = OPTION_LIVE,
     .cb = on_option},
    {.name = "h5-concat-checkpoint",
     .arginfo = "DIR/PATTERN",
     .usage = "keep these checkpoints in DIR, and give each task its file of the newest",
     .has_arg = required_argument,
     .val = OPTION_CHECKPOINT,
     .cb = on_option},
    {.name = "h5-concat-checkpoint-keep",
     .arginfo = "N",
     .usage = "delete all but the newest N of those",
     .has_arg = required_argument,
     .val = OPTION_CHECKPOINT_KEEP,
     .cb = on_option},
    {.name = "no-h5-concat",
     .usage = "do not merge, even where the site would",
     .val = OPTION_OFF,
     .cb = on_option},
};

/* A job that another submits has its own files, and must not take over its parent's output. */
static void forget_parents_request(void)
{
    AUTO_STRINGS strings names = {0};
    for (char **variable = environ; *variable; variable++) {
        char *name = xstrndup(*variable, strcspn(*variable, "="));
        bool is_ours = text_starts_with(name, "SLURM_SPANK_" REQUEST_SWITCH) ||
                       strstr(name, "SLURM_SPANK_OPTION_h5concat_") ||
                       text_starts_with(name, "SLURM_H5CONCAT_CHECKPOINT_") ||
                       text_equal(name, CHECKPOINT_VARIABLE) || text_equal(name, "H5CONCAT_DIR");
        if (is_ours)
            vec_append(&names, name);
        else
            free(name);
    }
    vec_each (name, &names)
        unsetenv(*name);
}

void submit_register(spank_t spank)
{
    if (spank_context() == S_CTX_ALLOCATOR && getenv("SLURM_JOB_ID"))
        forget_parents_request();
    for (size_t i = 0; i < COUNT_OF(options); i++)
        spank_option_register(spank, &options[i]);
}

/* The job's own options come back in the environment of an srun inside it. */
static bool check_step_adds_nothing(const struct request *request, struct error *error)
{
    bool are_the_jobs_own =
        text_equal(switch_value, getenv("SLURM_SPANK_" REQUEST_SWITCH)) &&
        text_equal(request->pattern, getenv("SLURM_SPANK_" REQUEST_PATTERN)) &&
        text_equal(request->output, getenv("SLURM_SPANK_" REQUEST_OUTPUT)) &&
        text_equal(request->options, getenv("SLURM_SPANK_" REQUEST_OPTIONS)) &&
        text_equal(request->live, getenv("SLURM_SPANK_" REQUEST_LIVE)) &&
        text_equal(request->checkpoint, getenv("SLURM_SPANK_" REQUEST_CHECKPOINT)) &&
        (!request->required || getenv("SLURM_SPANK_" REQUEST_REQUIRED));
    if (are_the_jobs_own || !text_equal(switch_value, "on"))
        return true;
    return fail(error,
                "--h5-concat belongs to a whole job, not to a step; give it to sbatch or salloc");
}

/* What only the submitter can be told in time. */
static bool check_and_notice(const struct request *request, struct config *config,
                             struct error *error)
{
    AUTO_STRINGS strings missing = {0};
    if (request->options && !request_check_rules(request->options, &missing, error))
        return fail(error, "--h5-concat-options: %s", error->text);
    vec_each (name, &missing)
        log_notice(
            "the file of rules %s does not exist here; the merge fails unless the job finds it",
            *name);
    for (size_t id = 0; id < COUNT_OF(options); id++) {
        if (overridden[id])
            log_notice("--%s=%s has no effect, since that option is given again", options[id].name,
                       overridden[id]);
    }
    if (request->required && request_names_whole_array(request))
        log_notice("--h5-concat-required cannot fail an array that has one output, since that is "
                   "merged after its last task; test \"result\" in h5concat-ARRAY.json instead");
    bool has_last_step = text_equal(program_invocation_short_name, "sbatch") &&
                         config_settings(config, NULL).stage != STAGE_EPILOG;
    if (request->required && !has_last_step)
        log_notice("--h5-concat-required cannot fail a job that is merged in its epilog; test "
                   "\"result\" in h5concat-JOB.json instead");
    vec_each (setting, &config->assignments) {
        const char *partition = setting->partition;
        if (!request->required || !has_last_step || !partition ||
            config_settings(config, partition).stage != STAGE_EPILOG)
            continue;
        log_notice(
            "--h5-concat-required cannot fail a job in a partition that merges in the epilog, "
            "as %s does; there, test \"result\" in h5concat-JOB.json instead",
            partition);
        break;
    }
    return true;
}

/* salloc has parsed its options with getopt, and what is left is the command. */
static bool salloc_has_command(void)
{
    AUTO_BUFFER struct buffer packed = {0};
    AUTO_STRINGS strings words = {0};
    file_read("/proc/self/cmdline", &packed);
    argv_unpack(buffer_bytes(&packed), &words);
    return (size_t)optind < words.count;
}

static bool has_interactive_step(void)
{
    static slurm_conf_t *slurm; /* kept, since releases differ in the call that frees it */
    return slurm_load_ctl_conf(0, &slurm) == SLURM_SUCCESS && slurm->launch_params &&
           strcasestr(slurm->launch_params, "use_interactive_step");
}

/* No hook runs in salloc once the job has its number, so only a step can be given the folder. */
static void notice_shell_without_folder(void)
{
    if (!text_equal(program_invocation_short_name, "salloc"))
        return;
    if (salloc_has_command() || !has_interactive_step())
        log_notice("$H5CONCAT_DIR is set in the tasks of srun, but not in what salloc itself "
                   "starts; leave it for the task to expand, as in: srun sh -c './simulate "
                   "\"$H5CONCAT_DIR\"'");
}

static bool pass_to_job(spank_t spank, const struct request *request, struct error *error)
{
    mode_t mask = umask(0);
    umask(mask);
    AUTO_FREE char *octal = text_format("%04o", (unsigned)mask);
    AUTO_FREE char *submit_dir = getcwd(NULL, 0);
    const char *const pairs[][2] = {{REQUEST_SWITCH, switch_value},
                                    {REQUEST_PATTERN, request->pattern},
                                    {REQUEST_OUTPUT, request->output},
                                    {REQUEST_OPTIONS, request->options},
                                    {REQUEST_REQUIRED, request->required},
                                    {REQUEST_UMASK, octal},
                                    {REQUEST_SUBMIT_DIR, submit_dir},
                                    {REQUEST_LIVE, request->live},
                                    {REQUEST_CHECKPOINT, request->checkpoint},
                                    {REQUEST_CHECKPOINT_KEEP, request->checkpoint_keep}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        const char *name = pairs[i][0], *value = pairs[i][1];
        if (value && spank_job_control_setenv(spank, name, value, true) != ESPANK_SUCCESS)
            return fail(error, "Slurm does not take %s into the job", name);
        /* Slurm gives srun's tasks none of these, which a live merge and RunInJob need there. */
        AUTO_FREE char *in_step = text_format("SLURM_SPANK_%s", name);
        if (value && switch_value && spank_context() == S_CTX_LOCAL)
            setenv(in_step, value, true);
    }
    return true;
}

bool submit_request(spank_t spank, int count, char *const *arguments, struct error *error)
{
    static int components; /* of a heterogeneous job; Slurm calls this once for each */
    struct request request = {.pattern = values[OPTION_ON],
                              .output = values[OPTION_OUTPUT],
                              .options = values[OPTION_OPTIONS],
                              .required = values[OPTION_REQUIRED],
                              .live = values[OPTION_LIVE],
                              .checkpoint = values[OPTION_CHECKPOINT],
                              .checkpoint_keep = values[OPTION_CHECKPOINT_KEEP]};
    if (spank_context() == S_CTX_LOCAL && getenv("SLURM_JOB_ID"))
        return check_step_adds_nothing(&request, error);

    /* Saying where the merged file goes, or how, is asking for it. */
    if (!switch_value && (request.output || request.options || request.required || request.live ||
                          request.checkpoint || request.checkpoint_keep))
        switch_value = "on";
    components++;
    if (text_equal(switch_value, "on")) {
        AUTO_CONFIG struct config config = {0};
        if (components > 1)
            return fail(
                error,
                "--h5-concat does not support heterogeneous jobs; run h5concat in the script");
        if (!config_load(&config, count, arguments, error))
            return fail(error, "%s; ask the site's administrators to mend this", error->text);
        if (!request_check(&request, error))
            return false;
        if (!check_and_notice(&request, &config, error))
            return false;
        notice_shell_without_folder();
    }
    return pass_to_job(spank, &request, error);
}

#include "spank/plugin/submit.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "spank/common/config.h"
#include "spank/common/request.h"
#include "util/text.h"

enum option_id {
    OPTION_ON,
    OPTION_OUTPUT,
    OPTION_OPTIONS,
    OPTION_OFF,
    OPTION_COUNT
};

/* Slurm's callbacks carry no context. */
static char *values[OPTION_COUNT];
static const char *switch_value;

/* The last of --h5-concat and --no-h5-concat wins. */
static int on_option(int id, const char *value, int is_remote)
{
    (void)is_remote;
    free(values[id]);
    /* An optional argument that was left out comes back from the environment as this text. */
    values[id] = value && !(id == OPTION_ON && (!*value || text_equal(value, "(null)")))
                     ? xstrdup(value)
                     : NULL;
    if (id == OPTION_ON || id == OPTION_OFF)
        switch_value = id == OPTION_ON ? "on" : "off";
    return 0;
}

// clang-format off
static struct spank_option options[] = {
    {"h5-concat", "PATTERN", "merge the job's HDF5 files when it ends; see spank_h5concat(8)", 2, OPTION_ON, on_option},
    {"h5-concat-output", "PATH", "the merged file (h5concat-%j/NAME)", 1, OPTION_OUTPUT, on_option},
    {"h5-concat-options", "WORDS", "options of h5concat(1) for that merge", 1, OPTION_OPTIONS, on_option},
    {"no-h5-concat", NULL, "do not merge, even where the site would", 0, OPTION_OFF, on_option},
};
// clang-format on

/* A job that another submits has its own files, and must not take over its parent's output. */
static void forget_parents_request(void)
{
    AUTO_STRINGS strings names = {0};
    for (char **variable = environ; *variable; variable++) {
        char *name = xstrndup(*variable, strcspn(*variable, "="));
        bool is_ours = text_starts_with(name, "SLURM_SPANK_" REQUEST_SWITCH) ||
                       strstr(name, "SLURM_SPANK_OPTION_h5concat_") ||
                       text_equal(name, "H5CONCAT_DIR");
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
    return (text_equal(switch_value, getenv("SLURM_SPANK_" REQUEST_SWITCH)) &&
            text_equal(request->pattern, getenv("SLURM_SPANK_" REQUEST_PATTERN)) &&
            text_equal(request->output, getenv("SLURM_SPANK_" REQUEST_OUTPUT)) &&
            text_equal(request->options, getenv("SLURM_SPANK_" REQUEST_OPTIONS))) ||
           !text_equal(switch_value, "on") ||
           fail(error,
                "--h5-concat belongs to a whole job, not to a step; give it to sbatch or salloc");
}

static bool pass_on(spank_t spank, const char *name, const char *value, struct error *error)
{
    return !value || spank_job_control_setenv(spank, name, value, true) == ESPANK_SUCCESS ||
           fail(error, "Slurm does not take %s into the job", name);
}

bool submit_request(spank_t spank, int count, char *const *arguments, struct error *error)
{
    static int components; /* Slurm calls this once for each */
    struct request request = {values[OPTION_ON], values[OPTION_OUTPUT], values[OPTION_OPTIONS]};
    if (spank_context() == S_CTX_LOCAL && getenv("SLURM_JOB_ID"))
        return check_step_adds_nothing(&request, error);

    /* Saying where the merged file goes, or how, is asking for it. */
    if (!switch_value && (request.output || request.options))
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
    }
    mode_t mask = umask(0);
    umask(mask);
    AUTO_FREE char *octal = text_format("%04o", (unsigned)mask);
    return pass_on(spank, REQUEST_SWITCH, switch_value, error) &&
           pass_on(spank, REQUEST_PATTERN, request.pattern, error) &&
           pass_on(spank, REQUEST_OUTPUT, request.output, error) &&
           pass_on(spank, REQUEST_OPTIONS, request.options, error) &&
           pass_on(spank, REQUEST_UMASK, octal, error);
}

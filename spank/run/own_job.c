#include "spank/run/own_job.h"

#include <errno.h>
#include <inttypes.h>
#include <sched.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "spank/common/argv.h"
#include "spank/common/job_files.h"
#include "spank/common/node_folder.h"
#include "util/log.h"
#include "util/paths.h"
#include "util/random.h"
#include "util/records.h"

/* The user's own environment may well have an H5CONCAT_OUTPUT. */
#define OWN "H5CONCAT_RECORD_"

#define DIR_FIELD "{dir}/"

enum {
    USUAL_KILL_WAIT = 30
};

static const char *choose_buffer(const struct options *options, struct config *config)
{
    static const char *const variables[] = {"SLURM_TMPDIR", "LOCAL_SCRATCH", "TMPDIR"};
    const char *partition = getenv("SLURM_JOB_PARTITION");
    if (options->run.buffer_dir)
        return options->run.buffer_dir;
    for (size_t i = 0; i < COUNT_OF(variables) && !config_sets_buffer(config, partition); i++) {
        const char *value = getenv(variables[i]);
        if (value && *value)
            return value;
    }
    return config_settings(config, partition).buffer;
}

static void add_request(const struct options *options, strings *own)
{
    struct buffer words = {0};
    vec_each (word, &options->run.for_engine) {
        AUTO_FREE char *quoted = text_quote(*word);
        buffer_append_text(&words, quoted);
        buffer_append_text(&words, " ");
    }
    AUTO_FREE char *text = buffer_take_text(&words);
    const char *pattern = options->inputs.count ? options->inputs.at[0] : NULL;
    if (pattern && text_starts_with(pattern, DIR_FIELD))
        pattern += strlen(DIR_FIELD);
    argv_addenv(own, OWN REQUEST_PATTERN, pattern);
    argv_addenv(own, OWN REQUEST_OUTPUT, options->output);
    argv_addenv(own, OWN REQUEST_OPTIONS, text);
    if (options->run.live)
        argv_add(own, OWN REQUEST_LIVE "=%" PRId64, options->run.live);
    argv_addenv(own, OWN REQUEST_CHECKPOINT, options->run.checkpoint);
    if (options->run.checkpoint_keep)
        argv_add(own, OWN REQUEST_CHECKPOINT_KEEP "=%" PRId64, options->run.checkpoint_keep);
}

static bool add_folder(const struct options *options, const char *id, const char *work_dir,
                       strings *own, struct error *error)
{
    AUTO_CONFIG struct config config = {0};
    if (!config_load(&config, 0, NULL, error))
        return false;
    AUTO_FREE char *given = path_join(work_dir, choose_buffer(options, &config));
    AUTO_FREE char *real = realpath(given, NULL);
    AUTO_FREE char *tag = text_format(".%08" PRIx32, (uint32_t)random_u64());
    AUTO_FREE char *name = text_format("h5concat-%s%s", id, tag);
    AUTO_FREE char *folder = path_join(real ? real : given, name);
    argv_addenv(own, OWN "TAG", tag);
    argv_addenv(own, OWN "BUFFER", real ? real : given);
    argv_addenv(own, SAVED_FOLDER, folder);
    argv_add(own, "H5CONCAT_DIR=%s/" JOB_FILES_DATA, folder);
    return true;
}

/* Only a file can still be written to when the job has been ended. */
static void add_log(strings *own)
{
    struct stat status;
    AUTO_FREE char *log = realpath("/proc/self/fd/2", NULL);
    if (log && fstat(STDERR_FILENO, &status) == 0 && S_ISREG(status.st_mode))
        argv_addenv(own, SAVED_LOG, log);
}

static bool add_slurm(strings *own, struct error *error)
{
    const char *list = getenv("SLURM_JOB_NODELIST");
    AUTO_STRINGS strings nodes = {0};
    if (list)
        slurm_api_expand_nodes(list, &nodes);
    if (!nodes.count)
        return fail(error, "the job's nodes are unknown; put scontrol on the PATH, or unset "
                           "SLURM_JOB_ID to work on this machine alone");
    struct buffer names = {0};
    vec_each (node, &nodes) {
        buffer_append_text(&names, names.size ? "," : "");
        buffer_append_text(&names, *node);
    }
    AUTO_FREE char *text = buffer_take_text(&names);
    argv_addenv(own, OWN "NODES", text);
    argv_add(own, OWN "KILL_WAIT=%u", slurm_api_kill_wait());
    return true;
}

bool own_job_describe(const struct options *options, struct buffer *packed, struct error *error)
{
    AUTO_FREE char *work_dir = getcwd(NULL, 0);
    AUTO_FREE char *program = realpath("/proc/self/exe", NULL);
    if (!work_dir || !program)
        return fail(error, "%s cannot be found: %s",
                    work_dir ? "this program" : "the working directory", strerror(errno));
    const char *slurm_id = getenv("SLURM_JOB_ID");
    AUTO_FREE char *id = slurm_id ? xstrdup(slurm_id) : text_format("%d", (int)getpid());
    mode_t mask = umask(0);
    umask(mask);
    AUTO_STRINGS strings own = {0};
    argv_addenv(&own, OWN "ID", id);
    argv_addenv(&own, OWN "PROGRAM", program);
    argv_addenv(&own, SAVED_WORK_DIR, work_dir);
    argv_add(&own, SAVED_START "=%lld", (long long)time(NULL));
    argv_add(&own, OWN REQUEST_UMASK "=%04o", (unsigned)mask);
    argv_add(&own, OWN REQUEST_SWITCH "=on");
    add_log(&own);
    if (options) {
        add_request(options, &own);
        if (!add_folder(options, id, work_dir, &own, error) ||
            (slurm_id && !add_slurm(&own, error)))
            return false;
    }
    argv_pack(argv_terminated(&own), packed);
    argv_pack(environ, packed);
    return true;
}

/* A merge needs the user's libraries and paths, but not the shape of the user's steps. */
static bool suits_merge(const char *variable)
{
    static const char *const kept[] = {"SLURM_CONF", "SLURM_JWT="};
    static const char *const left_out[] = {"SLURM_",
                                           "SLURMD_",
                                           "_SLURM_",
                                           "SRUN_",
                                           "PMI_",
                                           "PMIX_",
                                           "OMPI_COMM_",
                                           OWN,
                                           "H5CONCAT_DIR=",
                                           (WORDS_VARIABLE "="),
                                           (RECORDS_VARIABLE "=")};
    for (size_t i = 0; i < COUNT_OF(kept); i++) {
        if (text_starts_with(variable, kept[i]))
            return true;
    }
    for (size_t i = 0; i < COUNT_OF(left_out); i++) {
        if (text_starts_with(variable, left_out[i]))
            return false;
    }
    return true;
}

/* The site's limits hold. Its policy for the plugin does not: every file is merged or saved. */
static struct settings choose_settings(struct own_job *own, const char *partition)
{
    struct settings settings = config_settings(&own->config, partition);
    settings.engine = settings.helper = argv_getenv(own->variables.at, OWN "PROGRAM");
    settings.srun = "srun";
    settings.mpi = ENGINE_MPI;
    settings.stage = STAGE_AUTO;
    settings.after_failure = AFTER_FAILURE_MERGE;
    settings.unclaimed = UNCLAIMED_COPY;
    vec_each (variable, &settings.environment)
        vec_append(&own->environment, *variable);
    vec_each (variable, &own->variables) {
        if (suits_merge(*variable))
            vec_append(&own->environment, *variable);
    }
    settings.environment = own->environment;
    return settings;
}

bool own_job_open(struct own_job *own, struct bytes packed, struct error *error)
{
    *own = (struct own_job){0};
    argv_unpack(packed, &own->variables);
    char *const *variables = argv_terminated(&own->variables);
    const char *nodes = argv_getenv(variables, OWN "NODES"), *node = getenv("SLURMD_NODENAME"),
               *kill_wait = argv_getenv(variables, OWN "KILL_WAIT"),
               *tag = argv_getenv(variables, OWN "TAG");
    own->is_in_slurm = nodes != NULL;
    own->buffer = argv_getenv(variables, OWN "BUFFER");
    own->folder = argv_getenv(variables, SAVED_FOLDER);
    own->kill_wait = kill_wait ? (unsigned)strtoul(kill_wait, NULL, 10) : 0;
    own->kill_wait = own->kill_wait ? own->kill_wait : USUAL_KILL_WAIT;
    if (!config_load(&own->config, 0, NULL, error))
        return false;

    cpu_set_t cores;
    own->cpus =
        text_format("%d", sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1);
    struct job_description description = job_description_from_slurm(variables, OWN);
    description.id = argv_getenv(variables, OWN "ID");
    description.tag = tag ? tag : "";
    description.node = nodes && node ? node : arena_adopt(&own->config.arena, node_host_name());
    description.node_list = nodes ? nodes : description.node;
    description.work_dir = argv_getenv(variables, SAVED_WORK_DIR);
    description.cpus_per_node = nodes ? description.cpus_per_node : own->cpus;
    description.gpus = description.cuda_devices = getenv("CUDA_VISIBLE_DEVICES");
    description.seconds = "inf";
    description.exit_code = "";
    description.request.is_of_run = true;
    job_open(&own->job, &description, choose_settings(own, description.partition), clock_seconds());
    buffer_append(&own->job.saved_env, packed.data, packed.size);
    own->job.merges_here = text_equal(description.node_list, description.node);
    own->job.has_terminal = true;
    return true;
}

void own_job_close(struct own_job *own)
{
    job_close(&own->job);
    config_free(&own->config);
    strings_free(&own->variables);
    free(own->environment.at);
    free(own->cpus);
}

#include "spank/job/merge.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/files.h"
#include "base/log.h"
#include "base/number.h"
#include "base/text.h"
#include "spank/folder.h"
#include "spank/job/process.h"

/* The engine's words go in hex, since mpiexec would take some, such as ":", for its own. */
#define WORDS_VARIABLE "H5CONCAT_WORDS"
#define MEMORY_VARIABLE "H5CONCAT_MAX_MEMORY_MIB"
#define GPUS_VARIABLE "H5CONCAT_MAX_GPUS"

#define ERROR_PREFIX "h5concat: error: "

enum {
    MAX_LAUNCHES = 2, /* on a busy node, Open MPI 4.1 now and then crashes as it starts */
    MIN_RANK_MIB = 256,
    MAX_LAUNCHER_LINES = 12
};

struct shape {
    unsigned ranks, threads; /* on each node */
    uint64_t memory_mib;     /* of each rank; 0 for no cap */
};

static void add(strings *list, const char *format, ...) PRINTF_LIKE(2);
static void add(strings *list, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vec_append(list, text_vformat(format, arguments));
    va_end(arguments);
}

static void add_words(strings *list, const char *text)
{
    struct error unused; /* they were checked when read */
    text_split_words(text, list, &unused);
}

/* HDF5 uses one thread in each rank, so ranks come before threads. */
static struct shape choose_shape(const struct job *job)
{
    uint64_t cpus = job_fewest_per_node(job, "SLURM_JOB_CPUS_PER_NODE");
    uint64_t memory = (uint64_t)job->settings.max_memory_mib;
    uint64_t ranks = min_u64(cpus, (uint64_t)job->settings.max_ranks);
    /* A step inherits the job's GPUs for each task, so it can have no more tasks. */
    const char *per_task = job_variable(job, "SLURM_TRES_PER_TASK");
    if (job_variable(job, "SLURM_GPUS_PER_TASK") || (per_task && strstr(per_task, "gpu")))
        ranks = min_u64(ranks, job_fewest_per_node(job, "SLURM_TASKS_PER_NODE"));
    if (memory)
        ranks = max_u64(1, min_u64(ranks, memory / MIN_RANK_MIB));
    return (struct shape){(unsigned)ranks, (unsigned)(cpus / ranks), memory / ranks};
}

void merge_options(const struct job *job, strings *words)
{
    add_words(words, job->settings.options);
    add_words(words, job->request.options ? job->request.options : "");
}

/* The caps come after the user's options, so that they win. */
static void add_caps(strings *words, struct shape shape)
{
    struct options asked;
    struct error unused;
    options_parse(&asked, words->count - 1, words->at + 1, &unused);
    add(words, "--threads=%" PRIu64,
        min_u64(shape.threads, asked.threads ? (uint64_t)asked.threads : UINT64_MAX));
    if (shape.memory_mib)
        add(words, "--buffer=%" PRIu64,
            min_u64(max_u64(1, shape.memory_mib / 4),
                    asked.buffer_mib ? (uint64_t)asked.buffer_mib : UINT64_MAX));
    options_free(&asked);
}

static bool engine_words(const struct job *job, const struct attempt *attempt, struct shape shape,
                         strings *words, struct error *error)
{
    AUTO_FREE char *pattern = NULL;
    AUTO_FREE char *output = NULL;
    AUTO_FREE char *files = job_files_folder(job);
    if (!job_expand(job, &pattern, &output, error))
        return false;
    const char *start = job_variable(job, RECORD_START), *tasks = job_variable(job, "SLURM_NTASKS");
    add(words, "%s", job->settings.engine);
    merge_options(job, words);
    add_caps(words, shape);
    add(words, "--job-folder=%s", files);
    /* Files are stamped by a coarser clock, and perhaps by another machine's. */
    add(words, "--job-start=%lld", start ? strtoll(start, NULL, 10) - 1 : 1);
    add(words, "--job-tasks=%lu", tasks ? strtoul(tasks, NULL, 10) : job->standing.tasks);
    if (attempt->has_job_failed)
        add(words, "--job-failed");
    add(words, "--output=%s", output);
    add(words, "--");
    if (pattern)
        add(words, "%s", pattern);
    return true;
}

static void inherit(strings *environment, const char *name, const char *value)
{
    if (value)
        add(environment, "%s=%s", name, value);
}

/* Programs differ on which of two variables with one name counts. */
static void override(strings *environment, const char *variable)
{
    size_t kept = 0, name_length = strcspn(variable, "=") + 1;
    vec_each (old, environment) {
        if (strncmp(*old, variable, name_length) == 0)
            free(*old);
        else
            environment->at[kept++] = *old;
    }
    environment->count = kept;
    add(environment, "%s", variable);
}

void merge_environment(const struct job *job, strings *environment)
{
    AUTO_FREE char *launchers = path_folder(job->settings.mpiexec);
    add(environment, "PATH=%s:/usr/bin:/bin", launchers);
    inherit(environment, "HOME", getenv("HOME"));
    inherit(environment, "USER", getenv("USER"));
    inherit(environment, "HDF5_PLUGIN_PATH", job_variable(job, "HDF5_PLUGIN_PATH"));
    add(environment, "OMPI_ALLOW_RUN_AS_ROOT=1");
    add(environment, "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1");
    add(environment, "CUDA_DEVICE_ORDER=PCI_BUS_ID"); /* as Slurm numbers them */
    vec_each (variable, &job->settings.environment)
        override(environment, *variable);

    /* The epilog is outside the job's cgroup, and would see every GPU. In a step, Slurm sets this.
     */
    const char *gpus = getenv("SLURM_JOB_GPUS");
    AUTO_FREE char *visible = text_format("CUDA_VISIBLE_DEVICES=%s", gpus ? gpus : "");
    override(environment, visible);
}

static void add_rank_variables(const struct job *job, const strings *words, struct shape shape,
                               strings *environment)
{
    AUTO_BUFFER struct buffer joined = {0};
    vec_each (word, words)
        buffer_append(&joined, *word, strlen(*word) + 1);
    AUTO_FREE char *hex = bytes_to_hex(buffer_bytes(&joined));
    add(environment, WORDS_VARIABLE "=%s", hex);
    add(environment, MEMORY_VARIABLE "=%" PRIu64, shape.memory_mib);
    add(environment, GPUS_VARIABLE "=%" PRId64, job->settings.max_gpus);
}

static void srun_words(const struct job *job, struct shape shape, strings *words,
                       strings *environment)
{
    add(words, "%s", job->settings.srun);
    add(words, "--jobid=%s", job->id);
    add(words, "--nodes=%zu", job->nodes.count);
    add(words, "--ntasks=%zu", job->nodes.count * shape.ranks);
    add(words, "--ntasks-per-node=%u", shape.ranks);
    add(words, "--cpus-per-task=%u", shape.threads);
    add_words(
        words,
        "--job-name=h5concat --overlap --export=ALL --cpu-bind=none --kill-on-bad-exit --quiet "
        "--input=none --immediate=10");
    add_words(words, job->settings.srun_options);
    inherit(environment, "SLURM_CONF", getenv("SLURM_CONF"));
    inherit(environment, "SLURM_JOB_ID", job->id);
    override(environment, "PMIX_MCA_gds=hash"); /* its shared memory fails in job_container/tmpfs */
    inherit(environment, "SLURM_RESTART_COUNT", job_variable(job, "SLURM_RESTART_COUNT"));
}

/* Slurm starts no step in a job that has ended, so each node's epilog starts its own daemon. */
static void mpiexec_words(const struct job *job, const struct attempt *attempt, struct shape shape,
                          strings *words, strings *environment)
{
    struct buffer hosts = {0};
    vec_each (host, attempt->hosts) {
        AUTO_FREE char *slots = text_format("%s%s:%u", hosts.size ? "," : "", *host, shape.ranks);
        buffer_append_text(&hosts, slots);
    }
    add(words, "%s", job->settings.mpiexec);
    add_words(words, "--bind-to none --oversubscribe --leave-session-attached -x " WORDS_VARIABLE
                     " -x " MEMORY_VARIABLE " -x " GPUS_VARIABLE);
    add_words(words, job->settings.mpiexec_options);
    add(words, "--wdir");
    add(words, "%s", job_work_dir(job));
    add(words, "-n");
    add(words, "%zu", attempt->hosts->count * shape.ranks);
    add(words, "-H");
    vec_append(words, buffer_take_text(&hosts));

    /* Open MPI 4 reads the first of each pair, and Open MPI 5 the second. */
    add(environment, "OMPI_MCA_plm_rsh_agent=%s agent", job->settings.helper);
    add(environment, "PRTE_MCA_plm_ssh_agent=%s agent", job->settings.helper);
    add_words(environment, "OMPI_MCA_plm=rsh PRTE_MCA_plm=ssh OMPI_MCA_plm_rsh_no_tree_spawn=1 "
                           "PRTE_MCA_plm_ssh_no_tree_spawn=1 OMPI_MCA_routed=direct");
    inherit(environment, RENDEZVOUS_VARIABLE, attempt->rendezvous);
}

static void take_receipt(const struct job *job, const char *receipt, struct outcome *outcome)
{
    char *rest;
    outcome->facts.bytes_in += strtoull(receipt, &rest, 10);
    outcome->facts.bytes_out += strtoull(rest, &rest, 10);
    outcome->facts.skipped_inputs += strtoull(rest, &rest, 10);
    AUTO_BUFFER struct buffer name = {0};
    bytes_from_hex(text_trim(rest), &name);
    AUTO_FREE char *output = buffer_take_text(&name);
    vec_append(&outcome->outputs, path_join(job_work_dir(job), output));
}

/* Passes on what the engine said, and sets aside what its launcher did. */
static void read_transcript(const struct job *job, char *transcript, struct outcome *outcome,
                            strings *others)
{
    for (char *line; (line = strsep(&transcript, "\n"));) {
        line = text_trim(line);
        if (text_starts_with(line, JOB_RECEIPT)) {
            take_receipt(job, line + strlen(JOB_RECEIPT), outcome);
        } else if (text_starts_with(line, ERROR_PREFIX "interrupted")) {
            continue;
        } else if (text_starts_with(line, ERROR_PREFIX "internal fault")) {
            vec_append(others, xstrdup(line + strlen(ERROR_PREFIX)));
        } else if (text_starts_with(line, ERROR_PREFIX)) {
            outcome_fail(outcome, "%s", line + strlen(ERROR_PREFIX));
        } else if (text_starts_with(line, "h5concat: ")) {
            outcome_say(outcome, "%s", line);
        } else if (line[strspn(line, "-")] && others->count < MAX_LAUNCHER_LINES) {
            vec_append(others, xstrdup(line));
        }
    }
}

bool merge_attempt(const struct job *job, const struct attempt *attempt, struct outcome *outcome)
{
    struct error error;
    struct shape shape = choose_shape(job);
    AUTO_STRINGS strings engine = {0};
    AUTO_STRINGS strings words = {0};
    AUTO_STRINGS strings environment = {0};
    AUTO_STRINGS strings others = {0};
    outcome->facts.is_from_step = !attempt->hosts;
    if (!engine_words(job, attempt, shape, &engine, &error)) {
        outcome_fail(outcome, "%s", error.text);
        return true;
    }
    merge_environment(job, &environment);
    add_rank_variables(job, &engine, shape, &environment);
    if (attempt->hosts)
        mpiexec_words(job, attempt, shape, &words, &environment);
    else
        srun_words(job, shape, &words, &environment);
    add(&words, "%s", job->settings.helper);
    add(&words, "rank");

    double start = clock_seconds();
    size_t said_before = outcome->lines.count;
    int status = 0;
    outcome->facts.result = RESULT_PENDING;
    for (int launches = 0; launches < MAX_LAUNCHES; launches++) {
        AUTO_BUFFER struct buffer said = {0};
        strings_free(&others);
        status = process_run(&words, &environment, job_work_dir(job), attempt->deadline, &said);
        AUTO_FREE char *transcript = buffer_take_text(&said);
        read_transcript(job, transcript, outcome, &others);
        if (status == 0 || outcome->lines.count > said_before ||
            !process_may_go_on(attempt->deadline))
            break;
    }
    outcome->facts.milliseconds += (uint64_t)(1000 * (clock_seconds() - start));
    if (outcome->facts.result == RESULT_FAILED)
        return true;
    if (status == 0) {
        outcome->facts.result = !outcome->outputs.count   ? RESULT_NOTHING
                                : attempt->has_job_failed ? RESULT_PARTIAL
                                                          : RESULT_MERGED;
        return true;
    }
    if (status == PROCESS_STOPPED) {
        outcome_fail(outcome, "the merge was stopped after %.0f seconds, when its time was up",
                     clock_seconds() - start);
        return false;
    }
    outcome_fail(outcome,
                 "%s could not run the merge to its end; h5concat doctor checks the installation",
                 words.at[0]);
    vec_each (line, &others)
        outcome_say(outcome, "h5concat:   %s", *line);
    return false;
}

/* Keeps the first of the GPUs that the job has here. */
static void cap_gpus(unsigned long most)
{
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    AUTO_FREE char *kept = xstrdup(visible ? visible : "");
    char *end = kept;
    for (unsigned long count = 0; count < most && *end; count++)
        end = strchrnul(end + 1, ',');
    *end = '\0';
    setenv("CUDA_VISIBLE_DEVICES", kept, true);
}

int merge_become_rank(void)
{
    const char *hex = getenv(WORDS_VARIABLE), *memory = getenv(MEMORY_VARIABLE),
               *gpus = getenv(GPUS_VARIABLE);
    if (!hex || !*hex || !memory || !gpus)
        return EXIT_USAGE;
    rlim_t bytes = strtoull(memory, NULL, 10) * MIB;
    if (bytes)
        setrlimit(RLIMIT_DATA, &(struct rlimit){bytes, bytes});
    cap_gpus(strtoul(gpus, NULL, 10));

    AUTO_BUFFER struct buffer joined = {0};
    AUTO_VEC VEC(char *) words = {0};
    bytes_from_hex(hex, &joined);
    for (size_t at = 0; at < joined.size; at += strlen(*vec_last(&words)) + 1)
        vec_append(&words, (char *)joined.data + at);
    vec_append(&words, NULL);
    if (words.at[0])
        execv(words.at[0], words.at);
    fprintf(stderr, "%s: %s\n", words.at[0] ? words.at[0] : "", strerror(errno));
    return EXIT_FAILURE;
}

#include "spank/job/engine_args.h"

#include <inttypes.h>
#include <string.h>

#include "spank/common/argv.h"
#include "spank/common/job_files.h"
#include "util/arith.h"

enum {
    MIN_RANK_MIB = 256
};

/* HDF5 uses one thread in each rank, so ranks come before threads. */
struct shape command_shape(const struct job *job)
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

void command_options(const struct job *job, strings *words)
{
    words_add_all(words, job->settings.options);
    words_add_all(words, job->request.options ? job->request.options : "");
}

/* The caps come after the user's options, so that they win. */
static void add_caps(strings *words, struct shape shape)
{
    struct options asked;
    struct error unused;
    options_parse(&asked, words->count - 1, words->at + 1, &unused);
    words_add(words, "--threads=%" PRIu64,
              min_u64(shape.threads, asked.threads ? (uint64_t)asked.threads : UINT64_MAX));
    if (shape.memory_mib)
        words_add(words, "--buffer=%" PRIu64,
                  min_u64(max_u64(1, shape.memory_mib / 4),
                          asked.buffer_mib ? (uint64_t)asked.buffer_mib : UINT64_MAX));
    options_free(&asked);
}

bool command_words(const struct job *job, bool has_job_failed, struct shape shape, strings *words,
                   struct error *error)
{
    AUTO_FREE char *pattern = NULL;
    AUTO_FREE char *output = NULL;
    AUTO_FREE char *files = job_files_folder(job);
    if (!job_expand(job, &pattern, &output, error))
        return false;
    const char *start = job_variable(job, RECORD_START), *tasks = job_variable(job, "SLURM_NTASKS");
    words_add(words, "%s", job->settings.engine);
    command_options(job, words);
    add_caps(words, shape);
    words_add(words, "--job-folder=%s", files);
    /* Files are stamped by a coarser clock, and perhaps by another machine's. */
    words_add(words, "--job-start=%lld", start ? strtoll(start, NULL, 10) - 1 : 1);
    words_add(words, "--job-tasks=%lu", tasks ? strtoul(tasks, NULL, 10) : job->standing.tasks);
    if (has_job_failed)
        words_add(words, "--job-failed");
    words_add(words, "--output=%s", output);
    words_add(words, "--");
    if (pattern)
        words_add(words, "%s", pattern);
    return true;
}

#include "spank/job/engine_args.h"

#include <inttypes.h>
#include <limits.h>
#include <sched.h>
#include <string.h>

#include "spank/common/argv.h"
#include "spank/common/job_files.h"
#include "spank/job/mpi_launch.h"
#include "util/arith.h"

enum {
    MIN_RANK_MIB = 256,     /* of address space, as max_memory_mib caps it */
    MIN_RESIDENT_MIB = 128, /* for which a further rank is worth its own libraries and caches */
    LIVE_RANK_MIB = 1024,
    LIVE_BUFFER_MIB = 32,
};

/* The least of the counts, one for each node, that Slurm writes as "4(x2),8". */
static uint64_t fewest_per_node(const char *counts)
{
    AUTO_STRINGS strings runs = {0};
    text_split(counts ? counts : "1", ',', &runs);
    uint64_t fewest = UINT_MAX;
    vec_each (run, &runs)
        fewest = min_u64(fewest, strtoul(*run, NULL, 10));
    return max_u64(1, fewest);
}

/* A step has the job's memory. The epilog shares slurmd's cores and memory, and leaves it half. */
static uint64_t ranks_that_fit(const struct job *job, uint64_t cpus)
{
    uint64_t mib = job->limits.free_bytes / MIB;
    cpu_set_t cores;
    if (job->is_in_epilog && sched_getaffinity(0, sizeof cores, &cores) == 0)
        return min_u64(min_u64((uint64_t)CPU_COUNT(&cores), job->limits.cores),
                       mib / 2 / MIN_RESIDENT_MIB);

    /* Under cgroup v1, slurmstepd and so this helper may be outside the job's group. */
    const char *per_node = job_getenv(job, "SLURM_MEM_PER_NODE");
    const char *per_cpu = job_getenv(job, "SLURM_MEM_PER_CPU");
    uint64_t asked = per_node ? strtoull(per_node, NULL, 10) : 0;
    if (per_cpu)
        asked = saturating_multiply(cpus, strtoull(per_cpu, NULL, 10));
    return min_u64(mib, asked ? asked : NO_LIMIT) / MIN_RESIDENT_MIB;
}

/* HDF5 uses one thread in each rank, so ranks come before threads. */
static struct rank_layout final_layout(const struct job *job)
{
    const char *saved_cpus = job_getenv(job, "SLURM_JOB_CPUS_PER_NODE");
    uint64_t cpus = fewest_per_node(job->cpus_per_node ? job->cpus_per_node : saved_cpus);
    uint64_t memory = (uint64_t)job->settings.max_memory_mib;
    uint64_t ranks = min_u64(cpus, (uint64_t)job->settings.max_ranks);
    /* A step inherits the job's GPUs for each task, so it can have no more tasks. */
    const char *per_task = job_getenv(job, "SLURM_TRES_PER_TASK");
    if (job_getenv(job, "SLURM_GPUS_PER_TASK") || (per_task && strstr(per_task, "gpu")))
        ranks = min_u64(ranks, fewest_per_node(job_getenv(job, "SLURM_TASKS_PER_NODE")));
    if (memory)
        ranks = min_u64(ranks, memory / MIN_RANK_MIB);
    ranks = max_u64(1, min_u64(ranks, ranks_that_fit(job, cpus)));
    if (!mpi_launch_has_ranks(job))
        ranks = 1;
    return (struct rank_layout){.ranks = (unsigned)ranks,
                                .threads = (unsigned)(cpus / ranks),
                                .memory_mib = memory / ranks};
}

struct rank_layout engine_args_rank_layout(const struct job *job, const struct engine_work *work)
{
    struct rank_layout layout = final_layout(job);
    if (!work->live_keep)
        return layout;
    uint64_t most = layout.ranks * layout.memory_mib;
    return (struct rank_layout){.ranks = 1,
                                .threads = 1,
                                .memory_mib = most && most < LIVE_RANK_MIB ? most : LIVE_RANK_MIB};
}

/* The caps come after the user's options, so that they win. */
static void add_caps(strings *words, struct rank_layout layout, uint64_t buffer_mib)
{
    struct options asked;
    struct error unused;
    options_parse(&asked, words->count - 1, words->at + 1, &unused);
    argv_add(words, "--threads=%" PRIu64,
             min_u64(layout.threads, asked.threads ? (uint64_t)asked.threads : UINT64_MAX));
    if (layout.memory_mib)
        argv_add(words, "--buffer=%" PRIu64,
                 min_u64(min_u64(buffer_mib, max_u64(1, layout.memory_mib / 4)),
                         asked.buffer_mib ? (uint64_t)asked.buffer_mib : UINT64_MAX));
    options_free(&asked);
}

uint64_t engine_args_tasks(const struct job *job)
{
    const char *tasks = job_getenv(job, "SLURM_NTASKS");
    if (!tasks && job->tag) /* srun then starts one on each */
        tasks = job_getenv(job, "SLURM_JOB_NUM_NODES");
    return tasks ? strtoull(tasks, NULL, 10) : job->state.tasks;
}

void engine_args_history(const struct job *job, bool has_job_failed, strings *words)
{
    AUTO_FREE char *array_task = job_array_task(job);
    argv_add(words, "--job-tasks=%" PRIu64, engine_args_tasks(job));
    if (job->id)
        argv_add(words, "--job-id=%lu", strtoul(job->id, NULL, 10));
    if (job_restarts(job))
        argv_add(words, "--job-restarts=%" PRIu32, job_restarts(job));
    if (array_task)
        argv_add(words, "--job-array=%s", array_task);
    if (job_checkpoint(job))
        argv_add(words, "--job-checkpoint=%s", job_checkpoint(job));
    if (job_checkpoint(job) && job->request.checkpoint_keep)
        argv_add(words, "--job-checkpoint-keep=%s", job->request.checkpoint_keep);
    if (has_job_failed)
        argv_add(words, "--job-failed");
    else if (job->state.has_failed_step)
        argv_add(words, "--job-step-failed");
}

static void add_work(const struct job *job, const struct engine_work *work, strings *words)
{
    AUTO_FREE char *files = job_data_folder(job);
    const char *start = job_getenv(job, SAVED_START);
    argv_add(words, "--job-folder=%s", work->saved_folder ? work->saved_folder : files);
    if (work->saved_folder && files)
        argv_add(words, "--job-origin=%s", files);
    /* Files are stamped by a coarser clock, and perhaps by another machine's. */
    argv_add(words, "--job-start=%lld", start ? strtoll(start, NULL, 10) - 1 : 1);
    if (work->keeps_inputs)
        argv_add_split(words, "--job-keeps-inputs --force");
    if (job_shares_pattern(job))
        argv_add(words, "--job-shares-names");
    if (work->has_outputs)
        argv_add(words, "--job-has-outputs");
    if (work->has_task_folders)
        argv_add(words, "--job-has-task-folders");
    if (work->live_keep) {
        argv_add(words, "--job-live=%" PRId64, work->live_keep);
        argv_add(words, "--device=cpu");
    }
    engine_args_history(job, work->has_job_failed, words);
}

bool engine_args_build(const struct job *job, const struct engine_work *work, strings *words,
                       struct error *error)
{
    AUTO_FREE char *own_pattern = NULL;
    AUTO_FREE char *own_output = NULL;
    if (!work->saved_folder && !job_expand(job, &own_pattern, &own_output, error))
        return false;
    const char *pattern = work->saved_folder ? work->pattern : own_pattern;
    argv_add(words, "%s", job->settings.engine);
    job_options(job, words);
    add_caps(words, engine_args_rank_layout(job, work),
             work->live_keep ? LIVE_BUFFER_MIB : UINT64_MAX);
    add_work(job, work, words);
    argv_add(words, "--output=%s", work->saved_folder ? work->output : own_output);
    argv_add(words, "--");
    if (pattern)
        argv_add(words, "%s", pattern);
    return true;
}

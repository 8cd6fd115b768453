#include "spank/job/rank_exec.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "spank/common/argv.h"
#include "spank/common/stand_in.h"
#include "spank/job/engine_args.h"
#include "spank/job/process.h"
#include "util/error.h"
#include "util/fs.h"
#include "util/mpi_library.h"
#include "util/paths.h"

#define MERGED_VARIABLE "H5CONCAT_MERGED_FOLDER"
#define RUN_VARIABLE "H5CONCAT_RUN"

void rank_exec_describe(const struct job *job, const struct engine_work *work, strings *words,
                        strings *environment)
{
    AUTO_BUFFER struct buffer packed = {0};
    argv_pack(argv_terminated(words), &packed);
    AUTO_FREE char *hex = bytes_to_hex(buffer_bytes(&packed));
    argv_add(environment, WORDS_VARIABLE "=%s", hex);
    argv_add(environment, MEMORY_VARIABLE "=%" PRIu64,
             engine_args_rank_layout(job, work).memory_mib);
    argv_add(environment, GPUS_VARIABLE "=%" PRId64, work->live_keep ? 0 : job->settings.max_gpus);
}

void rank_exec_ask_for_check(const struct job *job, strings *environment)
{
    AUTO_FREE char *files = job->tag ? NULL : job_data_folder(job);
    argv_addenv(environment, MERGED_VARIABLE, files);
    argv_add(environment, RUN_VARIABLE "=%" PRId64, job->run);
}

static bool has_files_elsewhere(void)
{
    const char *merged = getenv(MERGED_VARIABLE), *run = getenv(RUN_VARIABLE),
               *job_id = getenv("SLURM_JOB_ID");
    AUTO_STRINGS strings links = {0};
    AUTO_STRINGS strings names = {0};
    if (!merged || !run || !job_id)
        return false;
    stand_in_list(job_id, &links);
    vec_each (link, &links) {
        AUTO_FREE char *folder = job_files_run_folder(*link, strtoll(run, NULL, 10));
        AUTO_FREE char *files = path_join(folder, JOB_FILES_DATA);
        if (!text_equal(files, merged))
            list_files(files, &names);
    }
    return names.count > 0;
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

/* Sends a line of the PMI-1 protocol, and waits for the line that answers it. */
static void ask_launcher(int fd, const char *line)
{
    if (write(fd, line, strlen(line)) < 0)
        return;
    for (char answer = 0; answer != '\n' && read(fd, &answer, 1) == 1;)
        continue;
}

/*
 * When a rank dies, Hydra ends the others only if it has heard from that rank, and only on the
 * nodes that have come by then. The rest would wait in MPI_Init for ever, so all meet first.
 */
static void meet_under_hydra(void)
{
    int fd = mpi_library_hydra_socket();
    if (fd < 0)
        return;
    ask_launcher(fd, "cmd=init pmi_version=1 pmi_subversion=1\n");
    ask_launcher(fd, "cmd=barrier_in\n");
}

int rank_exec_main(void)
{
    const char *hex = getenv(WORDS_VARIABLE), *memory = getenv(MEMORY_VARIABLE),
               *gpus = getenv(GPUS_VARIABLE);
    if (!hex || !*hex || !memory || !gpus)
        return EXIT_USAGE;
    if (has_files_elsewhere()) {
        puts("{\"record\": \"error\", \"text\": \"" DIVIDED_FILES "\"}");
        return EXIT_FAILURE;
    }
    rlim_t bytes = strtoull(memory, NULL, 10) * MIB;
#ifdef __SANITIZE_ADDRESS__
    bytes = 0; /* its shadow memory would count */
#endif
    if (bytes)
        setrlimit(RLIMIT_DATA, &(struct rlimit){.rlim_cur = bytes, .rlim_max = bytes});
    process_set_oom_score(1000); /* rather a merge, which loses nothing, than slurmd or a job */
    cap_gpus(strtoul(gpus, NULL, 10));
    unsetenv(MAILBOX_VARIABLE);
    meet_under_hydra();

    AUTO_BUFFER struct buffer packed = {0};
    AUTO_STRINGS strings words = {0};
    bytes_from_hex(hex, &packed);
    argv_unpack(buffer_bytes(&packed), &words);
    if (!words.count)
        return EXIT_USAGE;
    char **command = argv_terminated(&words);
    execv(command[0], command);
    fprintf(stderr, "%s: %s\n", command[0], strerror(errno));
    return EXIT_FAILURE;
}

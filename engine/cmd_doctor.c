/* h5concat doctor: checks an installation, and says how to mend it. */

#include <errno.h>
#include <hdf5.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "comm/comm.h"
#include "comm/resources.h"
#include "command.h"
#include "keys/join_device.h"
#include "options/rules_file.h"
#include "storage_probe.h"
#include "util/buffer.h"
#include "util/cgroup.h"
#include "util/log.h"
#include "util/mpi_library.h"
#include "util/paths.h"
#include "util/text.h"

static bool check_presets(void)
{
    AUTO_STRINGS strings names = {0};
    presets_list(&names);
    vec_each (name, &names) {
        struct rule_set set = {0};
        struct error error;
        bool ok = preset_read(&set, *name, &error);
        rule_set_free(&set);
        if (!ok)
            return log_check_result(false, "presets", "%s", error.text);
    }
    if (!names.count)
        return log_check_result(false, "presets",
                                "none are installed; install again, or set H5CONCAT_PRESETS");
    return log_check_result(true, "presets", "%zu are installed", names.count);
}

/* What a shell command prints, or NULL if it fails. */
static char *output_of(const char *command)
{
    AUTO_BUFFER struct buffer output = {0};
    FILE *stream = popen(command, "r");
    if (!stream)
        return NULL;
    for (char line[256]; fgets(line, sizeof line, stream);)
        buffer_append_text(&output, line);
    return pclose(stream) == 0 ? buffer_take_text(&output) : NULL;
}

static bool check_mpi(void)
{
    const struct mpi_library *library = mpi_library(ENGINE_MPI);
    if (library->mpiexec == MPIEXEC_NONE)
        return log_check_result(true, "MPI", "built with %s, and HDF5 " H5_VERSION "; %s",
                                library->name,
                                ENGINE_MPI == FAMILY_NONE ? "a merge uses the cores of one machine"
                                                          : "start its ranks with srun");

    const char *mpiexec = *MPIEXEC_PATH ? path_name(MPIEXEC_PATH) : "mpiexec";
    AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
    AUTO_FREE char *engine = text_quote(self ? self : ENGINE_PATH);
    AUTO_FREE char *command = text_format("%s %s %s --version </dev/null 2>&1", mpiexec,
                                          mpi_library_two_ranks(library), engine);
    AUTO_FREE char *output = output_of(command);
    if (mpi_library_ranks_joined(output))
        return log_check_result(true, "MPI", "%s starts two ranks, with %s and HDF5 " H5_VERSION,
                                mpiexec, library->name);
    return log_check_result(false, "MPI",
                            "the %s in PATH does not start two ranks of one merge; use that of "
                            "the %s that h5concat was built with, %s",
                            mpiexec, library->name, MPIEXEC_PATH);
}

static bool check_limits(const struct options *options)
{
    struct resources resources = resources_of(options);
    struct cgroup_limits limits = cgroup_limits();
    if (limits.memory_bytes == NO_LIMIT)
        return log_check_result(true, "limits", "%s, and no cgroup limits the memory",
                                label_count(resources.threads, "thread").text);
    return log_check_result(
        true, "limits", "%s; a cgroup allows %s of memory, of which %s are free",
        label_count(resources.threads, "thread").text, label_bytes(limits.memory_bytes).text,
        label_bytes(limits.free_bytes).text);
}

static const uint64_t test_keys[] = {7, 3};

static bool build_test_table(struct join *join, void *context)
{
    (void)context;
    uint64_t repeat;
    return join_build(join, test_keys, COUNT_OF(test_keys), 1, &repeat);
}

/* Having no GPU is no fault. Having one that does not work is. */
static bool check_gpu(void)
{
    uint64_t match = 0;
    struct join_device_table table = {0};
    struct join_device join_device;
    join_device_open(&join_device, DEVICE_GPU, 1, 0, 1);
    join_device_build(&join_device, &table, build_test_table, NULL);
    join_device_probe(&join_device, &table, &test_keys[1], 1, &match);
    bool ok;
    if (join_device.is_on_gpu)
        ok = log_check_result(
            match == 1, "GPU", "%s %s", join_device.executor.name,
            match == 1 ? "joins keys" : "gives wrong results; use --device cpu, and report this");
    else if (join_device.gpu_is_broken)
        ok = log_check_result(false, "GPU",
                              "%s; mend the driver, or build with a CUDA that it supports",
                              join_device.notice);
    else
        ok = log_check_result(true, "GPU", "%s, so keys are joined on the CPU", join_device.notice);
    join_device_close(&join_device);
    return ok;
}

/* These checks need Slurm's library, so the plugin's helper makes them. */
static bool check_plugin(void)
{
    char *helper = getenv("H5CONCAT_HELPER");
    char *words[] = {helper ? helper : HELPER_PATH, "doctor", NULL};
    pid_t child;
    int status = 0;
    int cause = posix_spawn(&child, words[0], NULL, NULL, words, environ);
    if (cause == ENOENT)
        return log_check_result(true, "plugin", "not installed, so merges are run by hand");
    if (cause == 0 && waitpid(child, &status, 0) == child && WIFEXITED(status) &&
        WEXITSTATUS(status) <= 1)
        return status == 0;
    return log_check_result(false, "plugin",
                            "%s does not run; build it again for the installed Slurm", words[0]);
}

static bool run(const struct options *options)
{
    if (options->output)
        return storage_probe(options->output);
    if (comm_size() > 1) {
        log_error("doctor starts ranks of its own; run it without a launcher, or give --output");
        return false;
    }
    bool ok = check_presets();
    ok &= log_check_result(true, "codecs", "%s", BUILTIN_CODECS);
    ok &= check_mpi();
    ok &= check_limits(options);
    ok &= check_gpu();
    ok &= check_plugin();
    return ok;
}

const struct command cmd_doctor = {.options = "output", .run = run};

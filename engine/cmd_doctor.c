#include "cmd_doctor.h"

#include <errno.h>
#include <hdf5.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "keys/join_device.h"
#include "options/rules_file.h"
#include "util/finding.h"
#include "util/text.h"

static bool check_presets(void)
{
    AUTO_STRINGS strings names = {0};
    presets_list(&names);
    vec_each (name, &names) {
        struct rule_book book = {0};
        struct error error;
        bool ok = preset_read(&book, *name, &error);
        rule_book_free(&book);
        if (!ok)
            return finding(false, "presets", "%s", error.text);
    }
    return names.count ? finding(true, "presets", "%zu are installed", names.count)
                       : finding(false, "presets",
                                 "none are installed; install again, or set H5CONCAT_PRESETS");
}

/* Ranks of another MPI would each be a team of one, and each print the version. */
static bool check_mpi(void)
{
    AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
    AUTO_FREE char *program = text_quote(self ? self : ENGINE_PATH);
    AUTO_FREE char *command = text_format(
        "mpiexec --allow-run-as-root --oversubscribe -n 2 %s --version </dev/null 2>&1", program);
    FILE *output = popen(command, "r");
    int versions = 0;
    for (char line[256]; output && fgets(line, sizeof line, output);)
        versions += text_starts_with(line, PACKAGE_STRING);
    if (output && pclose(output) == 0 && versions == 1)
        return finding(true, "MPI", "mpiexec starts two ranks, with HDF5 " H5_VERSION);
    return finding(false, "MPI",
                   "the mpiexec in PATH does not start two ranks of one merge; use that of the "
                   "Open MPI that h5concat was built with, %s",
                   MPIEXEC_PATH);
}

/* Having no GPU is no fault. Having one that does not work is. */
static bool check_gpu(void)
{
    const uint64_t keys[] = {7, 3};
    uint64_t match = 0;
    struct joiner joiner;
    joiner_open(&joiner, DEVICE_GPU, 1, 0, 1);
    joiner_build(&joiner, &joiner.keys, keys, COUNT_OF(keys), 1);
    joiner_probe(&joiner, &joiner.keys, &keys[1], 1, &match);
    bool ok;
    if (joiner.is_on_gpu)
        ok = finding(match == 1, "GPU", "%s %s", joiner.executor.name,
                     match == 1 ? "joins keys"
                                : "gives wrong results; use --device cpu, and report this");
    else if (joiner.gpu_is_broken)
        ok = finding(false, "GPU", "%s; mend the driver, or build with a CUDA that it supports",
                     joiner.notice);
    else
        ok = finding(true, "GPU", "%s, so keys are joined on the CPU", joiner.notice);
    joiner_close(&joiner);
    return ok;
}

/* That part needs Slurm's library, so it comes with the plugin. */
static bool check_plugin(void)
{
    char *helper = getenv("H5CONCAT_HELPER");
    char *words[] = {helper ? helper : HELPER_PATH, "doctor", NULL};
    pid_t child;
    int status = 0, cause = posix_spawn(&child, words[0], NULL, NULL, words, environ);
    if (cause == ENOENT)
        return finding(true, "plugin", "not installed, so merges are run by hand");
    if (cause == 0 && waitpid(child, &status, 0) == child && WIFEXITED(status) &&
        WEXITSTATUS(status) <= 1)
        return status == 0;
    return finding(false, "plugin", "%s does not run; build it again for the installed Slurm",
                   words[0]);
}

bool doctor_run(void)
{
    bool ok = check_presets();
    ok &= check_mpi();
    ok &= check_gpu();
    return check_plugin() && ok;
}

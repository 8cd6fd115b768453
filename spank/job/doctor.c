#include "spank/job/doctor.h"

#include <dlfcn.h>
#include <errno.h>
#include <glob.h>
#include <slurm/slurm_version.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "spank/common/argv.h"
#include "spank/job/mpi_launch.h"
#include "spank/job/process.h"
#include "util/fs.h"
#include "util/log.h"
#include "util/mpi_check.h"
#include "util/paths.h"
#include "util/text.h"

#define PLUGIN_NAME "h5concat.so"

enum {
    MAX_INCLUDE_DEPTH = 4,
    COMMAND_SECONDS = 30
};

/* The words of the line that loads the plugin. */
static bool find_plugin_line(const char *path, int depth, strings *words)
{
    AUTO_STRINGS strings lines = {0};
    AUTO_FREE char *folder = path_folder(path);
    struct error unused;
    file_read_lines(path, &lines, &unused);
    vec_each (line, &lines) {
        strings_free(words);
        text_split_words(text_cut_comment(*line), words, &unused);
        if (words->count >= 2 && text_ends_with(words->at[1], PLUGIN_NAME))
            return true;
        if (words->count < 2 || !text_equal(words->at[0], "include") || depth == MAX_INCLUDE_DEPTH)
            continue;
        AUTO_FREE char *pattern = path_join(folder, words->at[1]);
        glob_t included = {0};
        bool found = false;
        glob(pattern, 0, NULL, &included);
        for (size_t i = 0; !found && i < included.gl_pathc; i++)
            found = find_plugin_line(included.gl_pathv[i], depth + 1, words);
        globfree(&included);
        if (found)
            return true;
    }
    strings_free(words);
    return false;
}

/* What a command prints, or NULL if it fails. */
static char *output_of(const struct job *site, const char *program, const char *arguments)
{
    AUTO_STRINGS strings words = {0};
    AUTO_STRINGS strings environment = {0};
    AUTO_BUFFER struct buffer output = {0};
    argv_add(&words, "%s", program);
    argv_add_split(&words, arguments);
    mpi_launch_environment(site, &environment);
    argv_addenv(&environment, "SLURM_CONF", getenv("SLURM_CONF"));
    if (process_run(&words, &environment, "/", clock_seconds() + COMMAND_SECONDS, &output) != 0)
        return NULL;
    return buffer_take_text(&output);
}

static bool check_plugin(const struct job *site, const strings *line)
{
    const char *path = line->at[1][0] == '/' ? line->at[1] : PLUGIN_PATH;
    void *plugin = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    const unsigned *version = plugin ? dlsym(plugin, "plugin_version") : NULL;
    if (!version)
        return log_check_result(false, "plugin", "%s; install it again", dlerror());
    AUTO_FREE char *release =
        text_format("%d.%02d", SLURM_VERSION_MAJOR(*version), SLURM_VERSION_MINOR(*version));
    AUTO_FREE char *installed = output_of(site, site->settings.srun, "--version");
    if (!installed)
        return log_check_result(false, "plugin", "%s does not run; set srun= in h5concat.conf",
                                site->settings.srun);
    if (!strstr(installed, release))
        return log_check_result(false, "plugin",
                                "it was built for Slurm %s, but this is %s; build it again",
                                release, text_trim(installed));
    if (!text_equal(line->at[0], "optional"))
        return log_check_result(
            false, "plugin",
            "it is '%s', so after an upgrade of Slurm it would stop every job; make it "
            "'optional' in plugstack.conf",
            line->at[0]);
    return log_check_result(true, "plugin", "%s, for Slurm %s", path, release);
}

static bool check_buffer(const char *buffer)
{
    struct stat status;
    struct statvfs space;
    if (stat(buffer, &status) != 0 || statvfs(buffer, &space) != 0)
        return log_check_result(false, "buffer",
                                "%s: %s; create it on every compute node, and run this on one",
                                buffer, strerror(errno));
    if (!S_ISDIR(status.st_mode) || (space.f_flag & ST_RDONLY) || !(status.st_mode & S_IXOTH))
        return log_check_result(
            false, "buffer",
            "%s is no writable folder that users can enter; mend it, or buffer=", buffer);
    if ((status.st_mode & (S_IWGRP | S_IWOTH)) && !(status.st_mode & S_ISVTX))
        return log_check_result(
            false, "buffer", "in %s users can replace each other's folders; chmod +t it", buffer);
    return log_check_result(true, "buffer", "%s, %s free", buffer,
                            label_bytes((uint64_t)space.f_bavail * space.f_frsize).text);
}

static bool check_helper(const char *helper)
{
    if (access(helper, X_OK) == 0)
        return true;
    return log_check_result(false, "helper", "%s: %s; install it, or set helper=", helper,
                            strerror(errno));
}

static char *run_site_mpiexec(const void *context, const char *arguments)
{
    const struct job *site = context;
    AUTO_FREE char *all = text_format("%s %s", site->settings.mpiexec_options, arguments);
    return output_of(site, site->settings.mpiexec, all);
}

static bool check_mpiexec(const struct job *site)
{
    const struct settings *settings = &site->settings;
    if (mpi_check_two_ranks(settings->engine, run_site_mpiexec, site))
        return log_check_result(true, "epilog", "%s starts %s", settings->mpiexec,
                                settings->engine);
    return log_check_result(
        false, "epilog",
        "%s does not start two ranks of %s in a clean environment; set mpiexec= "
        "and env= to those of the Open MPI that it was built with",
        settings->mpiexec, settings->engine);
}

static bool check_srun(const struct job *site)
{
    const struct settings *settings = &site->settings;
    if (settings->stage == STAGE_EPILOG || !strstr(settings->srun_options, "pmix"))
        return true;
    AUTO_FREE char *types = output_of(site, settings->srun, "--mpi=list");
    if (types && strstr(types, "pmix"))
        return log_check_result(true, "step", "%s has PMIx", settings->srun);
    return log_check_result(false, "step", "%s has no PMIx; set srun_options=, or stage=epilog",
                            settings->srun);
}

static bool check_slurm(const slurm_conf_t *slurm, const struct job *site)
{
    bool ok = true;
#ifdef PROLOG_FLAG_RUN_IN_JOB
    if ((slurm->prolog_flags & PROLOG_FLAG_RUN_IN_JOB) && site->settings.epilog != EPILOG_SCRIPT)
        ok = log_check_result(
            false, "epilog",
            "PrologFlags=RunInJob skips the plugin's epilog; set epilog=script, and "
            "Epilog= to h5concat-epilog");
#endif
    if (text_starts_with(site->settings.buffer, "/tmp") &&
        (slurm->prolog_flags & PROLOG_FLAG_CONTAIN))
        log_result("note  buffer  job_container/tmpfs hides a buffer under /tmp from jobs");
    return ok;
}

bool doctor_check_site(void)
{
    slurm_api_start();
    const slurm_conf_t *slurm = slurm_api_config();
    AUTO_FREE char *folder =
        path_folder(slurm && slurm->slurm_conf ? slurm->slurm_conf : "/etc/slurm/");
    AUTO_FREE char *plugstack =
        path_join(folder, slurm && slurm->plugstack ? slurm->plugstack : "plugstack.conf");
    AUTO_STRINGS strings line = {0};
    if (!find_plugin_line(plugstack, 0, &line))
        return log_check_result(false, "plugin", "%s does not load it; add the line: optional %s",
                                plugstack, PLUGIN_PATH);

    AUTO_CONFIG struct config config = {0};
    struct error error;
    if (!config_load(&config, (int)line.count - 2, line.at + 2, &error))
        return log_check_result(false, "config", "%s", error.text);
    log_check_result(true, "config", "every key is known and sound");

    /* The launchers are tried as for a job that has nothing of its own. */
    const struct job site = {.settings = config_settings(&config, NULL)};
    AUTO_VEC word_list buffers = {0};
    config_buffers(&config, &buffers);
    bool ok = check_plugin(&site, &line);
    vec_each (buffer, &buffers)
        ok &= check_buffer(*buffer);
    ok &= check_helper(site.settings.helper);
    ok &= check_mpiexec(&site);
    ok &= check_srun(&site);
    if (slurm)
        ok &= check_slurm(slurm, &site);
    return ok;
}

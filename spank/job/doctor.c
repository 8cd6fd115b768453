#include "spank/job/doctor.h"

#include <dlfcn.h>
#include <errno.h>
#include <glob.h>
#include <linux/magic.h>
#include <slurm/slurm_version.h>
#include <string.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "spank/common/argv.h"
#include "spank/common/slurm_conf.h"
#include "spank/job/mpi_launch.h"
#include "spank/job/process.h"
#include "spank/job/slurm_library.h"
#include "util/file_system.h"
#include "util/fs.h"
#include "util/log.h"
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

static bool check_buffer_is_seen(const char *buffer, const char *conf_path)
{
    AUTO_FREE char *private = slurm_conf_private_folder(conf_path, buffer);
    if (!private)
        return true;
    return log_check_result(false, "buffer",
                            "Slurm gives each job a %s of its own, which hides %s, so jobs write "
                            "to their working directories instead; set buffer= to a folder "
                            "outside it",
                            private, buffer);
}

static bool check_buffer_storage(const char *buffer, const struct stat *status)
{
    struct statfs system = {0};
    statfs(buffer, &system);
    if (system.f_type == TMPFS_MAGIC)
        log_check_note("buffer", "%s is in memory, so a job's files count against its --mem",
                       buffer);
    if (file_system_kind(system.f_type) == FILE_SYSTEM_LOCAL || (status->st_mode & S_IWOTH))
        return true;
    if (geteuid() != 0)
        log_check_note("buffer", "if %s squashes root, chmod 1777 it; as root, this can tell",
                       buffer);
    else if (access(buffer, W_OK) != 0 || status->st_uid != 0)
        return log_check_result(false, "buffer",
                                "%s is on a file system that may squash root, so users must be "
                                "able to create their own folders; chmod 1777 it",
                                buffer);
    return true;
}

static bool check_buffer(const char *buffer, const char *conf_path)
{
    if (!check_buffer_is_seen(buffer, conf_path))
        return false;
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
    if (!check_buffer_storage(buffer, &status))
        return false;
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

static bool check_mpiexec(const struct job *site)
{
    const struct settings *settings = &site->settings;
    const struct mpi_library *library = mpi_library(settings->mpi);
    if (library->mpiexec == MPIEXEC_NONE) {
        bool has_step = settings->stage != STAGE_EPILOG && settings->mpi != FAMILY_NONE;
        log_check_note("epilog",
                       "with %s the epilog has no launcher, so the files of a job on several "
                       "nodes are copied out unmerged%s",
                       library->name, has_step ? " if it has no last step, as after a cancel" : "");
        return true;
    }
    AUTO_FREE char *engine = text_quote(settings->engine);
    AUTO_FREE char *arguments = text_format("%s %s %s --version", settings->mpiexec_options,
                                            mpi_library_two_ranks(library), engine);
    AUTO_FREE char *output = output_of(site, settings->mpiexec, arguments);
    if (mpi_library_ranks_joined(output))
        return log_check_result(true, "epilog", "%s starts %s", settings->mpiexec,
                                settings->engine);
    return log_check_result(false, "epilog",
                            "%s does not start two ranks of %s, as %s would, in a clean "
                            "environment; set mpiexec=, mpi= and env= to those of the MPI that it "
                            "was built with",
                            settings->mpiexec, settings->engine, library->name);
}

static bool check_srun(const struct job *site)
{
    const struct settings *settings = &site->settings;
    if (settings->stage == STAGE_EPILOG)
        return true;
    const struct mpi_library *library = mpi_library(settings->mpi);
    const char *option = settings->srun_options ? strstr(settings->srun_options, "--mpi") : NULL;
    const char *value = option ? option + strlen("--mpi") : library->srun_types[0];
    value += strspn(value, "= '\"");
    AUTO_FREE char *type = xstrndup(value, strspn(value, NAME_CHARACTERS));

    /* A merge tries the library's other types too, but it is seldom built for them. */
    AUTO_FREE char *types = output_of(site, settings->srun, "--mpi=list");
    if (types && *type && strstr(types, type))
        return log_check_result(true, "step", "%s has --mpi=%s, for %s", settings->srun, type,
                                library->name);
    return log_check_result(false, "step",
                            "%s has no --mpi=%s; name one that %s was built for in srun_options=, "
                            "or set stage=epilog",
                            settings->srun, type, library->name);
}

static void note_limits_on_slurmd(const char *conf_path, const struct job *site)
{
    static const char *const keys[] = {"MemSpecLimit", "CoreSpecCount", "CpuSpecList"};
    for (size_t i = 0; site->settings.stage != STAGE_STEP && i < COUNT_OF(keys); i++) {
        AUTO_STRINGS strings values = {0};
        slurm_conf_values(conf_path, keys[i], &values);
        if (values.count)
            log_check_note("epilog", "%s confines the epilog with slurmd, so its merges are slower",
                           keys[i]);
    }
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
    (void)site;
    const char *launch = slurm->launch_params ? slurm->launch_params : "";
    if (!strcasestr(launch, "use_interactive_step"))
        log_check_note("salloc", "its shell has no $H5CONCAT_DIR, and users are told so; "
                                 "LaunchParameters=use_interactive_step would give it one");
    if (strcasestr(launch, "enable_nss_slurm") && !(slurm->prolog_flags & PROLOG_FLAG_CONTAIN))
        log_check_note("epilog", "a node that has no database of users learns a job's groups only "
                                 "from a step; PrologFlags=Contain gives each node one");
    return ok;
}

bool doctor_check_site(void)
{
    slurm_api_start();
    const slurm_conf_t *slurm = slurm_library_config();
    const char *conf_path = slurm && slurm->slurm_conf ? slurm->slurm_conf : slurm_conf_path();
    AUTO_FREE char *folder = path_folder(conf_path);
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
        ok &= check_buffer(*buffer, conf_path);
    ok &= check_helper(site.settings.helper);
    ok &= check_mpiexec(&site);
    ok &= check_srun(&site);
    if (slurm)
        ok &= check_slurm(slurm, &site);
    note_limits_on_slurmd(conf_path, &site);
    return ok;
}

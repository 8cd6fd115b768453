#include "spank/common/slurm_conf.h"

#include <string.h>
#include <strings.h>

#include "util/fs.h"
#include "util/paths.h"
#include "util/text.h"

#define BLANKS " \t"
#define DEFAULT_PRIVATE_FOLDERS "/tmp,/dev/shm"

enum {
    MAX_INCLUDE_DEPTH = 8
};

const char *slurm_conf_path(void)
{
    const char *path = getenv("SLURM_CONF");
    return path ? path : "/etc/slurm/slurm.conf";
}

/* Slurm's keys are in any case, and may have blanks around their sign. */
static void find_values(const char *line, const char *key, char sign, strings *values)
{
    for (const char *at = strcasestr(line, key); at; at = strcasestr(at + 1, key)) {
        const char *rest = at + strlen(key) + strspn(at + strlen(key), BLANKS);
        if ((at != line && !strchr(BLANKS, at[-1])) || *rest != sign)
            continue;
        rest += 1 + strspn(rest + 1, BLANKS "\"'");
        vec_append(values, xstrndup(rest, strcspn(rest, BLANKS "\"'")));
    }
}

/* An included name may have %c for the cluster's. */
static char *included_path(const char *including, const char *name)
{
    AUTO_FREE char *folder = path_folder(including);
    const char *mark = strstr(name, "%c"), *cluster = getenv("SLURM_CLUSTER_NAME");
    AUTO_FREE char *filled =
        mark && cluster ? text_format("%.*s%s%s", (int)(mark - name), name, cluster, mark + 2)
                        : xstrdup(name);
    return path_join(folder, filled);
}

static bool read_values(const char *path, int depth, const char *key, strings *values)
{
    AUTO_STRINGS strings lines = {0};
    struct error unused;
    bool ok = depth <= MAX_INCLUDE_DEPTH && file_read_lines(path, &lines, &unused);
    vec_each (line, &lines) {
        *strchrnul(*line, '#') = '\0';
        if (strncasecmp(*line, "include", strlen("include")) == 0 &&
            strchr(BLANKS, (*line)[strlen("include")])) {
            AUTO_FREE char *included = included_path(path, text_trim(*line + strlen("include")));
            ok &= read_values(included, depth + 1, key, values);
        }
        find_values(*line, key, text_ends_with(path, ".yaml") ? ':' : '=', values);
    }
    return ok;
}

bool slurm_conf_values(const char *path, const char *key, strings *values)
{
    return read_values(path, 0, key, values);
}

/* Each item has commas between its folders. */
static void list_private_folders(const char *conf_path, strings *lists)
{
    AUTO_STRINGS strings plugins = {0};
    slurm_conf_values(conf_path, "JobContainerType", &plugins);
    slurm_conf_values(conf_path, "NamespaceType", &plugins);
    const char *plugin = plugins.count ? *vec_last(&plugins) : "";
    bool has_yaml = strcasestr(plugin, "linux") != NULL;
    if (!has_yaml && !strcasestr(plugin, "tmpfs"))
        return;

    AUTO_FREE char *folder = path_folder(conf_path);
    AUTO_FREE char *file = path_join(folder, has_yaml ? "namespace.yaml" : "job_container.conf");
    slurm_conf_values(file, "Dirs", lists);
    slurm_conf_values(file, "path", lists);
    if (!lists->count)
        vec_append(lists, xstrdup(DEFAULT_PRIVATE_FOLDERS));
}

char *slurm_conf_private_folder(const char *conf_path, const char *path)
{
    AUTO_STRINGS strings lists = {0};
    AUTO_STRINGS strings folders = {0};
    list_private_folders(conf_path, &lists);
    vec_each (list, &lists)
        text_split(*list, ',', &folders);
    AUTO_FREE char *real_path = realpath(path, NULL);
    vec_each (folder, &folders) {
        AUTO_FREE char *real = realpath(*folder, NULL);
        if (real && (path_is_inside(path, real) || (real_path && path_is_inside(real_path, real))))
            return xstrdup(*folder);
    }
    return NULL;
}

#include "spank/plugin/epilog_timeout.h"

#include <string.h>
#include <strings.h>

#include "util/fs.h"
#include "util/paths.h"
#include "util/text.h"

enum {
    CAUTIOUS_SECONDS = 30,
    MAX_INCLUDE_DEPTH = 8,
    UNLIMITED_FROM = 65534,
};

struct timeouts {
    int64_t of_both, of_epilog;
};

/* Slurm's keys are in any case, and may have blanks around their = sign. */
static void find_value(const char *line, const char *key, int64_t *value)
{
    for (const char *at = strcasestr(line, key); at; at = strcasestr(at + 1, key)) {
        const char *rest = at + strlen(key) + strspn(at + strlen(key), " \t");
        if ((at == line || strchr(" \t", at[-1])) && *rest == '=')
            *value = strtoll(rest + 1, NULL, 10);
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

static bool read_conf(const char *path, int depth, struct timeouts *timeouts)
{
    AUTO_STRINGS strings lines = {0};
    struct error unused;
    bool ok = depth <= MAX_INCLUDE_DEPTH && file_read_lines(path, &lines, &unused);
    vec_each (line, &lines) {
        *strchrnul(*line, '#') = '\0';
        if (strncasecmp(*line, "include", strlen("include")) == 0 &&
            strchr(" \t", (*line)[strlen("include")])) {
            AUTO_FREE char *included = included_path(path, text_trim(*line + strlen("include")));
            ok &= read_conf(included, depth + 1, timeouts);
        }
        find_value(*line, "PrologEpilogTimeout", &timeouts->of_both);
        find_value(*line, "EpilogTimeout", &timeouts->of_epilog);
    }
    return ok;
}

int64_t epilog_timeout(void)
{
    const char *path = getenv("SLURM_CONF");
    struct timeouts timeouts = {0};
    bool is_read = read_conf(path ? path : "/etc/slurm/slurm.conf", 0, &timeouts);
    int64_t seconds = timeouts.of_epilog ? timeouts.of_epilog : timeouts.of_both;
    if (seconds <= 0)
        return is_read ? 0 : CAUTIOUS_SECONDS;
    return seconds < UNLIMITED_FROM ? seconds : 0;
}

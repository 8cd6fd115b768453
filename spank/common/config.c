#include "spank/common/config.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "spank/common/request.h"
#include "util/fs.h"
#include "util/text.h"
#include "util/value.h"

#define SECTION_START "[partition "

struct config_key {
    const char *name;
    size_t field;
    struct value_spec spec; /* choices are in the order of their enum */
    bool (*check)(const char *name, const char *value, struct error *error);
};

static bool check_path(const char *name, const char *value, struct error *error)
{
    return value[0] == '/' || fail(error, "%s takes an absolute path, not '%s'", name, value);
}

static bool check_words(const char *name, const char *value, struct error *error)
{
    (void)name;
    AUTO_STRINGS strings words = {0};
    return text_split_words(value, &words, error);
}

static bool check_options(const char *name, const char *value, struct error *error)
{
    (void)name;
    return request_check_options(value, error);
}

static bool check_variable(const char *name, const char *value, struct error *error)
{
    return (strchr(value, '=') && value[0] != '=') || fail(error, "write %s=NAME=VALUE", name);
}

#define KEY(text, member, ...)                                                                     \
    {                                                                                              \
        .name = (text), .field = offsetof(struct settings, member), __VA_ARGS__                    \
    }

static const struct config_key keys[] = {
    KEY("buffer", buffer, .spec.kind = TEXT, .check = check_path),
    KEY("stage", stage, .spec = {.kind = CHOICE, .choices = "auto|step|epilog"}),
    KEY("epilog", epilog, .spec = {.kind = CHOICE, .choices = "spank|script"}),
    KEY("auto", auto_partitions, .spec.kind = TEXT),
    KEY("auto_accounts", auto_accounts, .spec.kind = TEXT),
    KEY("options", options, .spec.kind = TEXT, .check = check_options),
    KEY("after_failure", after_failure, .spec = {.kind = CHOICE, .choices = "merge|rescue|leave"}),
    KEY("unclaimed", unclaimed, .spec = {.kind = CHOICE, .choices = "copy|leave|delete"}),
    KEY("max_seconds", max_seconds, .spec = {.kind = NUMBER, .least = 5}),
    KEY("wait_seconds", wait_seconds, .spec = {.kind = NUMBER, .least = 3}),
    KEY("max_ranks", max_ranks, .spec = {.kind = NUMBER, .least = 1}),
    KEY("max_memory_mib", max_memory_mib, .spec.kind = NUMBER),
    KEY("max_gpus", max_gpus, .spec.kind = NUMBER),
    KEY("engine", engine, .spec.kind = TEXT, .check = check_path),
    KEY("helper", helper, .spec.kind = TEXT, .check = check_path),
    KEY("mpi", mpi, .spec = {.kind = CHOICE, .choices = FAMILY_NAMES}),
    KEY("mpiexec", mpiexec, .spec.kind = TEXT, .check = check_path),
    KEY("mpiexec_options", mpiexec_options, .spec.kind = TEXT, .check = check_words),
    KEY("srun", srun, .spec.kind = TEXT, .check = check_path),
    KEY("srun_options", srun_options, .spec.kind = TEXT, .check = check_words),
    KEY("env", environment, .spec.kind = LIST, .check = check_variable),
};

static const struct settings defaults = {
    .buffer = "/var/tmp",
    .auto_partitions = "",
    .auto_accounts = "",
    .options = "",
    .max_seconds = 3600,
    .wait_seconds = 30,
    .max_ranks = 8,
    .max_gpus = 64,
    .engine = ENGINE_PATH,
    .helper = HELPER_PATH,
    .mpi = ENGINE_MPI,
    .mpiexec = MPIEXEC_PATH,
    .mpiexec_options = "",
    .srun = SRUN_PATH,
};

static const struct config_key *find_key(const char *name)
{
    for (const struct config_key *key = keys; key < keys + COUNT_OF(keys); key++) {
        if (text_equal(key->name, name))
            return key;
    }
    return NULL;
}

static bool assign(struct settings *settings, const struct config_key *key, const char *value,
                   struct error *error)
{
    return value_parse(key->spec, key->name, value, (char *)settings + key->field, error);
}

static bool check_value(const struct config_key *key, const char *value, struct error *error)
{
    struct settings scratch = {0};
    bool ok =
        key->check ? key->check(key->name, value, error) : assign(&scratch, key, value, error);
    free(scratch.environment.at);
    return ok;
}

static bool add_assignment(struct config *config, const char *text, const char *partition,
                           bool overrides, struct error *error)
{
    char *name = arena_adopt(&config->arena, xstrdup(text)), *value = strchr(name, '=');
    if (!value)
        return fail(error, "'%s' is not KEY=VALUE", text);
    *value++ = '\0';
    name = text_trim(name);
    value = text_trim(value);
    const struct config_key *key = find_key(name);
    if (!key)
        return fail(error, "unknown key '%s'; h5concat.conf(5) lists the keys", name);
    vec_append(&config->assignments,
               (struct assignment){
                   .partition = partition, .key = key, .value = value, .overrides = overrides});
    return check_value(key, value, error);
}

bool config_parse(struct config *config, const strings *lines, const char *path,
                  struct error *error)
{
    const char *partition = NULL;
    for (size_t i = 0; i < lines->count; i++) {
        char *line = text_trim(text_cut_comment(lines->at[i]));
        if (text_starts_with(line, SECTION_START) && text_ends_with(line, "]")) {
            const char *name = line + strlen(SECTION_START);
            partition = text_trim(arena_adopt(&config->arena, xstrndup(name, strlen(name) - 1)));
        } else if (line[0] == '[') {
            return fail(error, "%s:%zu: a section starts with [partition NAME]", path, i + 1);
        } else if (*line && !add_assignment(config, line, partition, false, error)) {
            return fail(error, "%s:%zu: %s", path, i + 1, error->text);
        }
    }
    return true;
}

bool config_load(struct config *config, int count, char *const *arguments, struct error *error)
{
    const char *path = NULL;
    for (int i = 0; i < count; i++) {
        if (text_starts_with(arguments[i], "config="))
            path = arguments[i] + strlen("config=");
        else if (!add_assignment(config, arguments[i], NULL, true, error))
            return fail(error, "plugstack.conf: %s", error->text);
    }
    if (!path && access(CONFIG_PATH, F_OK) != 0 && errno == ENOENT)
        return true;
    path = path ? path : CONFIG_PATH;
    AUTO_STRINGS strings lines = {0};
    if (!file_read_lines(path, &lines, error))
        return false;
    return config_parse(config, &lines, path, error);
}

void config_free(struct config *config)
{
    free(config->assignments.at);
    arena_free(&config->arena);
    *config = (struct config){0};
}

static bool applies_to(const struct assignment *assignment, const char *partition)
{
    return !assignment->partition ||
           (partition && text_index_in(assignment->partition, ',', partition) >= 0);
}

/* A file has its sections last, so they win over its general part. */
struct settings config_settings(struct config *config, const char *partition)
{
    struct settings settings = defaults;
    struct error unused; /* the values were checked when they were read */
    for (int overriding = 0; overriding <= 1; overriding++) {
        vec_each (assignment, &config->assignments) {
            if (assignment->overrides == overriding && applies_to(assignment, partition))
                assign(&settings, assignment->key, assignment->value, &unused);
        }
    }
    arena_adopt(&config->arena, settings.environment.at);
    return settings;
}

bool config_sets_buffer(const struct config *config, const char *partition)
{
    vec_each (assignment, &config->assignments) {
        if (text_equal(assignment->key->name, "buffer") && applies_to(assignment, partition))
            return true;
    }
    return false;
}

void config_buffers(struct config *config, word_list *buffers)
{
    vec_append(buffers, config_settings(config, NULL).buffer);
    vec_each (assignment, &config->assignments) {
        if (assignment->partition && text_equal(assignment->key->name, "buffer"))
            vec_append(buffers, assignment->value);
    }
}

bool config_is_automatic(const struct settings *settings, const char *partition,
                         const char *account)
{
    return (partition && text_index_in(settings->auto_partitions, ',', partition) >= 0) ||
           (account && text_index_in(settings->auto_accounts, ',', account) >= 0);
}

bool config_wants_job(const struct settings *settings, const char *request, const char *partition,
                      const char *account)
{
    return request ? text_equal(request, "on") : config_is_automatic(settings, partition, account);
}

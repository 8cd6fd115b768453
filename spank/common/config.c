#include "spank/common/config.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "spank/common/request.h"
#include "util/fs.h"
#include "util/text.h"

#define SECTION_START "[partition "

enum kind {
    PATH,
    NAMES,
    WORDS,
    ENGINE_OPTIONS,
    VARIABLE,
    NUMBER,
    CHOICE
};

struct config_key {
    const char *name;
    enum kind kind;
    size_t field;
    const char *choices; /* in the order of their enum */
    int64_t least;
};

#define AT(field) offsetof(struct settings, field)

// clang-format off
static const struct config_key keys[] = {
    {"buffer", PATH, AT(buffer), NULL, 0},
    {"stage", CHOICE, AT(stage), "auto|step|epilog", 0},
    {"epilog", CHOICE, AT(epilog), "spank|script", 0},
    {"auto", NAMES, AT(auto_partitions), NULL, 0},
    {"auto_accounts", NAMES, AT(auto_accounts), NULL, 0},
    {"options", ENGINE_OPTIONS, AT(options), NULL, 0},
    {"after_failure", CHOICE, AT(after_failure), "merge|rescue|leave", 0},
    {"unclaimed", CHOICE, AT(unclaimed), "copy|leave|delete", 0},
    {"max_seconds", NUMBER, AT(max_seconds), NULL, 5},
    {"wait_seconds", NUMBER, AT(wait_seconds), NULL, 3},
    {"max_ranks", NUMBER, AT(max_ranks), NULL, 1},
    {"max_memory_mib", NUMBER, AT(max_memory_mib), NULL, 0},
    {"max_gpus", NUMBER, AT(max_gpus), NULL, 0},
    {"engine", PATH, AT(engine), NULL, 0},
    {"helper", PATH, AT(helper), NULL, 0},
    {"mpiexec", PATH, AT(mpiexec), NULL, 0},
    {"mpiexec_options", WORDS, AT(mpiexec_options), NULL, 0},
    {"srun", PATH, AT(srun), NULL, 0},
    {"srun_options", WORDS, AT(srun_options), NULL, 0},
    {"env", VARIABLE, AT(environment), NULL, 0},
};
// clang-format on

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
    .mpiexec = MPIEXEC_PATH,
    .mpiexec_options = "",
    .srun = SRUN_PATH,
    .srun_options = "--mpi=pmix",
};

static const struct config_key *find_key(const char *name)
{
    for (const struct config_key *key = keys; key < keys + COUNT_OF(keys); key++) {
        if (text_equal(key->name, name))
            return key;
    }
    return NULL;
}

static bool check_value(const struct config_key *key, const char *value, struct error *error)
{
    AUTO_STRINGS strings words = {0};
    int64_t number;
    switch (key->kind) {
    case PATH:
        return value[0] == '/' ||
               fail(error, "%s takes an absolute path, not '%s'", key->name, value);
    case WORDS:
        return text_split_words(value, &words, error);
    case ENGINE_OPTIONS:
        return request_check_options(value, error);
    case VARIABLE:
        return (strchr(value, '=') && value[0] != '=') || fail(error, "write env=NAME=VALUE");
    case NUMBER:
        return text_to_integer(value, key->least, INT32_MAX, &number) ||
               fail(error, "%s takes a whole number of at least %" PRId64 ", not '%s'", key->name,
                    key->least, value);
    case CHOICE:
        return text_index_in(key->choices, '|', value) >= 0 ||
               fail(error, "%s takes %s, not '%s'", key->name, key->choices, value);
    default:
        return true;
    }
}

static bool add(struct config *config, const char *text, const char *partition, bool overrides,
                struct error *error)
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
    vec_append(&config->assignments, (struct assignment){partition, name, value, overrides});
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
        } else if (*line && !add(config, line, partition, false, error)) {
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
        else if (!add(config, arguments[i], NULL, true, error))
            return fail(error, "plugstack.conf: %s", error->text);
    }
    if (!path && access(CONFIG_PATH, F_OK) != 0 && errno == ENOENT)
        return true;
    path = path ? path : CONFIG_PATH;
    AUTO_STRINGS strings lines = {0};
    return file_read_lines(path, &lines, error) && config_parse(config, &lines, path, error);
}

void config_free(struct config *config)
{
    free(config->assignments.at);
    arena_free(&config->arena);
    *config = (struct config){0};
}

static void assign(struct settings *settings, const struct assignment *assignment)
{
    const struct config_key *key = find_key(assignment->key);
    void *field = (char *)settings + key->field;
    if (key->kind == NUMBER)
        text_to_integer(assignment->value, key->least, INT32_MAX, field);
    else if (key->kind == CHOICE)
        *(int64_t *)field = text_index_in(key->choices, '|', assignment->value);
    else if (key->kind == VARIABLE)
        vec_append(&settings->environment, assignment->value);
    else
        *(const char **)field = assignment->value;
}

/* A file has its sections last, so they win over its general part. */
struct settings config_settings(struct config *config, const char *partition)
{
    struct settings settings = defaults;
    for (int overriding = 0; overriding <= 1; overriding++) {
        vec_each (assignment, &config->assignments) {
            if (assignment->overrides == overriding &&
                (!assignment->partition ||
                 (partition && text_index_in(assignment->partition, ',', partition) >= 0)))
                assign(&settings, assignment);
        }
    }
    arena_adopt(&config->arena, settings.environment.at);
    return settings;
}

void config_buffers(struct config *config, word_list *buffers)
{
    vec_append(buffers, config_settings(config, NULL).buffer);
    vec_each (assignment, &config->assignments) {
        if (assignment->partition && text_equal(assignment->key, "buffer"))
            vec_append(buffers, assignment->value);
    }
}

bool settings_are_automatic(const struct settings *settings, const char *partition,
                            const char *account)
{
    return (partition && text_index_in(settings->auto_partitions, ',', partition) >= 0) ||
           (account && text_index_in(settings->auto_accounts, ',', account) >= 0);
}

bool settings_want_job(const struct settings *settings, const char *request, const char *partition,
                       const char *account)
{
    return request ? text_equal(request, "on")
                   : settings_are_automatic(settings, partition, account);
}

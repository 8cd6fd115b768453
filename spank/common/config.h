/* The site's settings: h5concat.conf(5), overridden by the arguments in plugstack.conf. */
#pragma once

#include "options/options.h"
#include "util/error.h"
#include "util/mpi_library.h"

enum stage {
    STAGE_AUTO,
    STAGE_STEP,
    STAGE_EPILOG
};
enum after_failure {
    AFTER_FAILURE_MERGE,
    AFTER_FAILURE_RESCUE,
    AFTER_FAILURE_LEAVE
};
enum unclaimed {
    UNCLAIMED_COPY,
    UNCLAIMED_LEAVE,
    UNCLAIMED_DELETE
};
enum epilog_entry {
    EPILOG_SPANK,
    EPILOG_SCRIPT
};

/* What holds for one partition. The strings belong to the config. */
struct settings {
    const char *buffer, *auto_partitions, *auto_accounts, *options;
    int64_t stage, epilog, after_failure, unclaimed, mpi;
    int64_t max_seconds, wait_seconds, max_ranks, max_memory_mib, max_gpus;
    const char *engine, *helper, *mpiexec, *mpiexec_options, *srun;
    const char *srun_options; /* NULL unless it is set */
    word_list environment;
};

struct assignment {
    const char *partition; /* NULL for all */
    const struct config_key *key;
    const char *value;
    bool overrides; /* from plugstack.conf */
};

struct config {
    VEC(struct assignment) assignments;
    struct arena arena;
};

/* Reads the file that a config= argument names, or else the installed one if that exists. */
bool config_load(struct config *config, int count, char *const *arguments, struct error *error);
bool config_parse(struct config *config, const strings *lines, const char *path,
                  struct error *error);
void config_free(struct config *config);
#define AUTO_CONFIG __attribute__((cleanup(config_free)))

/* `partition` may be NULL. The result lasts as long as the config. */
struct settings config_settings(struct config *config, const char *partition);

bool config_sets_buffer(const struct config *config, const char *partition);

/* Every buffer that is named, for any partition. */
void config_buffers(struct config *config, word_list *buffers);

/* Whether the site merges the jobs of this partition or account unasked. Either may be NULL. */
bool config_is_automatic(const struct settings *settings, const char *partition,
                         const char *account);

/* Whether a job is merged, given the value of REQUEST_SWITCH. That may be NULL too. */
bool config_wants_job(const struct settings *settings, const char *request, const char *partition,
                      const char *account);

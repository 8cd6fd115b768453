/* What a user asks for at submission. It is checked there, and again as the user on the node. */
#pragma once

#include "util/error.h"
#include "util/memory.h"

/*
 * A request travels in Slurm's job control environment, which survives --export=NONE. These names
 * arrive with SLURM_SPANK_ before them in a step, and with SPANK_ in the prolog and the epilog.
 */
#define REQUEST_SWITCH "H5CONCAT" /* "on" or "off" */
#define REQUEST_PATTERN "H5CONCAT_PATTERN"
#define REQUEST_OUTPUT "H5CONCAT_OUTPUT"
#define REQUEST_OPTIONS "H5CONCAT_OPTIONS"
#define REQUEST_REQUIRED "H5CONCAT_REQUIRED"
#define REQUEST_LIVE "H5CONCAT_LIVE" /* KEEP */
#define REQUEST_CHECKPOINT "H5CONCAT_CHECKPOINT"
#define REQUEST_CHECKPOINT_KEEP "H5CONCAT_CHECKPOINT_KEEP"
#define REQUEST_UMASK "H5CONCAT_UMASK"
#define REQUEST_SUBMIT_DIR "H5CONCAT_SUBMIT_DIR"

#define DEFAULT_JOB_OUTPUT "h5concat-%j/"

/* Each is NULL if it was not given. */
struct request {
    const char *pattern, *output, *options, *required, *live, *checkpoint, *checkpoint_keep;
    bool is_of_run; /* h5concat run has its own names for these */
};

/* How many sets a live merge leaves in the buffer, or 0 if there is to be none. */
int64_t request_live_keep(const struct request *request);

/* Whether the output has %A, and nothing that tells the tasks of an array apart. */
bool request_names_whole_array(const struct request *request);

/* Whether nobody has said which files are a set or how they merge, so that both are guessed. */
bool request_is_undescribed(const struct request *request);

bool request_check(const struct request *request, struct error *error);
bool request_check_options(const char *text, struct error *error);

/* The presets that options name must exist. Appends the files of rules that do not exist yet. */
bool request_check_rules(const char *text, strings *missing, struct error *error);

/* What $NAME, and in an output %j and the like, stand for. NULL is an error. */
struct substitutions {
    const char *(*variable)(const void *context, const char *name);
    const char *(*field)(const void *context, char letter);
    const void *context;
};

/* The result is a pattern in which all that was put in is plain text. NULL on failure. */
char *request_expand(const char *text, const struct substitutions *with, struct error *error);

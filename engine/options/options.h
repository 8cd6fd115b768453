/*
 * The engine's command line. The plugin checks --h5-concat-options with the same code, inside
 * sbatch's own option parsing, which is why getopt and its global state are not used.
 */
#pragma once

#include <stdio.h>

#include "options/box_spec.h"
#include "options/codec_spec.h"
#include "options/filter_spec.h"
#include "options/key_spec.h"
#include "options/output_names.h"
#include "util/error.h"

enum {
    EXIT_USAGE = 2
};
enum device {
    DEVICE_AUTO,
    DEVICE_CPU,
    DEVICE_GPU
};

enum key_scope {
    SCOPE_FILE,
    SCOPE_GLOBAL
};

/* A number that was not given. */
#define UNSET INT64_MIN

/* How the output stores its arrays. */
struct storage_options {
    bool contiguous;
    const char *codec_text;
    int64_t deflate_level;
    struct codec_spec codec; /* of whichever of those two was given last */
    int64_t compress_from_mib, chunk_rows;
    int64_t stripe_count, stripe_mib;
};

/* -k and its companions. */
struct key_options {
    const char *text, *window;
    word_list sources, skips;
    struct key_spec spec; /* of the text, the window and the sources */
    int64_t missing, scope, device;
    bool counts;
    bool renews; /* a .seq that an input has is made again */
};

/* What is kept, in which order, and in how many parts. */
struct row_options {
    word_list includes, excludes, ranges, wheres, tables;
    struct filter_spec filter; /* of those five */
    struct box_spec boxes;
    int64_t shuffle;
    const char *splits;
    struct division division; /* of those and --parts */
    int64_t parts;            /* in all splits together; 0 with neither option */
    bool key_sort;
    const char *scratch;
};

enum command_id {
    COMMAND_MERGE,
    COMMAND_VERIFY,
    COMMAND_KEYS,
    COMMAND_INFO,
    COMMAND_WHICH,
    COMMAND_SPLIT,
    COMMAND_DOCTOR,
    COMMAND_RESTORE,
    /* These are the job helper's; see spank/run/commands.h. */
    COMMAND_RUN,
    COMMAND_STATUS,
    COMMAND_FINISH
};

/* Of h5concat run. */
struct run_options {
    const char *buffer_dir;
    int64_t reserve_seconds, live; /* the second is KEEP, or 0 */
    const char *checkpoint;
    int64_t checkpoint_keep;
    word_list command;  /* also of h5concat restore */
    strings for_engine; /* the other options, but for -o */
};

/* Strings point into the words that were parsed. */
struct options {
    enum command_id command;
    word_list inputs, lists;
    const char *output, *sort_by, *along;
    int64_t expect;
    bool allow_gaps, allow_ragged, allow_repeats, allow_unclosed, skip_damaged, strict;
    bool append, verify, no_verify, remove_inputs, force, dry_run, stats, quiet, help, version;
    bool unpack;
    bool reversible, no_reversible; /* of the two, only the later is set */
    word_list rules, rule_files;
    bool skips_presets; /* none is chosen by itself */
    int64_t buffer_mib, threads;

    struct storage_options storage;
    struct key_options keys;
    struct row_options rows;
    struct run_options run;

    char *const *words;
    size_t word_count;
    word_list given;      /* the long names of the options that were, of those in the help */
    strings overridden;   /* each option whose text a later one replaced */
    uint64_t fingerprint; /* the same for the same words */

    bool are_for_checkpoints; /* made by checkpoint_save.c, and not parsed */

    /* From the job's helper. */
    bool has_job_options;
    const char *job_folder, *job_array;
    const char *job_origin; /* the buffer from which the folder's files were saved */
    int64_t job_id, job_start, job_tasks, job_restarts;
    int64_t job_live; /* how many sets stay in the buffer; 0 unless the job is still at work */
    const char *job_checkpoint;       /* as checkpoint_spec.h says, with all variables filled in */
    const char *job_checkpoint_files; /* a pattern for their folder, if that is not the job's */
    int64_t job_checkpoint_keep;      /* 0 for all */
    bool job_restores_all;            /* for the tasks to come, which are all on this node */
    bool job_failed, job_step_failed;
    bool job_has_outputs;      /* so it is no fault if nothing is left to merge */
    bool job_keeps_inputs;     /* since a later merge may have more of them */
    bool job_has_task_folders; /* the folder holds one for each task of an array */
    bool job_shares_names;     /* the other tasks of its array have the same pattern */
};

bool options_parse(struct options *options, size_t count, char *const *words, struct error *error);
void options_free(struct options *options);
void options_print_help(FILE *stream);

const char *options_command_name(enum command_id command);

/* Whether a merge reads its output back. In a job it must, since the buffer is wiped afterwards. */
bool options_verify(const struct options *options);

/* "ARRAY_TASK" within a task of a job array, for the caller to free; or NULL. */
char *options_array_task(const struct options *options);

/* Whether the output exists, and is replaced by a file that holds all that it did and more. */
static inline bool options_update_in_place(const struct options *options)
{
    return options->append || options->command == COMMAND_KEYS;
}

static inline uint32_t options_part_count(const struct row_options *rows)
{
    return rows->parts ? (uint32_t)rows->parts : 1;
}

static inline bool options_move_all_rows(const struct row_options *rows)
{
    return rows->shuffle != UNSET || rows->parts > 1;
}

static inline bool options_filter_rows(const struct row_options *rows)
{
    return rows->ranges.count || rows->wheres.count || rows->boxes.keeps_only_inside;
}

/* Whether a row may end up elsewhere than in a plain merge, or nowhere. */
static inline bool options_move_rows(const struct row_options *rows)
{
    return options_filter_rows(rows) || rows->key_sort || options_move_all_rows(rows);
}

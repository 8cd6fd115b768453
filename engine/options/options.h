/*
 * The engine's command line. The plugin checks --h5-concat-options with the same code, inside
 * sbatch's own option parsing, which is why getopt and its global state are not used.
 */
#pragma once

#include <stdio.h>

#include "options/filter_spec.h"
#include "options/key_spec.h"
#include "util/error.h"

enum {
    EXIT_USAGE = 2
};
enum device {
    DEVICE_AUTO,
    DEVICE_CPU,
    DEVICE_GPU
};

/* For the plugin, a line for each output: bytes in and out, inputs skipped, and the name in hex. */
#define JOB_RECEIPT "h5concat-receipt "

enum key_scope {
    SCOPE_FILE,
    SCOPE_GLOBAL
};

/* A number that was not given. */
#define UNSET INT64_MIN

typedef VEC(const char *) word_list;

/* Strings point into the words that were parsed. */
struct options {
    enum {
        COMMAND_MERGE,
        COMMAND_VERIFY,
        COMMAND_KEYS,
        COMMAND_INFO,
        COMMAND_DOCTOR
    } command;
    word_list inputs;
    const char *list, *output;
    int64_t expect;
    bool allow_gaps, allow_ragged, allow_unclosed, skip_damaged;
    bool append, verify, no_verify, remove_inputs, force, dry_run, quiet, help, version;

    bool contiguous;
    int64_t deflate_level, compress_from_mib, chunk_rows;

    word_list rules, rule_files;

    const char *key_text, *key_window, *sort_by;
    word_list key_sources, key_skips;
    struct key_spec key;
    int64_t key_missing, key_scope;
    bool key_counts, key_sort;

    word_list includes, excludes, row_ranges, wheres;
    struct filter_spec filter_spec; /* of those four */
    int64_t shuffle, parts;         /* parts is 0 if not given */
    bool stats;

    const char *scratch;
    int64_t buffer_mib, threads, device;
    int64_t stripe_count, stripe_mib;

    uint64_t fingerprint; /* the same for the same words */

    /* From the plugin. */
    const char *job_folder;
    int64_t job_start, job_tasks;
    bool job_failed;
};

bool options_parse(struct options *options, size_t count, char *const *words, struct error *error);
void options_free(struct options *options);
void options_print_help(FILE *stream);

static inline uint32_t options_part_count(const struct options *options)
{
    return options->parts ? (uint32_t)options->parts : 1;
}

static inline bool options_move_all_rows(const struct options *options)
{
    return options->shuffle != UNSET || options->parts > 1;
}

/* Whether a row may end up elsewhere than in a plain merge, or nowhere. */
static inline bool options_move_rows(const struct options *options)
{
    return options->row_ranges.count || options->wheres.count || options->key_sort ||
           options_move_all_rows(options);
}

/*
 * Stage 1: catalogs the inputs, each on one rank, and finds the rules that apply to them: those
 * given, and those of a preset that recognises the catalog.
 */
#pragma once

#include "comm/resources.h"
#include "read/catalog.h"
#include "read/dataset_reader.h"

/* Starts as zeros. */
struct scan_result {
    const struct input_set *set;
    struct rule_set rules;
    struct catalog catalog;         /* the same on all ranks, but for its private infos */
    input_entry_list input_entries; /* of the inputs that this rank scanned, input by input */
    uint64_t *fingerprints;         /* by input, on all ranks; see repeats.h */
    struct conversions conversions; /* on all ranks; see revision.h */

    /*
     * Under --reversible: this rank's inputs before anything revised them. An input that would read
     * otherwise verbatim has no entries.
     */
    struct catalog original_catalog;
    input_entry_list original_entries;
};
void scan_result_free(struct scan_result *scan);

/* Lets a feature add datasets to an input. The entries from `first` on are all that input's. */
struct catalog_hook {
    bool (*add)(const void *context, const struct input *input, struct catalog *catalog,
                input_entry_list *input_entries, size_t first, struct error *error);
    const void *context;
};

/*
 * Collective. With --skip-damaged it goes on after a damaged input, so that one pass finds them
 * all, and appends each one's number and message to `damage`. It fails all the same.
 */
bool scan_inputs(struct scan_result *scan, const struct input_set *set,
                 const struct options *options, struct catalog_hook hook, struct buffer *damage,
                 struct error *error);

/* Where an input's object goes in the output. To be freed. */
char *scan_output_path(const struct scan_result *scan, uint32_t input, const char *path);

/* A reader of the inputs, which knows where per-rank has moved their objects. */
struct reader *scan_new_reader(const struct scan_result *scan, unsigned threads);

/* Judges, from their names and places alone, whether files are one whole set. */
#pragma once

#include "options/options.h"
#include "scan/file_search.h"
#include "util/notices.h"

/* The files of one set, in the order in which they merge. */
struct set_files {
    struct found_file *at;
    size_t count;
};

/* Refuses what is no input, what would come twice, and a set that lacks a rank. */
bool set_check(const struct options *options, struct set_files files, struct error *error);

/* Whether some of the `tasks` of an array have no file in it, or fewer than the others. */
bool set_lacks_tasks(struct set_files files, size_t tasks);

/*
 * `fullest` is the most files that any set of the same pattern has. The set of a job that has
 * succeeded is partial if it has too few files, and there is a sign that more were meant.
 */
bool set_is_partial(const struct options *options, struct set_files files, size_t fullest);
void set_doubt(const struct options *options, struct set_files files, size_t fullest,
               struct notices *notices);

/* Whether files that no pattern named may be merged. If not, it logs why. */
bool set_is_guessed_well(const struct options *options, struct set_files files,
                         const found_file_list *all);

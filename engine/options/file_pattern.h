/*
 * File name patterns: a shell glob in which {rank} matches digits, and any other {name} matches
 * text that separates sets of files.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "util/error.h"

enum {
    PATTERN_MAX_WILDCARDS = 16
};
#define NO_RANK UINT64_MAX

/* What the placeholders matched. It points into the pattern and the path. */
struct match {
    uint64_t rank;
    size_t count;
    struct capture {
        const char *name, *text;
        size_t name_length, text_length;
    } captures[PATTERN_MAX_WILDCARDS];
};

bool pattern_has_wildcards(const char *text);

/* Checks the syntax, and that `output`, unless NULL or a folder/, has a name for each set. */
bool pattern_check(const char *pattern, const char *output, struct error *error);

bool pattern_match(const char *pattern, const char *path, struct match *match);

/* A hash of what the placeholders of sets matched, or 0 if there are none. */
uint64_t match_set_hash(const struct match *match);

/* What they matched, with slashes between. To be freed. */
char *match_set_fields(const struct match *match);

/* A glob(3) pattern that matches at least what `pattern` does. */
char *pattern_to_glob(const char *pattern);

/* A pattern that matches `text` alone. */
char *pattern_escape(const char *text);

/*
 * The output for the set of a matched file: `output` with its placeholders filled in or, where
 * that is a folder/, the pattern's own name without its rank in that folder.
 */
char *pattern_output(const char *pattern, const struct match *match, const char *output);

/* The same, but keeping the pattern's folders too. */
char *pattern_output_in_tree(const char *pattern, const struct match *match, const char *output);

/* A pattern for the names that pattern_output gives within a folder/. */
char *pattern_of_outputs(const char *pattern);

/* A pattern with {rank} for the last number before the extension of `path`, or NULL. */
char *pattern_guess(const char *path);

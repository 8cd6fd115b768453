/* PATH[@NAME][[COLUMN]]: the objects, attributes or columns that a rule speaks of. */
#pragma once

#include "util/error.h"
#include "util/memory.h"

/* `path` and `attribute` are globs. An absent part is NULL, but an absent path is empty. */
struct selector {
    const char *path, *attribute, *column;
};

bool selector_parse(const char *text, struct selector *selector, struct arena *arena,
                    struct error *error);

/* Whether it names this object or attribute itself. A relative path starts at the root. */
bool selector_matches(const struct selector *selector, const char *path, const char *attribute);

/* `*` and `?` stay within one component, `**` crosses them, and `\` makes a character plain. */
bool glob_matches(const char *glob, const char *text);

/* The first of `characters` in `text` that no backslash protects, or the end. */
const char *find_unescaped(const char *text, const char *characters);

/* Without the backslashes that made characters plain. To be freed. */
char *unescape(const char *text);

/* The same, from the root and without a slash at the end. */
char *plain_path(const char *text);

/* Appends the plain paths between commas, which `arena` owns. False if one is empty. */
bool plain_paths(const char *text, word_list *paths, struct arena *arena);

/* Ends `text` at `separator`, which points into it, and returns the trimmed rest; NULL at the end.
 */
char *cut_at(char *text, const char *separator);

/* The rule that gives `action` to this object or attribute, as one shell word. To be freed. */
char *selector_suggest(const char *path, const char *attribute, const char *action);

/* The rule GLOB=NAME:PATH, likewise. */
char *selector_suggest_with(const char *glob, const char *name, const char *path);

/* A selector that names only this object or attribute. To be freed. */
char *selector_of(const char *path, const char *attribute);

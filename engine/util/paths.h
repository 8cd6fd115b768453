/* Paths as text. A returned `char *` is the caller's to free. */
#pragma once

#include <stdbool.h>

const char *path_name(const char *path);               /* the last component */
char *path_folder(const char *path);                   /* the rest, or "." */
char *path_join(const char *folder, const char *path); /* an absolute `path` stays as it is */
const char *path_extension(const char *path);          /* from the last dot, or the empty end */

/* NAME.MARK.EXTENSION for NAME.EXTENSION. */
char *path_marked(const char *path, const char *mark);

/* Whether `path` is `folder` or lies below it. `folder` may be NULL. */
bool path_is_inside(const char *path, const char *folder);

/* The hidden name ".NAME.h5concat-SUFFIX" beside `path`, and one with a random suffix. */
char *path_hidden(const char *path, const char *suffix);
char *path_temporary(const char *path);

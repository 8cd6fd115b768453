/* Writes the manifest as JSON, and reads it back. */
#pragma once

#include "verify/manifest.h"

/* OUTPUT.json, for the caller to free. */
char *manifest_path(const char *output);

/* The same for a file that may be a link, which has a manifest of its own or shares its target's.
 */
char *manifest_beside(const char *input);

/* Its hidden name while it is written. */
char *manifest_temp_path(const char *output);

/* OUTPUT.undo, and its hidden name between its verification and the commit. */
char *manifest_undo_path(const char *output);
char *manifest_undo_temp_path(const char *output);

void manifest_encode(const struct manifest *manifest, struct buffer *json);
void manifest_mark_partial(const char *path);

/* `path` is for messages. */
bool manifest_decode(struct bytes json, const char *path, struct manifest *manifest,
                     struct error *error);

/* On this rank alone. False if the file at `path` cannot be read, or is no manifest. */
bool manifest_read(const char *path, struct manifest *manifest);

bool manifest_exists(const char *output); /* collective */

/* Collective: the root rank reads the manifest of `output`, and all get it. */
bool manifest_load(const char *output, struct manifest *manifest, struct error *error);

/* Collective: all get the root rank's, which has no statistics yet. */
void manifest_bcast(struct manifest *manifest);

/*
 * The last stage: gives the output its name, and removes the inputs. No other folder replaces or
 * deletes a user's file. Whatever fails, either the complete output stands or every input still
 * does; journal.h explains how. The functions are collective, and are called
 * before those of removal.h, between output_lock_take and output_lock_release.
 */
#pragma once

#include "publish/output_lock.h"
#include "verify/manifest.h"

/* For each part, once its temp file is complete: fills in the manifest, and writes it out. */
bool publish_prepare(const struct output_lock *lock, uint32_t part, struct manifest *manifest,
                     struct error *error);

/* For an output that a job has published too soon. False if it keeps its name. */
bool publish_rename_as_partial(const struct output_lock *lock, const char *name);

/* Gives all temp files their names, or none. `manifest` is that of the last part. */
bool publish_output(struct output_lock *lock, const struct manifest *manifest, struct error *error);

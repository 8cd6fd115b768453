/* Removes the inputs that the manifest of a published output marks. All of these are collective. */
#pragma once

#include "publish/output_lock.h"
#include "verify/manifest.h"

/* An input that has changed is kept, and that is a failure. */
bool removal_finish(struct output_lock *lock, const struct manifest *manifest, struct error *error);

/*
 * The same beside a running program, which may open a file at any moment, and would then write to
 * one that has no name. So the files first get hidden names, and go only if none is open or changed
 * then. If one is open, all stay, which is no failure.
 */
bool removal_finish_live(struct output_lock *lock, const struct manifest *manifest,
                         struct error *error);

/* Gives their names back to the files of a job that a killed live merge had hidden. */
void removal_restore_hidden(const char *job_folder);

/* Leaves the inputs to a later merge of the job, which knows them by the manifest. */
void removal_postpone(struct output_lock *lock);

/* Whether a process of the user's has one of the inputs open, even to read it. */
bool removal_is_set_open(const struct input_set *set);

/*
 * --force lets a merge replace its output. It is not meant for an output that holds the only copy
 * of rows that the user still expects in it, so those cases are refused, by the output's manifest.
 */
#pragma once

#include "publish/locked_file.h"

/* `is_unfinished`: the merge that wrote the file stopped before it had removed all its inputs. */
bool replace_check(const struct locked_file *file, const struct input_set *set,
                   const struct options *options, bool is_unfinished, struct error *error);

/* Whether the merge that wrote the file was to remove inputs, for all that its manifest tells. */
bool replace_may_have_removed(const struct locked_file *file);

/* Runs the stages. Everything here is collective, and reports its own failures. */
#pragma once

#include "options/options.h"

bool run_merges(const struct options *options);

/* The commands that work on each of some merged files: verify, keys and info. */
bool run_on_files(const struct options *options);

/* Runs the stages. Everything here is collective, and reports its own failures. */
#ifndef H5CONCAT_RUN_H
#define H5CONCAT_RUN_H

#include "base/options.h"

bool run_merges(const struct options *options);
bool run_verifications(const struct options *options);

#endif

/* Finds the inputs, wherever they are, and puts them into sets and in order. */
#pragma once

#include "comm/input_set.h"
#include "options/options.h"

/* Collective. A set that is incomplete comes back with a refusal; the others can go ahead. */
bool find_sets(const struct options *options, set_list *sets, struct error *error);

/* A pattern for the folder that has a job's checkpoint files, for the caller to free. */
char *find_checkpoint_folder(const struct options *options);

/* The output as far as the options alone tell, for the caller to free. */
char *find_output(const struct options *options);

/* h5concat doctor --output: tries a file system for what a merge from several nodes relies on. */
#pragma once

#include <stdbool.h>

/* Collective. Prints a line for each trial, and returns whether all passed. It leaves no file. */
bool storage_probe(const char *folder);

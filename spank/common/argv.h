/* Building a command's words, and its environment. */
#pragma once

#include "util/error.h"
#include "util/memory.h"

void words_add(strings *words, const char *format, ...) PRINTF_LIKE(2);

/* Splits a text whose quotes are known to be sound. */
void words_add_all(strings *words, const char *text);

/* Adds NAME=value, unless the value is NULL. */
void environment_add(strings *environment, const char *name, const char *value);

/* Adds a NAME=value in place of any other of that name. */
void environment_override(strings *environment, const char *variable);

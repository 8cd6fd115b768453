/* Building a command's words, and its environment. */
#pragma once

#include "util/error.h"
#include "util/memory.h"

void argv_add(strings *words, const char *format, ...) PRINTF_LIKE(2);

/* Splits a text whose quotes are known to be sound. */
void argv_add_split(strings *words, const char *text);

/* Adds NAME=value, unless the value is NULL. */
void argv_addenv(strings *environment, const char *name, const char *value);

/* Adds a NAME=value in place of any other of that name. */
void argv_putenv(strings *environment, const char *variable);

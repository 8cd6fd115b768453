/* The lists of strings that execve takes: a command's words, and its environment. */
#pragma once

#include "util/buffer.h"
#include "util/error.h"
#include "util/memory.h"

void argv_add(strings *words, const char *format, ...) PRINTF_LIKE(2);

/* Adds each word of a text whose quotes are known to be closed. */
void argv_add_split(strings *words, const char *text);

/* The list as execve takes it, with a NULL at its end. It holds until the list changes. */
char **argv_terminated(strings *list);

/* Adds NAME=value, unless the value is NULL. */
void argv_addenv(strings *environment, const char *name, const char *value);

/* Adds a NAME=value in place of any other of that name. */
void argv_putenv(strings *environment, const char *variable);

/* The first value of that name, or NULL. The `environment` ends with a NULL, or is NULL. */
const char *argv_getenv(char *const *environment, const char *name);

/* A packed list is its strings in a row, each ended by a NUL, as in /proc/PID/environ. */
void argv_pack(char *const *list, struct buffer *packed);
void argv_unpack(struct bytes packed, strings *list);
const char *argv_packed_getenv(struct bytes packed, const char *name);

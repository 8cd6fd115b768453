/* Files of rules, and the presets, which are such files in one folder. */
#pragma once

#include "options/rule_syntax.h"

bool rules_file_read(struct rule_set *set, const char *path, enum precedence precedence,
                     struct error *error);

/* The same for lines that are in memory already. `path` is for messages. */
bool rules_file_parse(struct rule_set *set, const strings *lines, const char *path,
                      enum precedence precedence, struct error *error);

/* The presets' names, in order, from $H5CONCAT_PRESETS or else from where they were installed. */
void presets_list(strings *names);
bool preset_read(struct rule_set *set, const char *name, struct error *error);

/* What --rules names: a preset, a file, or none. */
bool rules_read_named(struct rule_set *set, const char *name, struct error *error);

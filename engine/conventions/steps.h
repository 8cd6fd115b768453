/* The steps of conventions_apply, in order, and what they share. All steps are collective. */
#pragma once

#include "scan/revision.h"

struct harmoniser {
    struct scan_result *scan;
    struct input_set *set;
    const struct options *options;
    struct notices *notices;
    bool is_reordered;
};

void named_datasets_find(struct scan_result *scan);
bool unpack_all(struct harmoniser *harmoniser, struct error *error);
bool epochs_align(struct harmoniser *harmoniser, struct error *error);
bool categories_unite(struct harmoniser *harmoniser, struct error *error);
bool along_choose(struct harmoniser *harmoniser, struct error *error);

/* Adds a rule that ranks as a preset's. */
void add_implied_rule(struct scan_result *scan, const char *source, const char *format, ...)
    PRINTF_LIKE(3);

/* The rule that the user has given an entry, or NULL. */
const struct rule *user_rule(const struct scan_result *scan, const struct entry *entry);

/* Whether it is a dataset in all its inputs, that can be read and has stayed where it is. */
bool is_sound_dataset(const struct catalog *catalog, const struct entry *entry);

/* False unless it holds plain numbers. */
bool number_field(const struct object_info *info, struct numeric_field *field);

static inline const char *input_label(const struct scan_result *scan, uint32_t input)
{
    return scan->set->inputs.at[input].label;
}

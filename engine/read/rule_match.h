/* Which rule governs an entry, and which preset recognises a catalog. */
#pragma once

#include "options/rule_syntax.h"
#include "read/catalog.h"

/* Where an entry is in its inputs. That differs from its path if per-rank moved it. */
const char *entry_source(const struct catalog *catalog, const struct entry *entry);

/*
 * The rule for a whole object or attribute, or NULL. The highest precedence decides; within it the
 * rule that names the nearest thing, the entry itself or a group above it; among those the last.
 */
const struct rule *rule_match_entry(const struct rule_set *set, const struct catalog *catalog,
                                    const struct entry *entry);

/* Whether a rule names the entry itself, or a column of it, and its condition holds. */
bool rule_match_names(const struct rule *rule, const struct catalog *catalog,
                      const struct entry *entry);

/* Whether per-rank moves it. This needs no catalog, so a scan can ask. */
bool rule_match_moves(const struct rule_set *set, const char *path, const char *attribute);

/* How many match= lines a preset has, its parents' included, if all hold; otherwise 0. */
size_t rule_match_preset_score(const struct rule_set *preset, const struct catalog *catalog);

/* Which rule governs an entry, and which preset recognises a catalog. */
#pragma once

#include "options/rule_syntax.h"
#include "read/catalog.h"

/* Where an entry is in its inputs. That differs from its path if per-rank moved it. */
const char *entry_source(const struct entry *entry);

/*
 * The rule for a whole object or attribute, or NULL. The highest precedence decides; within it the
 * rule that names the nearest thing, the entry itself or a group above it; among those the last.
 */
const struct rule *rule_match_entry(const struct rule_set *set, const struct catalog *catalog,
                                    const struct entry *entry);

/* Whether a rule names the entry itself, or a column of it, and its condition holds. */
bool rule_match_names(const struct rule *rule, const struct catalog *catalog,
                      const struct entry *entry);

bool rule_match_holds_at_root(const struct test *test, const struct catalog *catalog);

/* Whether a line require= names it. */
bool rule_match_is_required(const struct rule_set *set, const struct catalog *catalog,
                            const struct entry *entry);

enum move {
    MOVE_NONE,
    MOVE_PER_RANK,
    MOVE_APART
};

/*
 * Whether a rule moves it into a group of its input's own, which then follows the first `kept`
 * characters of its path. This needs no catalog, so a scan can ask.
 */
enum move rule_match_move(const struct rule_set *set, const char *path, const char *attribute,
                          size_t *kept);

/* How many match= lines a preset has, its parents' included, if all hold; otherwise 0. */
size_t rule_match_preset_score(const struct rule_set *preset, const struct catalog *catalog);

/* All for which rule_match_names holds, in order, for the caller to free. */
typedef VEC(const struct rule *) rule_list;
rule_list rule_match_all(const struct rule_set *set, const struct catalog *catalog,
                         const struct entry *entry);

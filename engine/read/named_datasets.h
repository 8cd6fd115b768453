/*
 * The conditions named-by= and rows-of=, for formats whose attributes name their datasets. Any
 * attribute may name any dataset, so each condition is worked out once, for the whole catalog.
 */
#pragma once

#include "options/rule_syntax.h"
#include "read/catalog.h"

/* Fills in the paths of each such condition. Until then it holds nowhere. */
void named_datasets_find(struct rule_set *set, const struct catalog *catalog);

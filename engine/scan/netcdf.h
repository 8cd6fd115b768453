/* What a merge must know of netCDF's conventions beyond the rules of its preset. */
#pragma once

#include "options/rule_syntax.h"
#include "read/catalog.h"

/* Whether it is the dimension scale that stands for a dimension without a variable. */
bool netcdf_is_bare_dimension(const struct catalog *catalog, const char *path);

/* Whether its name, or its attributes by the CF conventions, say that it holds times. */
bool netcdf_is_time(const struct catalog *catalog, const struct entry *entry);

/* Adds the variables that an attribute such as "coordinates" names: one object's, or any. */
void netcdf_list_named_by(const struct catalog *catalog, const char *path, const char *attribute,
                          struct id_table *paths);
void netcdf_list_named(const struct catalog *catalog, const char *attribute,
                       struct id_table *paths);
bool netcdf_is_listed(const struct id_table *paths, const struct entry *entry);

/* Whether each variable has one value of this scalar coordinate, as wind at 10 m and warmth at 2 m.
 */
bool netcdf_differs_by_variable(const struct catalog *catalog, const struct entry *coordinate);

/*
 * netCDF cannot open a file in which a variable has an axis without a dimension, as `stack` would
 * leave it. So if a rule stacks, a netCDF input is given one more dimension, empty and unlimited,
 * which the plan drops again if nothing needs it. The entries from `first` on are that input's.
 */
void netcdf_add_stack_dimension(const struct rule_set *rules, struct catalog *catalog,
                                input_entry_list *input_entries, size_t first);

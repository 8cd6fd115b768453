/* Finds the tables whose rows move. */
#pragma once

#include "rows/row_map.h"

/* The plan must have its merged shapes. Free the mapping in any case. */
bool tables_find(struct row_map *row_map, struct plan *plan, struct error *error);

/* Finds the tables whose rows move. */
#pragma once

#include "rows/row_map.h"

/* Adds the tables to a new row map. The layout must have its merged shapes. */
bool tables_find(struct row_map *row_map, struct error *error);

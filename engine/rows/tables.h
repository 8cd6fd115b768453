/* Finds the tables whose rows move. */
#ifndef H5CONCAT_MODEL_TABLES_H
#define H5CONCAT_MODEL_TABLES_H

#include "rows/row_map.h"

/* The plan must have its merged shapes. Free the mapping in any case. */
bool tables_find(struct mapping *mapping, struct plan *plan, struct error *error);

#endif

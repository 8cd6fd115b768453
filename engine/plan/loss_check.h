/* What the user leaves out is gone for good once the inputs are removed, or the buffer is wiped. */
#ifndef H5CONCAT_MODEL_OMISSIONS_H
#define H5CONCAT_MODEL_OMISSIONS_H

#include "rows/row_map.h"

/* Both refuse --remove-inputs without --force, and in a job give notices. */
bool omissions_check_datasets(struct plan *plan, struct error *error);
bool omissions_check_rows(const struct mapping *mapping, struct error *error);

#endif

/* What the user leaves out is gone for good once the inputs are removed, or the buffer is wiped. */
#pragma once

#include "rows/row_map.h"

/* Both refuse --remove-inputs without --force, and in a job give notices. */
bool loss_check_datasets(struct plan *plan, struct error *error);
bool row_checks_losses(const struct row_map *row_map, struct error *error);

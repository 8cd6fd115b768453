/*
 * Makes one catalog for all ranks from those of each.
 *
 * An attribute or a scalar may have another value in each input, and all ranks would then hold
 * inputs times attributes of them. But the plan mostly asks only whether they differ. So of the
 * variants that are alike but for their values, the first few are shared. The others stay with the
 * ranks that scanned them, as private infos, until the root rank merges them.
 */
#pragma once

#include "scan/scan.h"

/* Collective. The scan's input entries are numbered by `own` before, and by its catalog after. */
void shared_catalog_make(struct scan_result *scan, const struct catalog *own);

/*
 * Whether some entry lacks values that the rules need. After a preset is chosen, one may. New code
 * that goes through the values of all variants must enter its need in lacks_needed_values.
 */
bool shared_catalog_lacks_values(const struct scan_result *scan);

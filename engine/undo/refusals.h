/* What a merge cannot undo. */
#pragma once

#include "layout/layout.h"

/* From the catalog and the layout alone, so before anything is written. */
bool refusals_check(const struct layout *layout, struct error *error);

/* These return false. */
bool refuse_problem(const char *input, const char *label, const struct object_info *info,
                    struct error *error);
bool refuse_undecodable(const char *input, const char *label, const struct object_info *info,
                        struct error *error);

/* A format that records how many files it wrote lets us see that the last ones are missing. */
#pragma once

#include "plan/plan.h"

bool file_count_check(const struct plan *plan, struct error *error);

/*
 * Which of a job's sets its program is done with. Closing a file proves nothing, since some codes
 * open it again for each record. So a set is finished only if it has all its files, nothing writes
 * to one, and each of its ranks has begun a later set.
 *
 * Sets whose fields differ only in their numbers are a series, and go by those numbers.
 */
#pragma once

#include "scan/set_checks.h"

struct set_progress {
    bool is_finished;
    bool lacks_count; /* all else holds, but nothing says how many files it should have */
    size_t later_sets;
};

/* One for each of the sets. To be freed. */
struct set_progress *finished_sets_find(const struct options *options, const struct set_files *sets,
                                        size_t count);

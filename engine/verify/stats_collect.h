/*
 * The statistics of a file's datasets, taken from values that the ranks read in the order of its
 * manifest. A dataset has sketches only from its first values until it is settled.
 */
#ifndef H5CONCAT_IO_CENSUS_H
#define H5CONCAT_IO_CENSUS_H

#include "verify/manifest.h"

struct census;

/* Collective. The file's catalog, which only the metadata rank needs, must fit the manifest. */
struct census *census_new(const struct manifest *manifest, const struct catalog *catalog);
void census_free(struct census *census);

bool census_covers(const struct census *census, size_t dataset);

/* Takes whole elements. Threads may call it at the same time. */
void census_add(struct census *census, size_t dataset, const void *elements, uint64_t count);

/* All ranks say so of a dataset that several read. True if it is time for census_fold. */
bool census_share(struct census *census, size_t dataset);

/* This rank has added all that it will to the datasets before `end`. */
void census_settle(struct census *census, size_t end);

/* Collective. Settles the datasets that were shared, to which all must have been added. */
void census_fold(struct census *census);

/* Collective, once all is settled. */
void census_finish(struct census *census);

/* Appends a dataset's statistics, whose texts last as long as the census. */
void census_result(const struct census *census, size_t dataset, statistics_list *result);

#endif

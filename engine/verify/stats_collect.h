/*
 * The statistics of a file's datasets, taken from values that the ranks read in the order of its
 * manifest. A dataset has sketches only from its first values until it is settled.
 */
#pragma once

#include "verify/manifest.h"

struct stats_collector;

/* Collective. The file's catalog, which only the metadata rank needs, must fit the manifest. */
struct stats_collector *stats_collector_new(const struct manifest *manifest,
                                            const struct catalog *catalog);
void stats_collector_free(struct stats_collector *collector);

bool stats_collector_covers(const struct stats_collector *collector, size_t dataset);

/* Takes whole elements. Threads may call it at the same time. */
void stats_collector_add(struct stats_collector *collector, size_t dataset, const void *elements,
                         uint64_t count);

/* All ranks say so of a dataset that several read. True if it is time for stats_collector_reduce.
 */
bool stats_collector_share(struct stats_collector *collector, size_t dataset);

/* This rank has added all that it will to the datasets before `end`. */
void stats_collector_finalize_before(struct stats_collector *collector, size_t end);

/* Collective. Settles the datasets that were shared, to which all must have been added. */
void stats_collector_reduce(struct stats_collector *collector);

/* Collective, once all is settled. */
void stats_collector_finish(struct stats_collector *collector);

/* Appends a dataset's statistics, whose texts last as long as the census. */
void stats_collector_result(const struct stats_collector *collector, size_t dataset,
                            statistics_list *result);

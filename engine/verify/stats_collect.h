/*
 * Collects the statistics of all datasets of a file, from values that the ranks read in the order
 * of its manifest. Counting distinct values takes memory, so each dataset is finalized as soon as
 * it has been read: by its one reader or, if it is shared between ranks, by a reduction.
 */
#pragma once

#include "verify/manifest.h"

struct stats_collector;

/* Collective. The file's catalog, which only the root rank needs, must fit the manifest. */
struct stats_collector *stats_collector_new(const struct manifest *manifest,
                                            const struct catalog *catalog);
void stats_collector_free(struct stats_collector *collector);

/* Whether the dataset has any numeric field. */
bool stats_collector_covers(const struct stats_collector *collector, size_t dataset);

/* Takes whole elements. Threads may call it at the same time. */
void stats_collector_add(struct stats_collector *collector, size_t dataset, const void *elements,
                         uint64_t count);

/* All ranks call it for a dataset that several read. True if it is time for a reduction. */
bool stats_collector_share(struct stats_collector *collector, size_t dataset);

/* This rank has added all that it will to the datasets before `end`. */
void stats_collector_finalize_before(struct stats_collector *collector, size_t end);

/* Collective. Finalizes the shared datasets, whose values must all have been added. */
void stats_collector_reduce(struct stats_collector *collector);

/* Collective, once all datasets are finalized. It gives every rank the results. */
void stats_collector_finish(struct stats_collector *collector);

/* Appends a dataset's statistics, whose texts last as long as the collector. */
void stats_collector_result(const struct stats_collector *collector, size_t dataset,
                            statistics_list *result);

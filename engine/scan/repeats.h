/*
 * Catches rows that would come twice though the inputs are different files: one is a copy of
 * another, or is an earlier merge that holds another. A merged file is known by its manifest, and a
 * copy by its fingerprint.
 */
#pragma once

#include "options/options.h"
#include "scan/scan.h"
#include "util/notices.h"

/* Collective. */
bool repeats_check(const struct scan_result *scan, const struct options *options,
                   struct notices *notices, struct error *error);

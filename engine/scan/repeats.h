/*
 * Catches rows that would come twice though the inputs are different files: one is a copy of
 * another, or is an earlier merge that holds another. A merged file is known by its manifest, and a
 * copy by its fingerprint.
 *
 * A fingerprint is a hash of a file's size and of bytes sampled from it, since hashing all would
 * read every input twice. So equal ones are strong evidence, but no proof.
 */
#pragma once

#include "options/options.h"
#include "read/input_file.h"
#include "scan/scan.h"
#include "util/notices.h"

bool fingerprint_take(const struct input_file *file, uint64_t *fingerprint, struct error *error);

/* Collective. */
bool repeats_check(const struct scan_result *scan, const struct options *options,
                   struct notices *notices, struct error *error);

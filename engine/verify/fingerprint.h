/*
 * A fingerprint is a hash of a file's size and of bytes sampled from it, since hashing all would
 * read every file twice. So equal ones are strong evidence of a copy, but no proof. Later releases
 * compare theirs with the stored ones, by the definition in docs/manifest.md.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* An input with arrays, all of them empty, has no rows that could come twice. */
#define FINGERPRINT_EMPTY UINT64_C(1)

/* These two leave the cause of a failure in errno. */
bool fingerprint_take(int fd, uint64_t size, uint64_t *fingerprint);
bool fingerprint_of_path(const char *path, uint64_t size, uint64_t *fingerprint);

/* Compares two files of this size in full. False if they are equal, or cannot be read. */
bool files_are_seen_to_differ(const char *a, const char *b, uint64_t size);

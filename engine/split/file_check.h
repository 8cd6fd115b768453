/* Reads a rebuilt file back, and compares it with its recipe and with the original's checksum. */
#pragma once

#include "split/rebuild.h"

/* `merged` is for messages. */
bool file_check(const struct rebuilt_file *file, const char *merged, const struct undo_file *undo,
                struct resources resources, struct error *error);

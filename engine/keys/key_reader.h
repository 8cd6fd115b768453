/* Reads keys and times, whatever their type, as 64-bit words. */
#pragma once

#include "keys/time_key.h"
#include "plan/plan.h"
#include "read/dataset_reader.h"

/* Some rows of a group in one input. */
struct row_range {
    uint32_t input;
    const char *group;
    uint64_t first, rows;
};

/* `width` words a row, of which those in `signed_words` carry a sign. Starts as zeros. */
struct key_rows {
    struct buffer words;
    uint64_t rows, width, signed_words;
};

static inline uint64_t *key_words(const struct key_rows *keys)
{
    return (uint64_t *)keys->words.data;
}

/*
 * Appends keys, which must have the width of `to` unless that is 0, and notes their signs. The
 * columns with a bit in `source_columns` come from the datasets that --key-from names.
 */
bool key_rows_read(struct key_rows *to, const struct plan *plan, struct reader *reader,
                   const struct row_range *range, uint64_t source_columns, struct error *error);

/* Fills `words` from a column that has one number a row. */
bool numbers_read(uint64_t *words, enum number_kind *kind, const struct plan *plan,
                  struct reader *reader, const struct row_range *range, const char *name,
                  struct error *error);

/* "7,12", to be freed. */
char *key_text(const uint64_t *key, uint64_t width, uint64_t signed_words);

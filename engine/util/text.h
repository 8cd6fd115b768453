/* Formats, compares, splits and quotes strings. A returned `char *` is the caller's to free. */
#pragma once

#include <stdarg.h>

#include "util/error.h"
#include "util/memory.h"

#define DIGITS "0123456789"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_" DIGITS

char *text_format(const char *format, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull));
char *text_vformat(const char *format, va_list arguments) __attribute__((returns_nonnull));

bool text_equal(const char *a, const char *b); /* NULL equals only NULL */
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

/* Orders runs of digits by their value, so that rank9 comes before rank10 and rank011. */
int text_compare_numeric(const char *a, const char *b);

/* The whole text must be a decimal integer in [least, most]. */
bool text_to_integer(const char *text, int64_t least, int64_t most, int64_t *value);

/*
 * With control characters, and bytes that are not UTF-8, written as \xNN, so that a name cannot
 * forge a line or an escape.
 */
char *text_printable(const char *text);

/* The same, as far as it fits in `size` bytes, even in a signal handler. Returns the length. */
size_t text_escape(const char *text, char *to, size_t size);

bool text_is_utf8(const char *text);

/* Cuts blanks off both ends, in place. */
char *text_trim(char *text);

/* Ends the line, in place, at a # that follows a blank. */
char *text_cut_comment(char *line);

/* Appends the pieces between separators, empty ones too. */
void text_split(const char *text, char separator, strings *pieces);

/* The index of `word` among the pieces, which may have blanks around them; or -1. */
int64_t text_index_in(const char *list, char separator, const char *word);

/* Splits at blanks, honouring quotes and backslashes as a shell does, and expands nothing. */
bool text_split_words(const char *text, strings *words, struct error *error);

/* One shell word that stands for `text`, for commands that a message suggests. */
char *text_quote(const char *text);

/* "a, b, c", or for many "a, b, c, d, e and 7 more". */
char *text_list(const strings *items);

/* Short texts that live until the end of the statement, for use as arguments of printf. */
struct label {
    char text[96];
};
struct label label_bytes(uint64_t bytes);      /* "1.5 MB" */
struct label label_number(long double number); /* with as many digits as tell it from others */
struct label label_count(uint64_t count, const char *thing); /* "1 file", "2 files" */

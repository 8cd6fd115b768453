/* What the libFuzzer targets share. */
#pragma once

#undef NDEBUG
#include <assert.h>
#include <string.h>

#include "util/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The input up to its first zero byte, to be freed. */
static inline char *fuzz_text(const uint8_t *data, size_t size)
{
    return xstrndup(size ? (const char *)data : "", size);
}

static inline strings fuzz_lines(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = fuzz_text(data, size);
    strings lines = {0};
    text_split(text, '\n', &lines);
    return lines;
}

/* A refusal must say something, and what it says must stay one line. */
static inline void fuzz_check_refusal(const struct error *error)
{
    AUTO_FREE char *line = text_printable(error->text);
    assert(*line && !strpbrk(line, "\n\r\033"));
}

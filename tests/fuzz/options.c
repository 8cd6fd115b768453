/* The input is the value of --h5-concat-options. */
#include "options/options.h"

#include "fuzz.h"

static void check_quoting(const char *text)
{
    AUTO_FREE char *quoted = text_quote(text);
    AUTO_STRINGS strings words = {0};
    struct error error;
    assert(text_split_words(quoted, &words, &error));
    assert(words.count == 1 && text_equal(words.at[0], text));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = fuzz_text(data, size);
    AUTO_STRINGS strings words = {0};
    struct options options = {0};
    struct error error = {.text = ""};
    if (!text_split_words(text, &words, &error) ||
        !options_parse(&options, words.count, words.at, &error))
        fuzz_check_refusal(&error);
    options_free(&options);
    check_quoting(text);
    return 0;
}

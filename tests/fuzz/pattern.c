/* The first three lines are a pattern, a path and an output's name. */
#include "options/file_pattern.h"

#include "fuzz.h"

/* Matching backtracks, so many wildcards on a long name are slow without being wrong. */
enum {
    MAX_PATH_LENGTH = 40,
    MAX_WILDCARDS = 4
};

static size_t count_wildcards(const char *pattern)
{
    size_t count = 0;
    for (; (pattern = strpbrk(pattern, "*{")); pattern++)
        count++;
    return count;
}

static void check_path(const char *path)
{
    struct match match;
    struct error error;
    AUTO_FREE char *literal = pattern_escape(path);
    assert(pattern_check(literal, NULL, &error) && pattern_match(literal, path, &match));
    AUTO_FREE char *guessed_pattern = pattern_guess(path);
    assert(!guessed_pattern || pattern_check(guessed_pattern, NULL, &error));
    if (guessed_pattern && pattern_match(guessed_pattern, path, &match)) {
        assert(match.rank != NO_RANK);
        free(pattern_output_in_tree(guessed_pattern, &match, "folder/"));
    }
}

static int sign(int number)
{
    return (number > 0) - (number < 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_STRINGS strings lines = fuzz_lines(data, size);
    if (lines.count < 3)
        return 0;
    const char *pattern = lines.at[0], *path = lines.at[1], *output = lines.at[2];
    struct error error = {.text = ""};
    struct match match;
    if (!pattern_check(pattern, output, &error))
        fuzz_check_refusal(&error);
    free(pattern_to_glob(pattern));
    check_path(path);
    assert(sign(text_compare_numeric(path, output)) == -sign(text_compare_numeric(output, path)));

    /* Files are matched before the pattern is checked, since it may be a file's own name. */
    if (strlen(path) <= MAX_PATH_LENGTH && count_wildcards(pattern) <= MAX_WILDCARDS &&
        pattern_match(pattern, path, &match))
        free(pattern_output(pattern, &match, output));
    return 0;
}

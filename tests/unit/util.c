/* Patterns and text. */
#include <inttypes.h>
#include <string.h>

#include "options/file_pattern.h"
#include "tap.h"
#include "util/text.h"

/* Takes `got`. */
static void is(char *got, const char *expected, const char *what, const char *subject)
{
    AUTO_FREE char *title = text_printable(subject);
    if (!ok(text_equal(got, expected), "%s %s", what, title))
        printf("# got %s\n", got ? got : "nothing");
    free(got);
}

static void test_matching(void)
{
    static const struct {
        const char *pattern, *path, *output;
        const char *named; /* NULL if it must not match */
        uint64_t rank;
    } cases[] = {
        {"r{rank}.h5", "r007.h5", "o.h5", "o.h5", 7},
        {"r{rank}.h5", "r.h5", "o.h5", NULL, 0},
        {"r{rank}.h5", "r1x.h5", "o.h5", NULL, 0},
        {"r{rank}.h5", "r9999999999999999999999.h5", "o.h5", NULL, 0},
        {"*{rank}.h5", "run3_120.h5", "o.h5", "o.h5", 120},
        {"*.h5", "a/b.h5", "o.h5", NULL, 0},
        {"[!a]?.h5", "bc.h5", "o.h5", "o.h5", NO_RANK},
        {"[!a]?.h5", "ac.h5", "o.h5", NULL, 0},
        {"\\{a\\}{rank}", "{a}4", "o\\{\\}\\n", "o{}\\n", 4},
        {"n{rank}/r{rank}.h5", "n02/r2.h5", "o.h5", "o.h5", 2},
        {"n{rank}/r{rank}.h5", "n1/r2.h5", "o.h5", NULL, 0},
        {"{s}/{s}.{rank}", "a/b.1", "{s}.h5", NULL, 0},
        {"s_{step}.{rank}.h5", "s_1.5.30.h5", "all_{step}.h5", "all_1.5.h5", 30},
        {"in/s_{step}.{rank}.h5", "in/s_4.0.h5", "out/", "out/s_4.h5", 0},
        {"in/{run}/{rank}.h5", "in/a/0.h5", "out/", "out/a/merged.h5", 0},
        {"ocean.nc.{rank}", "ocean.nc.0003", "out/", "out/ocean.nc", 3},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct match match;
        bool matches = pattern_match(cases[i].pattern, cases[i].path, &match);
        is(matches ? pattern_output(cases[i].pattern, &match, cases[i].output) : NULL,
           cases[i].named, cases[i].pattern, cases[i].path);
        if (matches)
            ok(match.rank == cases[i].rank, "with rank %" PRId64, (int64_t)cases[i].rank);
    }
}

static void test_pattern_refusals(void)
{
    static const char *const cases[][3] = {
        {"r{rank.h5", "o.h5", "brace"},
        {"r{Rank}.h5", "o.h5", "write {rank}"},
        {"{step}.{rank}", "o.h5", "its own output"},
        {"{rank}", "{rank}.h5", "names no set"},
        {"{rank}", "{step}.h5", "names no set"},
        {"*a*a*a*a*a*a*a*a*a*a*a*a*a*a*a*a*", "o.h5", "wildcards"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error error;
        ok(!pattern_check(cases[i][0], cases[i][1], &error) && strstr(error.text, cases[i][2]),
           "%s is refused for %s", cases[i][0], cases[i][1]);
    }
}

static void test_guesses(void)
{
    static const char *const cases[][2] = {
        {"snap_3.12.h5", "snap_3.{rank}.h5"},
        {"ocean.nc.0003", "ocean.nc.{rank}"},
        {"p7/data.h5", "p{rank}/data.h5"},
        {"a*1.hdf5", "a\\*{rank}.hdf5"},
        {"data.h5", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        is(pattern_guess(cases[i][0]), cases[i][1], "guess for", cases[i][0]);
}

static void test_order(void)
{
    static const char *const sorted[] = {"",    "r",    "r.h5", "r0",
                                         "r01", "r1",   "r1a",  "r9",
                                         "r10", "r011", "r11",  "r99999999999999999999999",
                                         "ra",  "é"};
    bool holds = true;
    for (size_t i = 0; i < COUNT_OF(sorted); i++) {
        for (size_t j = 0; j < COUNT_OF(sorted); j++) {
            int order = text_compare_numeric(sorted[i], sorted[j]);
            holds &= (order < 0) == (i < j) && (order > 0) == (i > j);
        }
    }
    ok(holds, "numbers in names sort by value");
}

static void test_escapes(void)
{
    static const char *const cases[][2] = {
        {"é € \xf0\x9f\x98\x80 \\", "é € \xf0\x9f\x98\x80 \\"},
        {"a\n\033[\177", "a\\x0a\\x1b[\\x7f"},
        {"\xc2\x9b", "\\xc2\\x9b"},
        {"caf\xe9", "caf\\xe9"},
        {"\xc0\x80 \xed\xa0\x80 \xe2\x82", "\\xc0\\x80 \\xed\\xa0\\x80 \\xe2\\x82"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        is(text_printable(cases[i][0]), cases[i][1], "escape", cases[i][0]);
    char room[8];
    ok(text_escape("ab\n\n", room, sizeof room) == 6 && text_equal(room, "ab\\x0a"),
       "an escape is never cut in two");
}

static char *joined_words(const char *text)
{
    AUTO_STRINGS strings words = {0};
    struct error error;
    char *joined = text_split_words(text, &words, &error) ? xstrdup("") : NULL;
    for (size_t i = 0; joined && i < words.count; i++) {
        AUTO_FREE char *before = joined;
        joined = text_format("%s<%s>", before, words.at[i]);
    }
    return joined;
}

static void test_words(void)
{
    static const char *const cases[][2] = {
        {" \t", ""},
        {"-k  evt\n", "<-k><evt>"},
        {"'' a' 'b\"'\"", "<><a b'>"},
        {"a\\ b '\\' \"\\\"\\n\" \\", "<a b><\\><\"\\n><\\>"},
        {"$(id) `id` ;*", "<$(id)><`id`><;*>"},
        {"it's", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        is(joined_words(cases[i][0]), cases[i][1], "words of", cases[i][0]);
    is(text_quote("it's"), "'it'\\''s'", "quote", "it's");
}

static void test_numbers(void)
{
    int64_t value = 0;
    ok(text_to_integer("-09", -9, 9, &value) && value == -9, "integers are decimal");
    static const char *const bad[] = {"", "1x", "0x1", "1.0", "10", "99999999999999999999"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        ok(!text_to_integer(bad[i], -9, 9, &value), "'%s' is no integer from -9 to 9", bad[i]);
    is(xstrdup(label_bytes(999).text), "999 B", "label", "999");
    is(xstrdup(label_bytes(999960).text), "1.0 MB", "label", "999960");
    is(xstrdup(label_bytes(UINT64_MAX).text), "18.4 EB", "label", "2^64");
}

int main(void)
{
    test_matching();
    test_pattern_refusals();
    test_guesses();
    test_order();
    test_escapes();
    test_words();
    test_numbers();
    return done_testing();
}

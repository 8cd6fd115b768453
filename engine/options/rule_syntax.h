/* The syntax of rules. docs/rules.md is the reference. */
#pragma once

#include "options/selector_index.h"
#include "options/tile_settings.h"
#include "util/id_table.h"

enum rule_kind {
    RULE_NONE,
    /* These give each input a place of its own. */
    RULE_CONCAT,
    RULE_STACK,
    RULE_TILE,
    /* These make one value of all the inputs'. */
    RULE_SAME,
    RULE_FIRST,
    RULE_SUM,
    RULE_MIN,
    RULE_MAX,
    RULE_SET,
    /* And the rest. */
    RULE_OFFSET,
    RULE_DROP,
    RULE_PER_RANK,
    RULE_REFUSE,
};
const char *rule_kind_text(enum rule_kind kind);

/* Rules with a name of their own, that are one of the kinds above with something added. */
enum rule_form {
    FORM_PLAIN,
    FORM_ALONG,   /* concat, along a dimension of that name */
    FORM_FILL,    /* concat, with fill values where an input lacks the dataset */
    FORM_UNIQUE,  /* concat, without the records that a later input repeats */
    FORM_INDPTR,  /* offset, for n + 1 offsets that delimit n rows */
    FORM_CODES,   /* concat, for numbers into a list of categories, which becomes the union */
    FORM_COMPUTE, /* set, to numbers that are worked out */
    FORM_MEMBERS, /* first, without the names of what its group has lost */
    FORM_APART,   /* per-rank, but within the group that it names */
};

static inline bool rule_kind_places(enum rule_kind kind)
{
    return kind >= RULE_CONCAT && kind <= RULE_TILE;
}

/* A later one beats an earlier one. */
enum precedence {
    FROM_PRESET,
    FROM_FILE,
    FROM_OPTION
};

struct test {
    enum {
        TEST_ALWAYS,
        TEST_UNLIMITED,
        TEST_RANK,
        TEST_TEXT,
        TEST_EXISTS,
        TEST_VARIES,
        TEST_COMPARISON,
        TEST_NAMED,
        TEST_ROWS,
    } kind;
    int64_t rank;
    struct selector selector;
    bool continues;    /* of a match= line: an alternative to the test before it */
    const char *value; /* a glob for a text, or NULL */
    const struct expression *comparison;

    /* Of the last two kinds: which of the attribute's names count, and where the test holds. */
    int64_t first_name;
    bool takes_later_names;
    struct id_table paths; /* see conventions/named_datasets.c */
};

static inline bool test_follows_names(const struct test *test)
{
    return test->kind == TEST_NAMED || test->kind == TEST_ROWS;
}

bool test_parse(const char *source, struct test *test, struct arena *arena, struct error *error);

struct rule {
    enum precedence precedence;
    const char *text, *source; /* for messages */
    struct selector selector;
    struct test condition;
    enum rule_kind kind;
    enum rule_form form;
    const char *argument;          /* after the colon, or NULL */
    const char *owners, *counts;   /* offset's by= and count= */
    const struct expression *axis; /* concat's, or NULL */
    struct selector categories;    /* codes' */
    struct expression *numbers;    /* with the next, compute's */
    size_t number_count;
    const char *like, *fill_value; /* fill's */
    struct tiling tiling;
    bool spares_attributes; /* of what it names, though its kind would cover them */
};

const char *rule_name(const struct rule *rule);

static inline bool rule_is(const struct rule *rule, enum rule_form form)
{
    return rule && rule->form == form;
}

/* A line expect=: how many files a set has, by what they say. */
struct expectation {
    const char *text, *count_text;
    const struct expression *count;
    struct test condition;
};

/* A line require=: what must be in all inputs if it is in one. */
struct requirement {
    const char *text;
    struct selector selector;
    struct test condition;
};

/* Rules in the order given, and what a preset says of itself. */
struct rule_set {
    struct arena arena;
    VEC(struct rule) rules;
    struct selector_index index; /* of those */
    uint32_t kinds;              /* a bit for each that they have */
    VEC(struct test) matches;
    VEC(struct expectation) expectations; /* the last whose condition holds counts */
    struct selector number; /* an attribute that holds each file's place in its set, if any */
    VEC(struct requirement) required;
    bool is_contiguous;   /* the format's readers map the arrays into memory */
    bool has_wide_tables; /* they span groups, so a filter would cut only some columns */
    const char *preset;
};

bool rule_set_has(const struct rule_set *set, enum rule_kind kind);

bool rule_set_add(struct rule_set *set, const char *text, enum precedence precedence,
                  const char *source, struct error *error);

bool rule_set_expect(struct rule_set *set, const char *text, struct error *error);
bool rule_set_require(struct rule_set *set, const char *text, struct error *error);

/* For the other ranks, which need no match= lines. */
void rule_set_encode(const struct rule_set *set, struct buffer *encoded);
void rule_set_decode(struct rule_set *set, struct bytes encoded);

void rule_set_free(struct rule_set *set);

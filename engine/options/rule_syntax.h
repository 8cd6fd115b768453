/* The syntax of rules. docs/rules.md is the reference. */
#pragma once

#include "options/object_selector.h"
#include "util/buffer.h"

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
    FORM_ALONG,  /* concat, along a dimension of that name */
    FORM_FILL,   /* concat, with fill values where an input lacks the dataset */
    FORM_UNIQUE, /* concat, without the records that a later input repeats */
    FORM_INDPTR, /* offset, for n + 1 offsets that delimit n rows */
    FORM_APART,  /* per-rank, but within the group that it names */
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
        TEST_EXISTS
    } kind;
    int64_t rank;
    struct selector selector;
    bool continues;    /* of a match= line: an alternative to the test before it */
    const char *value; /* a glob for a text, or NULL */
};

bool test_parse(const char *source, struct test *test, struct arena *arena, struct error *error);

/* Numbers, one for each axis: a constant, or else the first of these attributes that exists. */
struct operand {
    bool given;
    int64_t constant;
    size_t choice_count;
    struct selector *choices;
};

struct tiling {
    struct operand origin, base, size, last, count, halo, halo_end, fill;
    const char *dims;
    int axes[32], axis_count; /* that the numbers are for, if given */
    bool fortran_order, origin_in_halo, holes, shared_edges, ignores_spare;
};

struct rule {
    enum precedence precedence;
    const char *text, *source; /* for messages */
    struct selector selector;
    struct test condition;
    enum rule_kind kind;
    enum rule_form form;
    const char *argument;          /* after the colon, or NULL */
    const char *owners;            /* offset's by= */
    struct operand axis;           /* concat's */
    const char *like, *fill_value; /* fill's */
    struct tiling tiling;
};

const char *rule_name(const struct rule *rule);

static inline bool rule_is(const struct rule *rule, enum rule_form form)
{
    return rule && rule->form == form;
}

/* Rules in the order given, and what a preset says of itself. */
struct rule_set {
    struct arena arena;
    VEC(struct rule) rules;
    VEC(struct test) matches;
    struct selector expect; /* an attribute that holds the number of files, if any */
    struct selector number; /* and one that holds each file's place among them */
    word_list required;     /* selectors of what every input must have */
    bool is_contiguous;     /* the format's readers map the arrays into memory */
    bool has_wide_tables;   /* they span groups, so a filter would cut only some columns */
    const char *preset;
};

bool rule_set_has(const struct rule_set *set, enum rule_kind kind);

bool rule_set_add(struct rule_set *set, const char *text, enum precedence precedence,
                  const char *source, struct error *error);

/* For the other ranks, which need no match= lines. */
void rule_set_encode(const struct rule_set *set, struct buffer *encoded);
void rule_set_decode(struct rule_set *set, struct bytes encoded);

void rule_set_free(struct rule_set *set);

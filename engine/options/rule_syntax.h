/* The syntax of rules. docs/rules.md is the reference. */
#ifndef H5CONCAT_BASE_RULE_H
#define H5CONCAT_BASE_RULE_H

#include "options/object_selector.h"
#include "util/buffer.h"

enum verb {
    VERB_NONE,
    /* These give each input a place of its own. */
    VERB_CONCAT,
    VERB_STACK,
    VERB_TILE,
    /* These make one value of all the inputs'. */
    VERB_SAME,
    VERB_FIRST,
    VERB_SUM,
    VERB_MIN,
    VERB_MAX,
    VERB_SET,
    /* And the rest. */
    VERB_OFFSET,
    VERB_DROP,
    VERB_PER_RANK,
    VERB_REFUSE,
};
const char *verb_text(enum verb verb);

static inline bool verb_places(enum verb verb)
{
    return verb >= VERB_CONCAT && verb <= VERB_TILE;
}

/* A later one beats an earlier one. */
enum authority {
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
struct term {
    bool given;
    int64_t constant;
    size_t choice_count;
    struct selector *choices;
};

struct tiling {
    struct term origin, base, size, last, count, halo, halo_end, fill;
    const char *dims;
    bool fortran_order, origin_in_halo, holes, shared_edges, ignores_spare;
};

struct rule {
    enum authority authority;
    const char *text, *source; /* for messages */
    struct selector selector;
    struct test condition;
    enum verb verb;
    const char *argument; /* after the colon, or NULL */
    const char *owners;   /* offset's by= */
    struct term axis;     /* concat's */
    struct tiling tiling;
};

/* Rules in the order given, and what a preset says of itself. */
struct rule_book {
    struct arena arena;
    VEC(struct rule) rules;
    VEC(struct test) matches;
    struct selector expect; /* an attribute that holds the number of files, if any */
    struct selector number; /* and one that holds each file's place among them */
    const char *preset;
};

bool rule_book_add(struct rule_book *book, const char *text, enum authority authority,
                   const char *source, struct error *error);

/* For the other ranks, which need no match= lines. */
void rule_book_encode(const struct rule_book *book, struct buffer *encoded);
void rule_book_decode(struct rule_book *book, struct bytes encoded);

void rule_book_free(struct rule_book *book);

#endif

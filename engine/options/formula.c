#include "options/formula.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "options/object_selector.h"
#include "util/text.h"

#define BLANKS " \t\r\n"
#define UNEQUAL (BELOW | ABOVE | UNORDERED)

enum {
    MAX_NODES = 1000, /* which bounds every recursion over a formula */
    MAX_NESTING = 32,
};

struct parser {
    const char *text, *next;
    bool is_literal;
    unsigned nodes, nesting;
    struct arena *arena;
    struct error *error;
};

static const struct formula *refuse(const struct parser *parser)
{
    error_set(parser->error,
              "--where '%s' is not a condition; write a dataset, one of < <= == != >= > and a "
              "number, as in '/hits/energy>=0.5', or == and a \"text\", and join several with and, "
              "or, not and parentheses",
              parser->text);
    return NULL;
}

/* The end of the word, if it comes next and stands alone; or NULL. */
static const char *after_word(const char *text, const char *word)
{
    text += strspn(text, BLANKS);
    size_t length = strlen(word);
    return strncasecmp(text, word, length) == 0 && text[length] && strchr(BLANKS "(", text[length])
               ? text + length
               : NULL;
}

static bool take_word(struct parser *parser, const char *word)
{
    const char *end = after_word(parser->next, word);
    parser->next = end ? end : parser->next;
    return end != NULL;
}

static bool take_text(struct parser *parser, const char *text)
{
    parser->next += strspn(parser->next, BLANKS);
    bool is_next = text_starts_with(parser->next, text);
    parser->next += is_next ? strlen(text) : 0;
    return is_next;
}

/* Parentheses that open within a name belong to it, as in "energy (GeV)". */
static const char *end_of_name(const char *at)
{
    for (int open = 0; *at && !strchr("<>=!", *at); at++) {
        open += (*at == '(') - (*at == ')');
        if (open < 0 || (strchr(BLANKS, *at) && (after_word(at, "and") || after_word(at, "or"))))
            break;
        at += at[0] == '\\' && at[1];
    }
    return at;
}

static bool ends_word(char character)
{
    return strchr(BLANKS ")", character) != NULL;
}

/* In quotes, or one word. */
static bool take_label(struct parser *parser, struct condition *condition)
{
    const char *start = parser->next, *end = start + strspn(start, NAME_CHARACTERS);
    bool is_quoted = *start == '"' || *start == '\'';
    if (is_quoted)
        end = find_unescaped(start + 1, *start == '"' ? "\"" : "'");
    if (is_quoted ? !*end : !isalpha((unsigned char)*start) || !ends_word(*end))
        return false;
    AUTO_FREE char *escaped = xstrndup(start + is_quoted, (size_t)(end - start) - is_quoted);
    condition->label = arena_adopt(parser->arena, unescape(escaped));
    parser->next = end + is_quoted;
    return condition->relations == EQUAL || condition->relations == UNEQUAL;
}

static bool take_comparison(struct parser *parser, struct condition *condition)
{
    static const struct {
        const char *spelling;
        unsigned relations;
    } operators[] = {{"<=", BELOW | EQUAL}, {">=", ABOVE | EQUAL}, {"==", EQUAL},
                     {"!=", UNEQUAL},       {"<", BELOW},          {">", ABOVE}};
    condition->relations = UNEQUAL; /* to 0 */
    for (size_t i = 0; i < COUNT_OF(operators); i++) {
        if (!take_text(parser, operators[i].spelling))
            continue;
        condition->relations = operators[i].relations;
        parser->next += strspn(parser->next, BLANKS);
        char *end;
        condition->bound = strtold(parser->next, &end);
        if (end == parser->next || !ends_word(*end))
            return take_label(parser, condition);
        parser->next = end;
        return !isnan(condition->bound);
    }
    return true;
}

static const struct formula *keep(struct parser *parser, struct formula formula)
{
    if (++parser->nodes <= MAX_NODES)
        return arena_copy(parser->arena, &formula, sizeof formula);
    error_set(parser->error, "--where has more than %d parts; use fewer", MAX_NODES);
    return NULL;
}

static const struct formula *take_condition(struct parser *parser)
{
    const char *start = parser->next;
    parser->next = parser->is_literal ? find_unescaped(start, "<>=!") : end_of_name(start);
    AUTO_FREE char *name = xstrndup(start, (size_t)(parser->next - start));
    struct selector selector;
    if (!selector_parse(text_trim(name), &selector, parser->arena, parser->error)) {
        error_set(parser->error, "--where: %s", parser->error->text);
        return NULL;
    }
    struct condition condition = {.text = parser->text,
                                  .path = arena_adopt(parser->arena, plain_path(selector.path)),
                                  .column = selector.column};
    if (!*selector.path || selector.attribute || !take_comparison(parser, &condition))
        return refuse(parser);
    return keep(parser, (struct formula){.condition = condition});
}

static const struct formula *take_chain(struct parser *parser, enum connective connective);

static const struct formula *take_operand(struct parser *parser)
{
    bool is_negated = take_word(parser, "not");
    if (!is_negated && !take_text(parser, "("))
        return take_condition(parser);
    if (++parser->nesting > MAX_NESTING)
        return refuse(parser);
    const struct formula *inner =
        is_negated ? take_operand(parser) : take_chain(parser, CONNECTIVE_OR);
    parser->nesting--;
    if (inner && is_negated)
        return keep(parser, (struct formula){.connective = CONNECTIVE_NOT, .left = inner});
    return !inner || take_text(parser, ")") ? inner : refuse(parser);
}

/* A chain of or is made of chains of and. */
static const struct formula *take_chain(struct parser *parser, enum connective connective)
{
    bool is_or = connective == CONNECTIVE_OR;
    const struct formula *chain = NULL;
    do {
        const struct formula *next =
            is_or ? take_chain(parser, CONNECTIVE_AND) : take_operand(parser);
        const struct formula joined = {.connective = connective, .left = chain, .right = next};
        chain = chain && next ? keep(parser, joined) : next;
    } while (chain && take_word(parser, is_or ? "or" : "and"));
    return chain;
}

static const struct formula *if_complete(const struct parser *parser, const struct formula *formula)
{
    return formula && parser->next[strspn(parser->next, BLANKS)] ? refuse(parser) : formula;
}

const struct formula *formula_parse(const char *text, struct arena *arena, struct error *error)
{
    struct parser parser = {.text = text, .next = text, .arena = arena, .error = error};
    return if_complete(&parser, take_chain(&parser, CONNECTIVE_OR));
}

const struct formula *formula_parse_literally(const char *text, struct arena *arena,
                                              struct error *error)
{
    struct parser parser = {
        .text = text, .next = text, .is_literal = true, .arena = arena, .error = error};
    return if_complete(&parser, take_condition(&parser));
}

void formula_list_conditions(const struct formula *formula, condition_list *conditions)
{
    if (formula->connective == NO_CONNECTIVE)
        vec_append(conditions, &formula->condition);
    if (formula->left)
        formula_list_conditions(formula->left, conditions);
    if (formula->right)
        formula_list_conditions(formula->right, conditions);
}

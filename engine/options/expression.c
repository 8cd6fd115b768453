#include "options/expression.h"

#include <math.h>
#include <string.h>

#include "util/text.h"

#define BLANKS " \t"

enum {
    MAX_PARTS = 200, /* which bounds the recursion */
    MAX_INDEX = 255,
    LOOSEST = 0,
    TIGHTEST = 3,
};

/* Names have hyphens, stars and slashes in them, so an operator other than | needs blanks. */
static const struct infix {
    const char *spelling;
    int binding;
    enum operation operation;
} infixes[] = {
    {"|", 0, OPERATION_ELSE},      {"==", 1, OPERATION_EQUAL},    {"!=", 1, OPERATION_UNEQUAL},
    {"<", 1, OPERATION_LESS},      {">", 1, OPERATION_GREATER},   {"+", 2, OPERATION_ADD},
    {"-", 2, OPERATION_SUBTRACT},  {"*", 3, OPERATION_MULTIPLY},  {"/", 3, OPERATION_DIVIDE},
    {"//", 3, OPERATION_QUOTIENT}, {"%", 3, OPERATION_REMAINDER},
};

struct parser {
    const char *rest;
    size_t parts;
    struct arena *arena;
    struct error *error;
};

/* The operator that follows, after any blanks, or NULL. */
static const struct infix *infix_at(const char *text)
{
    size_t blanks = strspn(text, BLANKS), length = strcspn(text + blanks, BLANKS);
    for (size_t i = 0; i < COUNT_OF(infixes); i++) {
        const char *spelling = infixes[i].spelling;
        if (text_starts_with(text + blanks, spelling) &&
            (*spelling == '|' || (blanks && length == strlen(spelling))))
            return &infixes[i];
    }
    return NULL;
}

static bool skip(struct parser *parser, const char *word)
{
    const char *start = parser->rest + strspn(parser->rest, BLANKS);
    if (!text_starts_with(start, word))
        return false;
    parser->rest = start + strlen(word);
    return true;
}

static bool expect(struct parser *parser, const char *word)
{
    return skip(parser, word) || fail(parser->error, "a '%s' is missing", word);
}

static struct expression *new_part(struct parser *parser, struct expression part)
{
    return arena_copy(parser->arena, &part, sizeof part);
}

/* A name may have blanks and pairs of parentheses in it. */
static char *take_word(struct parser *parser)
{
    const char *start = parser->rest, *end = start;
    for (int depth = 0; *end && !infix_at(end) && (depth || !strchr(",)", *end)); end++) {
        depth += (*end == '(') - (*end == ')');
        end += end[0] == '\\' && end[1];
    }
    parser->rest = end;
    return text_trim(arena_adopt(parser->arena, xstrndup(start, (size_t)(end - start))));
}

static const struct expression *parse_leaf(struct parser *parser, enum operation operation)
{
    struct expression *leaf =
        new_part(parser, (struct expression){.operation = operation, .text = take_word(parser)});
    char *end;
    leaf->number = strtold(leaf->text, &end);
    if (operation == OPERATION_VALUE && end > leaf->text && !*end && isfinite(leaf->number))
        leaf->operation = OPERATION_NUMBER;
    if (operation == OPERATION_VALUE && text_equal(leaf->text, "length"))
        leaf->operation = OPERATION_OWN_LENGTH;
    if (leaf->operation != operation)
        return leaf;

    struct selector *selector = &leaf->selector;
    int64_t index = -1;
    if (!selector_parse(leaf->text, selector, parser->arena, parser->error))
        return NULL;
    bool is_named = operation == OPERATION_LENGTH
                        ? *selector->path && !selector->attribute
                        : selector->attribute || strchr(selector->path, '/');
    if (!is_named ||
        (selector->column && !text_to_integer(selector->column, 0, MAX_INDEX, &index))) {
        error_set(parser->error,
                  "'%s' is neither a number nor an attribute nor a dataset; write it as @NAME, "
                  "PATH@NAME, @NAME[INDEX] or /PATH, with blanks around + - * / // and %%",
                  leaf->text);
        return NULL;
    }
    leaf->index = (int)index;
    return leaf;
}

static const struct expression *parse_binding(struct parser *parser, int binding);

static const struct expression *parse_pair(struct parser *parser, enum operation operation)
{
    struct expression pair = {.operation = operation, .left = parse_binding(parser, LOOSEST)};
    if (!pair.left || !expect(parser, ","))
        return NULL;
    pair.right = parse_binding(parser, LOOSEST);
    return pair.right ? new_part(parser, pair) : NULL;
}

static const struct expression *parse_operand(struct parser *parser)
{
    if (++parser->parts > MAX_PARTS) {
        error_set(parser->error, "it has more than %d parts", MAX_PARTS);
        return NULL;
    }
    const struct expression *inner;
    parser->rest += strspn(parser->rest, BLANKS);
    if (skip(parser, "("))
        inner = parse_binding(parser, LOOSEST);
    else if (skip(parser, "min("))
        inner = parse_pair(parser, OPERATION_MIN);
    else if (skip(parser, "max("))
        inner = parse_pair(parser, OPERATION_MAX);
    else if (skip(parser, "length("))
        inner = parse_leaf(parser, OPERATION_LENGTH);
    else
        return parse_leaf(parser, OPERATION_VALUE);
    return inner && expect(parser, ")") ? inner : NULL;
}

static const struct expression *parse_binding(struct parser *parser, int binding)
{
    if (binding > TIGHTEST)
        return parse_operand(parser);
    const struct expression *left = parse_binding(parser, binding + 1);
    for (const struct infix *infix;
         left && (infix = infix_at(parser->rest)) && infix->binding == binding;) {
        skip(parser, infix->spelling);
        struct expression part = {.operation = infix->operation,
                                  .left = left,
                                  .right = parse_binding(parser, binding + 1)};
        left = part.right ? new_part(parser, part) : NULL;
    }
    return left;
}

const struct expression *expression_parse(const char *text, struct arena *arena,
                                          struct error *error)
{
    struct parser parser = {.rest = text, .arena = arena, .error = error};
    const struct expression *expression = parse_binding(&parser, LOOSEST);
    parser.rest += strspn(parser.rest, BLANKS);
    if (!expression || !*parser.rest)
        return expression;
    error_set(error, "'%s' follows where an operator with blanks around it should", parser.rest);
    return NULL;
}

bool expression_is_comparison(const char *text)
{
    for (const char *at = text; *at && *at != '='; at++) {
        const struct infix *infix = infix_at(at);
        if (infix && infix->operation >= OPERATION_EQUAL && infix->operation <= OPERATION_GREATER)
            return true;
    }
    return false;
}

const char *expression_find_comma(const char *text)
{
    const char *at = find_unescaped(text, "(),");
    for (int depth = 0; *at && (*at != ',' || depth > 0); at = find_unescaped(at + 1, "(),"))
        depth += (*at == '(') - (*at == ')');
    return at;
}

static long double combine(enum operation operation, long double a, long double b)
{
    switch (operation) {
    case OPERATION_EQUAL:
        return a == b;
    case OPERATION_UNEQUAL:
        return a != b;
    case OPERATION_LESS:
        return a < b;
    case OPERATION_GREATER:
        return a > b;
    case OPERATION_ADD:
        return a + b;
    case OPERATION_SUBTRACT:
        return a - b;
    case OPERATION_MULTIPLY:
        return a * b;
    case OPERATION_DIVIDE:
        return a / b;
    case OPERATION_QUOTIENT:
        return floorl(a / b);
    case OPERATION_REMAINDER:
        return a - floorl(a / b) * b;
    case OPERATION_MIN:
        return fminl(a, b);
    default:
        return fmaxl(a, b);
    }
}

long double expression_value(const struct expression *expression, leaf_lookup *lookup,
                             void *context)
{
    if (!expression->left)
        return expression->operation == OPERATION_NUMBER ? expression->number
                                                         : lookup(context, expression);
    long double left = expression_value(expression->left, lookup, context);
    if (expression->operation == OPERATION_ELSE && !isnan(left))
        return left;
    long double right = expression_value(expression->right, lookup, context);
    if (expression->operation == OPERATION_ELSE)
        return right;
    if (isnan(left) || isnan(right))
        return NAN;
    long double result = combine(expression->operation, left, right);
    return isnan(result) ? INFINITY : result; /* 0 / 0 is wrong, and not absent */
}

const struct expression *expression_first_value(const struct expression *expression)
{
    if (!expression->left)
        return expression->operation == OPERATION_VALUE ? expression : NULL;
    const struct expression *found = expression_first_value(expression->left);
    return found ? found : expression_first_value(expression->right);
}

bool expression_computes(const struct expression *expression)
{
    return expression->left &&
           (expression->operation != OPERATION_ELSE || expression_computes(expression->left) ||
            expression_computes(expression->right));
}

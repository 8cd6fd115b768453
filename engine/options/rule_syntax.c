#include "options/rule_syntax.h"

#include <string.h>

#include "util/text.h"

// clang-format off
static const struct {
    const char *name;
    const char *argument; /* what must follow a colon; empty if something may */
} rule_kinds[] = {
    [RULE_NONE] = {"default", NULL},   [RULE_CONCAT] = {"concat", ""},
    [RULE_STACK] = {"stack", NULL},    [RULE_TILE] = {"tile", ""},
    [RULE_SAME] = {"same", ""},        [RULE_FIRST] = {"first", NULL},
    [RULE_SUM] = {"sum", NULL},        [RULE_MIN] = {"min", NULL},
    [RULE_MAX] = {"max", NULL},        [RULE_SET] = {"set", "VALUE"},
    [RULE_OFFSET] = {"offset", "DATASET"},
    [RULE_DROP] = {"drop", NULL},      [RULE_PER_RANK] = {"per-rank", NULL},
    [RULE_REFUSE] = {"refuse", "REASON"},
};

static const struct {
    const char *name, *argument;
    enum rule_kind kind;
} rule_forms[] = {
    [FORM_ALONG] = {"along", "DIMENSION", RULE_CONCAT},
    [FORM_FILL] = {"fill", "", RULE_CONCAT},
    [FORM_UNIQUE] = {"unique", NULL, RULE_CONCAT},
    [FORM_INDPTR] = {"indptr", "DATASET", RULE_OFFSET},
    [FORM_CODES] = {"codes", "DATASET", RULE_CONCAT},
    [FORM_COMPUTE] = {"compute", "NUMBER", RULE_SET},
    [FORM_MEMBERS] = {"members", NULL, RULE_FIRST},
    [FORM_APART] = {"apart", NULL, RULE_PER_RANK},
};
// clang-format on

const char *rule_kind_text(enum rule_kind kind)
{
    return rule_kinds[kind].name;
}

const char *rule_name(const struct rule *rule)
{
    return rule->form ? rule_forms[rule->form].name : rule_kind_text(rule->kind);
}

static char *keep(const char *text, struct arena *arena)
{
    return arena_adopt(arena, xstrdup(text));
}

static char *cut_after(char *text, const char *separator)
{
    return cut_at(text, find_unescaped(text, separator));
}

/* named-by=SELECTOR and rows-of=SELECTOR */
static bool naming_parse(struct test *test, struct arena *arena, struct error *error)
{
    if (!selector_parse(test->value, &test->selector, arena, error))
        return false;
    const char *column = test->selector.column;
    AUTO_FREE char *index = xstrdup(column ? column : "0:");
    test->takes_later_names = text_ends_with(index, ":");
    index[strlen(index) - test->takes_later_names] = '\0';
    if (!test->selector.attribute || !text_to_integer(index, 0, INT32_MAX, &test->first_name))
        return fail(error,
                    "'%s' is no attribute; write /PATH@NAME, with [N] or [N:] for some of "
                    "its names",
                    test->value);
    test->value = NULL;
    return true;
}

bool test_parse(const char *source, struct test *test, struct arena *arena, struct error *error)
{
    if (expression_is_comparison(source)) {
        *test = (struct test){.kind = TEST_COMPARISON,
                              .comparison = expression_parse(source, arena, error)};
        return test->comparison != NULL;
    }
    char *text = keep(source, arena);
    *test = (struct test){.kind = TEST_EXISTS, .value = cut_after(text, "=")};
    text = text_trim(text);
    if (text_equal(text, "unlimited") && !test->value) {
        test->kind = TEST_UNLIMITED;
        return true;
    }
    if (text_equal(text, "rank") && test->value) {
        test->kind = TEST_RANK;
        return text_to_integer(test->value, 0, 32, &test->rank) ||
               fail(error, "rank= takes a number of dimensions, not '%s'", test->value);
    }
    if (text_equal(text, "text") && test->value) {
        test->kind = TEST_TEXT;
        return true;
    }
    if ((text_equal(text, "named-by") || text_equal(text, "rows-of")) && test->value) {
        test->kind = text_equal(text, "named-by") ? TEST_NAMED : TEST_ROWS;
        return naming_parse(test, arena, error);
    }
    if (text_equal(text, "varies") && test->value) {
        test->kind = TEST_VARIES;
        return selector_parse(test->value, &test->selector, arena, error);
    }
    if (!strpbrk(text, "/@"))
        return fail(
            error,
            "'%s' is no test; write unlimited, rank=N, text=GLOB, @NAME, @NAME=GLOB, a path, "
            "varies=@NAME, named-by=@NAME, rows-of=@NAME or a comparison",
            source);
    return selector_parse(text, &test->selector, arena, error);
}

static bool fill_parse(char *settings, struct rule *rule, struct error *error)
{
    for (char *setting = settings, *next; setting; setting = next) {
        next = cut_after(setting, ",");
        char *value = cut_after(setting, "=");
        setting = text_trim(setting);
        if (value && text_equal(setting, "value"))
            rule->fill_value = value;
        else if (!value && *setting && !rule->like)
            rule->like = setting;
        else
            return fail(error, "write fill, fill:DATASET or fill:DATASET,value=NUMBER");
    }
    return true;
}

static bool compute_parse(char *list, struct rule *rule, struct arena *arena, struct error *error)
{
    rule->numbers = arena_adopt(arena, xcalloc(strlen(list) + 1, sizeof *rule->numbers));
    for (char *text = list, *next; text; text = next) {
        next = cut_at(text, expression_find_comma(text));
        const struct expression *number = expression_parse(text, arena, error);
        if (!number)
            return false;
        rule->numbers[rule->number_count++] = *number;
    }
    return true;
}

static bool argument_parse(struct rule *rule, char *argument, struct arena *arena,
                           struct error *error)
{
    const char *expected =
        rule->form ? rule_forms[rule->form].argument : rule_kinds[rule->kind].argument;
    const char *name = rule_name(rule);
    if (argument && !expected)
        return fail(error, "%s takes nothing after it", name);
    if (expected && *expected &&
        (!argument || (!*argument && (rule->kind != RULE_SET || rule->form))))
        return fail(error, "write %s:%s", name, expected);
    rule->argument = argument;

    if (rule->form == FORM_FILL)
        return fill_parse(argument ? keep(argument, arena) : NULL, rule, error);
    if (rule->form == FORM_COMPUTE)
        return compute_parse(keep(argument, arena), rule, arena, error);
    if (rule->form == FORM_CODES)
        return selector_parse(argument, &rule->categories, arena, error);
    if (rule->form)
        return true;
    if (rule->kind == RULE_TILE)
        return tiling_parse(argument, &rule->tiling, arena, error);
    if (rule->kind == RULE_CONCAT && argument && !text_equal(argument, "unlimited")) {
        rule->axis = expression_parse(argument, arena, error);
        return rule->axis != NULL;
    }
    char *setting = rule->kind == RULE_OFFSET && argument ? cut_after(argument, ",") : NULL;
    if (setting && text_starts_with(setting, "by="))
        rule->owners = setting + strlen("by=");
    else if (setting && text_starts_with(setting, "count="))
        rule->counts = setting + strlen("count=");
    else if (setting)
        return fail(error, "offset takes by=DATASET or count=NAME after its comma, not '%s'",
                    setting);
    return true;
}

/* Only "if" and then something that has the look of a test, so that a value may hold the word. */
static char *cut_condition(char *action)
{
    for (char *found = action; (found = strstr(found, " if ")); found++) {
        char *test = found + strlen(" if ");
        if (!strchr(action, ':') || strchr("@/.", *test) || text_starts_with(test, "unlimited") ||
            text_starts_with(test, "rank=") || text_starts_with(test, "text=") ||
            text_starts_with(test, "varies=") || text_starts_with(test, "named-by=") ||
            text_starts_with(test, "rows-of=") ||
            (*test == '(' && expression_is_comparison(test))) {
            *found = '\0';
            return test;
        }
    }
    return NULL;
}

static bool rule_parse(struct rule *rule, struct arena *arena, struct error *error)
{
    char *path = keep(rule->text, arena), *action = cut_after(path, "=");
    path = text_trim(path);
    if (!action || !*path)
        return fail(error, "write PATH=RULE");
    char *condition = cut_condition(action), *argument = cut_after(action, ":");
    action = text_trim(action);
    for (size_t kind = RULE_CONCAT; kind < COUNT_OF(rule_kinds); kind++) {
        if (text_equal(action, rule_kinds[kind].name))
            rule->kind = (enum rule_kind)kind;
    }
    for (size_t form = FORM_ALONG; form < COUNT_OF(rule_forms); form++) {
        if (text_equal(action, rule_forms[form].name)) {
            rule->form = (enum rule_form)form;
            rule->kind = rule_forms[form].kind;
        }
    }
    if (rule->kind == RULE_NONE)
        return fail(error,
                    "there is no rule '%s'; use concat, stack, same, first, drop, sum, min, max, "
                    "set:VALUE, compute:NUMBER, offset:DATASET, indptr:DATASET, codes:DATASET, "
                    "along:DIMENSION, fill, unique, members, "
                    "tile, per-rank or apart",
                    action);
    if (!selector_parse(path, &rule->selector, arena, error))
        return false;
    if (!argument_parse(rule, argument, arena, error))
        return false;
    if ((condition && !test_parse(condition, &rule->condition, arena, error)))
        return false;
    if (rule->kind == RULE_PER_RANK && (condition || rule->selector.column))
        return fail(error, "%s keeps whole objects, so it takes no column and no condition",
                    action);
    if (rule->form && rule->selector.column)
        return fail(error, "%s is for whole datasets, so it takes no column", action);
    return true;
}

bool rule_set_add(struct rule_set *set, const char *text, enum precedence precedence,
                  const char *source, struct error *error)
{
    struct rule rule = {.precedence = precedence,
                        .text = keep(text, &set->arena),
                        .source = keep(source, &set->arena)};
    if (!rule_parse(&rule, &set->arena, error))
        return fail(error, "%s '%s': %s", source, text, error->text);
    vec_append(&set->rules, rule);
    selector_index_add(&set->index, &rule.selector);
    set->kinds |= UINT32_C(1) << rule.kind;
    return true;
}

bool rule_set_expect(struct rule_set *set, const char *text, struct error *error)
{
    struct expectation expectation = {.text = keep(text, &set->arena)};
    char *count = keep(text, &set->arena), *condition = cut_condition(count);
    expectation.count_text = text_trim(count);
    expectation.count = expression_parse(count, &set->arena, error);
    if (!expectation.count)
        return false;
    if (condition && !test_parse(condition, &expectation.condition, &set->arena, error))
        return false;
    vec_append(&set->expectations, expectation);
    return true;
}

bool rule_set_require(struct rule_set *set, const char *text, struct error *error)
{
    if (text[0] != '/')
        return fail(error, "'%s' is no path; write require=/PATH", text);
    struct requirement required = {.text = keep(text, &set->arena)};
    char *path = keep(text, &set->arena), *condition = cut_condition(path);
    if (!selector_parse(text_trim(path), &required.selector, &set->arena, error))
        return false;
    if (condition && !test_parse(condition, &required.condition, &set->arena, error))
        return false;
    vec_append(&set->required, required);
    return true;
}

bool rule_set_has(const struct rule_set *set, enum rule_kind kind)
{
    return set->kinds >> kind & 1;
}

void rule_set_encode(const struct rule_set *set, struct buffer *encoded)
{
    put_string(encoded, set->preset);
    put_u64(encoded, set->expectations.count);
    vec_each (expectation, &set->expectations)
        put_string(encoded, expectation->text);
    put_string(encoded, set->number.path);
    put_string(encoded, set->number.attribute);
    put_u64(encoded, set->is_contiguous);
    put_u64(encoded, set->has_wide_tables);
    put_u64(encoded, set->required.count);
    vec_each (required, &set->required)
        put_string(encoded, required->text);
    vec_each (rule, &set->rules) {
        put_u64(encoded, rule->precedence);
        put_string(encoded, rule->source);
        put_string(encoded, rule->text);
    }
}

void rule_set_decode(struct rule_set *set, struct bytes encoded)
{
    encoded.data = arena_copy(&set->arena, encoded.data, encoded.size);
    set->preset = get_string(&encoded);
    struct error unused;
    for (uint64_t count = get_u64(&encoded); count > 0; count--)
        rule_set_expect(set, get_string(&encoded), &unused);
    set->number.path = get_string(&encoded);
    set->number.attribute = get_string(&encoded);
    set->is_contiguous = get_u64(&encoded);
    set->has_wide_tables = get_u64(&encoded);
    for (uint64_t count = get_u64(&encoded); count > 0; count--)
        rule_set_require(set, get_string(&encoded), &unused);
    while (encoded.size) {
        enum precedence precedence = (enum precedence)get_u64(&encoded);
        const char *source = get_string(&encoded);
        rule_set_add(set, get_string(&encoded), precedence, source, &unused);
    }
}

void rule_set_free(struct rule_set *set)
{
    arena_free(&set->arena);
    vec_each (rule, &set->rules)
        id_table_free(&rule->condition.paths);
    vec_each (required, &set->required)
        id_table_free(&required->condition.paths);
    free(set->expectations.at);
    free(set->rules.at);
    selector_index_free(&set->index);
    free(set->matches.at);
    free(set->required.at);
    *set = (struct rule_set){0};
}

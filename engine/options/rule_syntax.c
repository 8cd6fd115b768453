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
    [RULE_SAME] = {"same", NULL},      [RULE_FIRST] = {"first", NULL},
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

/* Ends `text` at its first unescaped `separator`, and returns the trimmed rest or NULL. */
static char *cut_at(char *text, const char *separator)
{
    char *found = (char *)find_unescaped(text, separator);
    if (!*found)
        return NULL;
    *found = '\0';
    return text_trim(found + 1);
}

bool test_parse(const char *source, struct test *test, struct arena *arena, struct error *error)
{
    char *text = keep(source, arena);
    *test = (struct test){.kind = TEST_EXISTS, .value = cut_at(text, "=")};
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
    if (!strpbrk(text, "/@"))
        return fail(
            error,
            "'%s' is no test; write unlimited, rank=N, text=GLOB, @NAME, @NAME=GLOB or a path",
            source);
    return selector_parse(text, &test->selector, arena, error);
}

static bool operand_parse(const char *text, struct operand *operand, struct arena *arena,
                          struct error *error)
{
    *operand = (struct operand){.given = true};
    if (text_to_integer(text, INT32_MIN, INT64_C(1) << 50, &operand->constant))
        return true;
    AUTO_STRINGS strings choices = {0};
    text_split(text, '|', &choices);
    operand->choices = arena_adopt(arena, xcalloc(choices.count, sizeof *operand->choices));
    vec_each (choice, &choices) {
        struct selector *selector = &operand->choices[operand->choice_count++];
        int64_t index;
        if (!selector_parse(text_trim(*choice), selector, arena, error))
            return false;
        if (!selector->attribute ||
            (selector->column && !text_to_integer(selector->column, 0, 255, &index)))
            return fail(error,
                        "'%s' is neither a whole number nor an attribute; write it as @NAME, "
                        "PATH@NAME or @NAME[INDEX]",
                        *choice);
    }
    return true;
}

static bool axes_parse(const char *text, struct tiling *tiling, struct error *error)
{
    AUTO_STRINGS strings words = {0};
    if (!text_split_words(text, &words, error))
        return false;
    uint64_t seen = 0;
    tiling->axis_count = 0;
    vec_each (word, &words) {
        int64_t axis;
        if (!text_to_integer(*word, 0, COUNT_OF(tiling->axes) - 1, &axis) || seen >> axis & 1)
            return fail(error, "axes= takes different axes from 0, with blanks between, not '%s'",
                        text);
        seen |= UINT64_C(1) << axis;
        tiling->axes[tiling->axis_count++] = (int)axis;
    }
    return true;
}

static bool tiling_set(struct tiling *tiling, const char *key, const char *value,
                       struct arena *arena, struct error *error)
{
    const struct {
        const char *key;
        struct operand *operand;
    } operands[] = {{"origin", &tiling->origin},     {"base", &tiling->base},
                    {"size", &tiling->size},         {"last", &tiling->last},
                    {"count", &tiling->count},       {"halo", &tiling->halo},
                    {"halo-end", &tiling->halo_end}, {"fill", &tiling->fill}};
    const struct {
        const char *key, *off, *on;
        bool *choice;
    } switches[] = {{"order", "c", "fortran", &tiling->fortran_order},
                    {"origin-at", "interior", "halo", &tiling->origin_in_halo},
                    {"edges", "own", "shared", &tiling->shared_edges},
                    {"spare", "refuse", "ignore", &tiling->ignores_spare},
                    {"holes", "refuse", "allow", &tiling->holes}};
    for (size_t i = 0; i < COUNT_OF(operands); i++) {
        if (text_equal(key, operands[i].key))
            return operand_parse(value, operands[i].operand, arena, error);
    }
    for (size_t i = 0; i < COUNT_OF(switches); i++) {
        if (!text_equal(key, switches[i].key))
            continue;
        *switches[i].choice = text_equal(value, switches[i].on);
        return *switches[i].choice || text_equal(value, switches[i].off) ||
               fail(error, "%s= takes %s or %s, not '%s'", key, switches[i].off, switches[i].on,
                    value);
    }
    if (text_equal(key, "axes"))
        return axes_parse(value, tiling, error);
    if (!text_equal(key, "dims"))
        return fail(error,
                    "tile has no setting '%s'; it has origin, base, order, size, last, count, "
                    "halo, halo-end, origin-at, axes, dims, spare, edges, holes and fill",
                    key);
    tiling->dims = value;
    return true;
}

static bool tiling_parse(char *settings, struct tiling *tiling, struct arena *arena,
                         struct error *error)
{
    if (!operand_parse("@origin|@offset|@start", &tiling->origin, arena, error))
        return false;
    for (char *setting = settings, *next; setting; setting = next) {
        next = cut_at(setting, ",");
        char *value = cut_at(setting, "=");
        if (!value || !*value)
            return fail(error, "tile takes settings such as origin=@NAME, not '%s'", setting);
        if (!tiling_set(tiling, text_trim(setting), value, arena, error))
            return false;
    }
    if (tiling->dims && tiling->axis_count)
        return fail(error, "axes= and dims= say the same thing; give one of them");
    return true;
}

static bool fill_parse(char *settings, struct rule *rule, struct error *error)
{
    for (char *setting = settings, *next; setting; setting = next) {
        next = cut_at(setting, ",");
        char *value = cut_at(setting, "=");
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

static bool argument_parse(struct rule *rule, char *argument, struct arena *arena,
                           struct error *error)
{
    const char *expected =
        rule->form ? rule_forms[rule->form].argument : rule_kinds[rule->kind].argument;
    const char *name = rule_name(rule);
    if (argument && !expected)
        return fail(error, "%s takes nothing after it", name);
    if (expected && *expected && (!argument || (!*argument && rule->kind != RULE_SET)))
        return fail(error, "write %s:%s", name, expected);
    rule->argument = argument;

    if (rule->form == FORM_FILL)
        return fill_parse(argument ? keep(argument, arena) : NULL, rule, error);
    if (rule->form)
        return true;
    if (rule->kind == RULE_TILE)
        return tiling_parse(argument, &rule->tiling, arena, error);
    if (rule->kind == RULE_CONCAT && argument && !text_equal(argument, "unlimited"))
        return operand_parse(argument, &rule->axis, arena, error);
    char *setting = rule->kind == RULE_OFFSET && argument ? cut_at(argument, ",") : NULL;
    if (setting && !text_starts_with(setting, "by="))
        return fail(error, "offset takes by=DATASET after its comma, not '%s'", setting);
    rule->owners = setting ? setting + strlen("by=") : NULL;
    return true;
}

/* Only "if" and then something that has the look of a test, so that a value may hold the word. */
static char *cut_condition(char *action)
{
    for (char *found = action; (found = strstr(found, " if ")); found++) {
        char *test = found + strlen(" if ");
        if (!strchr(action, ':') || strchr("@/.", *test) || text_starts_with(test, "unlimited") ||
            text_starts_with(test, "rank=") || text_starts_with(test, "text=")) {
            *found = '\0';
            return test;
        }
    }
    return NULL;
}

static bool rule_parse(struct rule *rule, struct arena *arena, struct error *error)
{
    char *path = keep(rule->text, arena), *action = cut_at(path, "=");
    path = text_trim(path);
    if (!action || !*path)
        return fail(error, "write PATH=RULE");
    char *condition = cut_condition(action), *argument = cut_at(action, ":");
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
                    "set:VALUE, offset:DATASET, indptr:DATASET, along:DIMENSION, fill, unique, "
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
    return true;
}

bool rule_set_has(const struct rule_set *set, enum rule_kind kind)
{
    vec_each (rule, &set->rules) {
        if (rule->kind == kind)
            return true;
    }
    return false;
}

void rule_set_encode(const struct rule_set *set, struct buffer *encoded)
{
    put_string(encoded, set->preset);
    put_string(encoded, set->expect.path);
    put_string(encoded, set->expect.attribute);
    put_string(encoded, set->number.path);
    put_string(encoded, set->number.attribute);
    put_u64(encoded, set->is_contiguous);
    put_u64(encoded, set->has_wide_tables);
    put_u64(encoded, set->required.count);
    vec_each (selector, &set->required)
        put_string(encoded, *selector);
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
    set->expect.path = get_string(&encoded);
    set->expect.attribute = get_string(&encoded);
    set->number.path = get_string(&encoded);
    set->number.attribute = get_string(&encoded);
    set->is_contiguous = get_u64(&encoded);
    set->has_wide_tables = get_u64(&encoded);
    for (uint64_t count = get_u64(&encoded); count > 0; count--)
        vec_append(&set->required, get_string(&encoded));
    while (encoded.size) {
        struct error unused;
        enum precedence precedence = (enum precedence)get_u64(&encoded);
        const char *source = get_string(&encoded);
        rule_set_add(set, get_string(&encoded), precedence, source, &unused);
    }
}

void rule_set_free(struct rule_set *set)
{
    arena_free(&set->arena);
    free(set->rules.at);
    free(set->matches.at);
    free(set->required.at);
    *set = (struct rule_set){0};
}

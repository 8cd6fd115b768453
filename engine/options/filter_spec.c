#include "options/filter_spec.h"

#include <string.h>

#include "util/arith.h"
#include "util/text.h"

bool filter_spec_add_glob(struct filter_spec *filter_spec, const char *text, bool excludes,
                          struct error *error)
{
    const char *option = excludes ? "--exclude" : "--include";
    struct glob glob = {.text = text, .excludes = excludes};
    if (!selector_parse(text, &glob.selector, &filter_spec->arena, error))
        return fail(error, "%s: %s", option, error->text);
    vec_append(&filter_spec->globs, glob);
    return (!glob.selector.attribute && !glob.selector.column) ||
           fail(error,
                "%s '%s' must name whole datasets; leave out an attribute or a column with --rule "
                "PATH=drop, or write \\@ and \\[ for those characters",
                option, text);
}

/* No text leaves `row` as it is. */
static bool parse_row(char *text, uint64_t *row)
{
    text = text_trim(text);
    return !*text || text_to_integer(text, 0, INT64_MAX, (int64_t *)row);
}

static bool parse_span(char *text, struct span *span)
{
    char *colon = strchr(text, ':');
    *span = (struct span){.start = 0, .end = UINT64_MAX};
    if (colon) {
        *colon = '\0';
        return parse_row(text, &span->start) && parse_row(colon + 1, &span->end) &&
               span->start <= span->end;
    }
    bool ok = *text_trim(text) && parse_row(text, &span->start);
    span->end = span->start + 1;
    return ok;
}

static int compare_spans(const void *left, const void *right)
{
    return compare_u64(((const struct span *)left)->start, ((const struct span *)right)->start);
}

static void keep_span(struct row_choice *choice, struct span span)
{
    if (choice->spans.count && span.start <= vec_last(&choice->spans)->end)
        vec_last(&choice->spans)->end = max_u64(vec_last(&choice->spans)->end, span.end);
    else if (span.start < span.end)
        vec_append(&choice->spans, span);
}

static bool parse_spans(struct row_choice *choice, const char *text)
{
    text += strspn(text, " ");
    bool keeps_others = *text == '^';
    AUTO_STRINGS strings words = {0};
    AUTO_VEC VEC(struct span) given = {0};
    text_split(text + keeps_others, ',', &words);
    vec_each (word, &words) {
        vec_append(&given, (struct span){0});
        if (!parse_span(*word, vec_last(&given)))
            return false;
    }
    vec_sort(&given, compare_spans);
    uint64_t end = 0;
    vec_each (span, &given) {
        keep_span(choice, keeps_others ? (struct span){.start = end, .end = span->start} : *span);
        end = max_u64(end, span->end);
    }
    if (keeps_others)
        keep_span(choice, (struct span){.start = end, .end = UINT64_MAX});
    return true;
}

bool filter_spec_add_rows(struct filter_spec *filter_spec, const char *text, struct error *error)
{
    const char *equals = strrchr(text, '=');
    AUTO_FREE char *name = xstrndup(text, equals ? (size_t)(equals - text) : 0);
    const char *group = arena_adopt(&filter_spec->arena, plain_path(text_trim(name)));
    vec_each (earlier, &filter_spec->choices) {
        if (equals && text_equal(earlier->group, group))
            return fail(error, "--rows is given twice for %s; give all its ranges at once", group);
    }
    vec_append(&filter_spec->choices, (struct row_choice){.text = text, .group = group});
    if (equals && equals > text && parse_spans(vec_last(&filter_spec->choices), equals + 1))
        return true;
    return fail(error,
                "--rows '%s' is not GROUP=RANGES; write ranges of rows from 0, each without its "
                "end, as in /hits=5:12,998:",
                text);
}

bool filter_spec_add_where(struct filter_spec *filter_spec, const char *text, struct error *error)
{
    struct error unused;
    struct where where = {.literal = formula_parse_literally(text, &filter_spec->arena, &unused),
                          .formula = formula_parse(text, &filter_spec->arena, error)};
    where.formula = where.formula ? where.formula : where.literal;
    vec_append(&filter_spec->wheres, where);
    return where.formula != NULL;
}

bool filter_spec_add_table(struct filter_spec *filter_spec, const char *text, struct error *error)
{
    vec_append(&filter_spec->tables, (struct joint_table){.text = text});
    word_list *groups = &vec_last(&filter_spec->tables)->groups;
    return (plain_paths(text, groups, &filter_spec->arena) && groups->count > 1) ||
           fail(error, "--table '%s' needs two groups or more, as in /inputs,/targets", text);
}

void filter_spec_free(struct filter_spec *filter_spec)
{
    vec_each (choice, &filter_spec->choices)
        free(choice->spans.at);
    free(filter_spec->globs.at);
    free(filter_spec->choices.at);
    free(filter_spec->wheres.at);
    vec_each (table, &filter_spec->tables)
        free(table->groups.at);
    free(filter_spec->tables.at);
    arena_free(&filter_spec->arena);
}

#include "read/rule_match.h"

#include <math.h>
#include <string.h>

#include "util/paths.h"
#include "util/text.h"

const char *entry_source(const struct entry *entry)
{
    return entry->source ? entry->source : entry->path;
}

static bool has_value(const struct object_info *info, const char *glob)
{
    if (!info || !glob)
        return info != NULL;
    AUTO_FREE char *text = info_text(info);
    return text && glob_matches(glob, text);
}

/* Where a condition is tested. */
struct place {
    const struct catalog *catalog;
    const char *path;
};

static const struct entry *entry_from(const struct place *place, const struct selector *selector)
{
    AUTO_FREE char *inside = path_join(place->path, ".");
    AUTO_FREE char *tested = path_beside(inside, selector->path);
    uint32_t id = catalog_find(place->catalog, tested, selector->attribute);
    return id == NOT_FOUND ? NULL : &place->catalog->entries.at[id];
}

static const struct object_info *info_from(const struct place *place,
                                           const struct selector *selector)
{
    const struct entry *entry = entry_from(place, selector);
    return entry ? variant_info(place->catalog, entry->variants) : NULL;
}

static bool varies(const struct place *place, const struct selector *selector)
{
    const struct entry *entry = entry_from(place, selector);
    return entry && (entry_inputs(entry) == 1 || entry_values_differ(place->catalog, entry));
}

static long double look_up(void *place, const struct expression *leaf)
{
    const struct object_info *info =
        leaf->operation == OPERATION_VALUE ? info_from(place, &leaf->selector) : NULL;
    return info ? info_number_at(info, leaf->index) : NAN;
}

/* For an attribute, every condition but text= is about its owner. */
static bool holds(const struct test *test, const struct catalog *catalog, const char *path,
                  const char *attribute)
{
    if (test->kind == TEST_ALWAYS)
        return true;
    if (!catalog)
        return false;
    if (test->kind == TEST_TEXT)
        return has_value(catalog_first_info(catalog, path, attribute), test->value);
    struct place place = {.catalog = catalog, .path = path};
    if (test->kind == TEST_EXISTS)
        return has_value(info_from(&place, &test->selector), test->value);
    if (test->kind == TEST_VARIES)
        return varies(&place, &test->selector);
    if (test->kind == TEST_COMPARISON)
        return expression_value(test->comparison, look_up, &place) == 1;
    if (test_follows_names(test))
        return id_table_find(&test->paths, path, strlen(path)) != NOT_FOUND;
    const struct object_info *info = catalog_first_info(catalog, path, NULL);
    if (!info || info->fields.kind != KIND_DATASET)
        return false;
    return test->kind == TEST_RANK ? info->fields.rank == test->rank : info->fields.unlimited != 0;
}

bool rule_match_holds_at_root(const struct test *test, const struct catalog *catalog)
{
    return holds(test, catalog, "/", NULL);
}

bool rule_match_is_required(const struct rule_set *set, const struct catalog *catalog,
                            const struct entry *entry)
{
    vec_each (required, &set->required) {
        if (selector_matches(&required->selector, entry->path, entry->attribute) &&
            holds(&required->condition, catalog, entry->path, entry->attribute))
            return true;
    }
    return false;
}

/* The rule along is only for what has that dimension. */
static bool applies(const struct rule *rule, const struct catalog *catalog, const char *path,
                    const char *attribute)
{
    if (!holds(&rule->condition, catalog, path, attribute))
        return false;
    if (rule->form != FORM_ALONG)
        return true;
    const struct object_info *info = catalog ? catalog_first_info(catalog, path, NULL) : NULL;
    return info && info_axis_of(info, path, rule->argument) >= 0;
}

bool rule_match_names(const struct rule *rule, const struct catalog *catalog,
                      const struct entry *entry)
{
    return selector_matches(&rule->selector, entry_source(entry), entry->attribute) &&
           applies(rule, catalog, entry->path, entry->attribute);
}

rule_list rule_match_all(const struct rule_set *set, const struct catalog *catalog,
                         const struct entry *entry)
{
    rule_list rules = {0};
    AUTO_VEC selector_numbers near =
        selector_index_find(&set->index, entry_source(entry), entry->attribute);
    vec_each (number, &near) {
        if (rule_match_names(&set->rules.at[*number], catalog, entry))
            vec_append(&rules, &set->rules.at[*number]);
    }
    return rules;
}

/* The other rules are about arrays, and would make no sense of units or names. */
static bool covers_attributes(const struct rule *rule)
{
    return !rule->spares_attributes && (rule->kind == RULE_SAME || rule->kind == RULE_FIRST ||
                                        rule->kind == RULE_DROP || rule->kind == RULE_PER_RANK);
}

struct rule_query {
    const struct rule_set *set;
    const struct catalog *catalog;
    const char *path, *source, *attribute;
    bool ignore_drops;
};

/* Raises `best` to the last rule that names this path or attribute, if that has higher precedence.
 */
static void consider(const struct rule_query *query, const char *path, const char *attribute,
                     const struct rule **best)
{
    const struct rule *nearer = *best;
    AUTO_VEC selector_numbers near = selector_index_find(&query->set->index, path, attribute);
    vec_each (number, &near) {
        const struct rule *rule = &query->set->rules.at[*number];
        if (rule->selector.column || (query->ignore_drops && rule->kind == RULE_DROP) ||
            (query->attribute && !attribute && !covers_attributes(rule)) ||
            (nearer && rule->precedence <= nearer->precedence) ||
            (*best && rule->precedence < (*best)->precedence))
            continue;
        if (selector_matches(&rule->selector, path, attribute) &&
            applies(rule, query->catalog, query->path, query->attribute))
            *best = rule;
    }
}

static const struct rule *find(const struct rule_query *query)
{
    const struct rule *best = NULL;
    if (!query->set->rules.count)
        return NULL;
    if (query->attribute)
        consider(query, query->source, query->attribute, &best);
    AUTO_FREE char *path = xstrdup(query->source);
    for (;;) {
        consider(query, path, NULL, &best);
        char *slash = strrchr(path, '/');
        if (!slash || text_equal(path, "/"))
            return best;
        slash[slash == path] = '\0';
    }
}

/* The rule apart of the outermost group above `path` that has one, and the length of its path. */
static const struct rule *find_apart(const struct rule_set *set, const char *path, size_t *length)
{
    if (!rule_set_has(set, RULE_PER_RANK) || text_equal(path, "/"))
        return NULL;
    for (const char *slash = path; slash; slash = strchr(slash + 1, '/')) {
        *length = (size_t)(slash - path);
        AUTO_FREE char *group = xstrndup(path, *length ? *length : 1);
        const struct rule *rule = find(
            &(struct rule_query){.set = set, .path = group, .source = group, .ignore_drops = true});
        if (rule_is(rule, FORM_APART))
            return rule;
    }
    return NULL;
}

const struct rule *rule_match_entry(const struct rule_set *set, const struct catalog *catalog,
                                    const struct entry *entry)
{
    const struct rule *rule = find(&(struct rule_query){.set = set,
                                                        .catalog = catalog,
                                                        .path = entry->path,
                                                        .source = entry_source(entry),
                                                        .attribute = entry->attribute});
    size_t unused;
    const struct rule *apart = find_apart(set, entry_source(entry), &unused);
    return apart && !(rule && rule->kind == RULE_DROP) ? apart : rule;
}

enum move rule_match_move(const struct rule_set *set, const char *path, const char *attribute,
                          size_t *kept)
{
    if (find_apart(set, path, kept))
        return MOVE_APART;
    const struct rule *rule = find(&(struct rule_query){
        .set = set, .path = path, .source = path, .attribute = attribute, .ignore_drops = true});
    *kept = 0;
    return rule && rule->kind == RULE_PER_RANK && !rule->form ? MOVE_PER_RANK : MOVE_NONE;
}

static bool occurs(const struct test *test, const struct catalog *catalog)
{
    if (test->kind == TEST_COMPARISON || test->kind == TEST_VARIES)
        return rule_match_holds_at_root(test, catalog);
    const struct selector *named = &test->selector;
    if (test->kind == TEST_EXISTS && *named->path == '/' && !named->attribute &&
        !strpbrk(named->path, "*?\\")) {
        const struct object_info *info = catalog_first_info(catalog, named->path, NULL);
        return has_value(info, test->value) && !info->fields.is_moved;
    }
    vec_each (entry, &catalog->entries) {
        const struct object_info *info = variant_info(catalog, entry->variants);
        if (test->kind != TEST_EXISTS && holds(test, catalog, entry->path, entry->attribute))
            return true;
        if (test->kind == TEST_EXISTS && !info->fields.is_moved &&
            selector_matches(&test->selector, entry->path, entry->attribute) &&
            has_value(info, test->value))
            return true;
    }
    return false;
}

size_t rule_match_preset_score(const struct rule_set *preset, const struct catalog *catalog)
{
    size_t lines = 0;
    bool line_holds = true;
    vec_each (test, &preset->matches) {
        if (!test->continues && !line_holds)
            return 0;
        lines += !test->continues;
        line_holds = (test->continues && line_holds) || occurs(test, catalog);
    }
    return line_holds ? lines : 0;
}

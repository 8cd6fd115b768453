#include "doubts/doubts.h"

#include <string.h>

#include "comm/comm.h"
#include "doubts/inquiry.h"
#include "util/arith.h"
#include "util/paths.h"
#include "util/text.h"

enum {
    MAX_RULES = 10, /* in a notice, but for --dry-run */
    MAX_GLOBS = 64, /* that are tried, each on every entry */
};

typedef VEC(struct doubt) doubt_list;

/* The selector of all that has the name of this entry, in any group and with any digits. */
static char *selector_of_kind(const struct entry *entry)
{
    AUTO_FREE char *own =
        selector_of(entry->attribute ? "" : path_name(entry->path), entry->attribute);
    struct buffer glob = {0};
    buffer_append_text(&glob, entry->attribute ? "/**" : "/**/");
    for (const char *c = own; *c; c += max_u64(1, strspn(c, DIGITS)))
        buffer_append(&glob, strspn(c, DIGITS) ? "*" : c, 1);
    return buffer_take_text(&glob);
}

/* Marks the doubts that one rule settles, if it names several of them and nothing else. */
static bool cover(const struct layout *layout, const doubt_list *doubts, const char *text,
                  const char *rule, bool *is_covered)
{
    AUTO(arena_free) struct arena arena = {0};
    struct selector selector;
    struct error unused;
    if (!selector_parse(text, &selector, &arena, &unused))
        return false;
    AUTO_VEC VEC(size_t) settled = {0};
    vec_each (doubt, doubts) {
        const struct entry *entry = doubt->object->entry;
        if (text_equal(doubt->rule, rule) &&
            selector_matches(&selector, entry->path, entry->attribute))
            vec_append(&settled, (size_t)(doubt - doubts->at));
    }
    size_t named = 0;
    vec_each (entry, &layout->catalog->entries)
        named += selector_matches(&selector, entry->path, entry->attribute);
    if (settled.count < 3 || named != settled.count)
        return false;
    vec_each (index, &settled)
        is_covered[*index] = true;
    return true;
}

static char *rules_text(const struct inquiry *inquiry, const doubt_list *doubts)
{
    AUTO_FREE bool *is_covered = xcalloc(doubts->count, sizeof *is_covered);
    struct buffer text = {0};
    size_t count = 0;
    vec_each (doubt, doubts) {
        if (is_covered[doubt - doubts->at])
            continue;
        const struct entry *entry = doubt->object->entry;
        AUTO_FREE char *kind = selector_of_kind(entry);
        AUTO_FREE char *own = selector_of(entry->path, entry->attribute);
        bool is_one_for_all = doubts->count > 2 && count < MAX_GLOBS &&
                              cover(inquiry->layout, doubts, kind, doubt->rule, is_covered);
        AUTO_FREE char *rule = text_format("%s%s", is_one_for_all ? kind : own, doubt->rule);
        AUTO_FREE char *quoted = text_quote(rule);
        if (++count > MAX_RULES && !inquiry->options->dry_run) {
            buffer_append_text(&text, " and the others that --dry-run shows");
            break;
        }
        buffer_append_text(&text, " --rule ");
        buffer_append_text(&text, quoted);
    }
    return buffer_take_text(&text);
}

static void tell(const struct inquiry *inquiry, const doubt_list *doubts)
{
    const struct doubt *first = doubts->at;
    AUTO_FREE char *rules = rules_text(inquiry, doubts);
    AUTO_FREE char *more = text_format(" (and %zu more)", doubts->count - 1);
    notices_doubt(inquiry->layout->notices, rules, "%s%s %s; %s, use%s%s",
                  first->object->entry->label, doubts->count > 1 ? more : "", first->evidence,
                  first->condition, rules, first->otherwise ? first->otherwise : "");
}

static int compare_doubts(const void *left, const void *right)
{
    const struct doubt *a = left, *b = right;
    int order = strcmp(a->condition, b->condition);
    return order ? order : compare_u64(a->object->id, b->object->id);
}

static void tell_all(const struct inquiry *inquiry)
{
    AUTO_VEC doubt_list all = {0};
    for (struct bytes rest = buffer_bytes(&inquiry->found); rest.size;) {
        struct doubt doubt = {.object = &inquiry->layout->objects[get_u64(&rest)]};
        doubt.evidence = get_string(&rest);
        doubt.condition = get_string(&rest);
        doubt.rule = get_string(&rest);
        doubt.otherwise = get_string(&rest);
        vec_append(&all, doubt);
    }
    vec_sort(&all, compare_doubts);
    AUTO_VEC doubt_list alike = {0};
    vec_each (doubt, &all) {
        if (!alike.count ||
            vec_last(&alike)->object != doubt->object) /* several ranks may find one */
            vec_append(&alike, *doubt);
        if (doubt < vec_last(&all) && text_equal(doubt[1].condition, doubt->condition))
            continue;
        tell(inquiry, &alike);
        alike.count = 0;
    }
}

/* In order of how much they explain. A preset knows what its format's arrays mean. */
static const struct search {
    bool (*run)(struct inquiry *inquiry, struct error *error);
    bool is_for_presets;
} searches[] = {
    {doubt_index_pointers, false},
    {doubt_equal_arrays, true},
    {doubt_times, true},
    {doubt_row_counts, false},
    {doubt_absent_columns, false},
    {doubt_referenced_objects, false},
    {warn_of_discarded_values, true},
};

bool doubts_find(const struct layout *layout, const input_entry_list *input_entries,
                 const struct options *options, struct error *error)
{
    if (layout->set->inputs.count < 2)
        return true;
    AUTO_FREE bool *is_doubted = xcalloc(layout->object_count, sizeof *is_doubted);
    struct inquiry inquiry = {.layout = layout,
                              .input_entries = input_entries,
                              .options = options,
                              .reader =
                                  scan_new_reader(layout->plan->scan, layout->resources.threads),
                              .is_doubted = is_doubted};
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(searches); i++) {
        if (searches[i].is_for_presets || !layout->plan->rules->preset)
            ok = searches[i].run(&inquiry, error);
    }
    if (ok) {
        comm_gather(&inquiry.found);
        tell_all(&inquiry);
    }
    reader_free(inquiry.reader);
    buffer_free(&inquiry.found);
    return ok;
}

#include "layout/row_count_check.h"

#include <inttypes.h>

#include "layout/row_pairs.h"
#include "plan/fill_rule.h"
#include "util/arith.h"
#include "util/text.h"

#define MAX_RULES_TEXT (2 * KIB) /* so that the message has room for its end */

static int compare_samples(const void *left, const void *right)
{
    const struct sample *a = left, *b = right;
    if (a->group != b->group)
        return compare_u64(a->group, b->group);
    if (a->fingerprint != b->fingerprint)
        return compare_u64(a->fingerprint, b->fingerprint);
    return a->scale != b->scale ? compare_u64(a->scale, b->scale)
                                : compare_u64(a->object, b->object);
}

static uint32_t scale_of_rows(const struct layout *layout, const struct object_layout *object)
{
    const char *path = info_scale(object->info, 0);
    if (path)
        return catalog_find(layout->catalog, path, NULL);
    return object->info->fields.is_scale ? object->id : NOT_FOUND;
}

/* A dataset that another of its group indexes holds lists. It is no column of that table. */
static bool *find_indexed(const struct layout *layout)
{
    bool *indexed = xcalloc(layout->object_count, sizeof *indexed);
    for_each_object (object, layout) {
        vec_each (op, &object->ops) {
            if (op->base != NOT_FOUND && !op->is_key && op->base != object->id &&
                layout->objects[op->base].entry->parent == object->entry->parent)
                indexed[op->base] = true;
        }
    }
    return indexed;
}

void row_count_samples(const struct layout *layout, sample_list *samples)
{
    AUTO_FREE bool *indexed = find_indexed(layout);
    AUTO_VEC sample_list all = {0};
    for_each_object (object, layout) {
        struct sample sample = {.group = object->entry->parent,
                                .object = object->id,
                                .scale = scale_of_rows(layout, object),
                                .fingerprint = entry_rows_fingerprint(object->entry)};
        if (sample.fingerprint && object_is_filled(object->planned))
            sample.fingerprint += object->id;                /* its gaps are its own */
        if (text_ends_with(object->entry->path, ".seq_cnt")) /* a summary, and no column */
            continue;
        if (rule_is(object->planned->rule, FORM_INDPTR)) /* one entry more than its table */
            continue;
        if (object_is_column(object) && sample.fingerprint && !indexed[sample.object] &&
            !layout->allow_ragged)
            vec_append(&all, sample);
    }
    vec_sort(&all, compare_samples);

    for (size_t first = 0, end = 0; first < all.count; first = end) {
        size_t before = samples->count;
        for (; end < all.count && all.at[end].group == all.at[first].group; end++) {
            if (end == first || all.at[end].fingerprint != all.at[end - 1].fingerprint ||
                all.at[end].scale != all.at[end - 1].scale)
                vec_append(samples, all.at[end]);
        }
        if (samples->count == before + 1)
            samples->count = before;
    }
}

struct row_comparison {
    uint64_t agreements, differences;
    uint32_t input; /* of the first difference */
    uint64_t a_rows, b_rows;
};

/* Takes the rows in `input` off the front. */
static uint64_t pop_rows(struct blocks *blocks, uint32_t input)
{
    if (!blocks->count || blocks->at->head.input != input)
        return 0;
    blocks->count--;
    return blocks->at++->count[0];
}

/* Under -a, the earlier output speaks for all the files that it was made from. */
static uint64_t file_count(const struct input_set *set, uint32_t input)
{
    return set->inputs.at[input].is_earlier_output ? max_u64(1, set->earlier_inputs) : 1;
}

static struct row_comparison compare_rows(const struct input_set *set, struct blocks a,
                                          struct blocks b)
{
    struct row_comparison comparison = {0};
    while (a.count || b.count) {
        uint32_t input = (uint32_t)min_u64(a.count ? a.at->head.input : UINT32_MAX,
                                           b.count ? b.at->head.input : UINT32_MAX);
        uint64_t a_rows = pop_rows(&a, input), b_rows = pop_rows(&b, input);
        if (a_rows == b_rows)
            comparison.agreements += a_rows ? file_count(set, input) : 0;
        else if (comparison.differences++ == 0)
            comparison = (struct row_comparison){.agreements = comparison.agreements,
                                                 .differences = 1,
                                                 .input = input,
                                                 .a_rows = a_rows,
                                                 .b_rows = b_rows};
    }
    return comparison;
}

static bool is_filtered(const struct layout *layout, uint32_t group)
{
    vec_each (condition, &layout->plan->conditions) {
        const struct object_layout *tested = layout_find(layout, (*condition)->path);
        if (tested && tested->entry->parent == group)
            return true;
    }
    return false;
}

/* Why two datasets must have the same rows in every input, or NULL. */
static const char *tie_between(const struct layout *layout, const struct sample *a,
                               const struct sample *b, struct row_comparison comparison)
{
    if (a->scale == b->scale && a->scale != NOT_FOUND)
        return "share a dimension";
    if (comparison.agreements >= 2 && comparison.agreements > comparison.differences)
        return "match in most inputs";
    if (layout->objects[a->object].dims[0] == layout->objects[b->object].dims[0] &&
        is_filtered(layout, a->group))
        return "are one table to --where";
    return NULL;
}

/* For `shorter`, and for the columns beside it that have its rows, for which it is the sample. */
static char *fill_rules(const struct layout *layout, const struct object_layout *shorter,
                        const struct object_layout *longer)
{
    struct buffer rules = {0};
    for_each_object (object, layout) {
        if (object->entry->parent != shorter->entry->parent || !object_is_column(object) ||
            entry_rows_fingerprint(object->entry) != entry_rows_fingerprint(shorter->entry) ||
            rules.size > MAX_RULES_TEXT)
            continue;
        AUTO_FREE char *selector = selector_of(object->entry->path, NULL);
        AUTO_FREE char *fill = selector_suggest_with(selector, "fill", longer->entry->path);
        buffer_append_text(&rules, " --rule ");
        buffer_append_text(&rules, fill);
    }
    return buffer_take_text(&rules);
}

/* Allowing it would put the values of a dimension under the wrong coordinates. */
static char *way_out(const struct layout *layout, const struct object_layout *a,
                     const struct object_layout *b, struct row_comparison comparison,
                     bool shares_dimension)
{
    const char *last = shares_dimension ? "" : ", or give --allow-ragged";
    if (comparison.a_rows && comparison.b_rows)
        return text_format("mend that input%s", last);
    AUTO_FREE char *rules = comparison.a_rows ? fill_rules(layout, b, a) : fill_rules(layout, a, b);
    return text_format("mend that input, or fill the gap with%s%s", rules, last);
}

/* Returns whether it gave a notice. */
static bool check_pair(struct layout *layout, const struct sample *a, const struct sample *b,
                       struct row_comparison comparison, bool is_noticed)
{
    const struct object_layout *one = &layout->objects[a->object],
                               *other = &layout->objects[b->object];
    const char *tie = tie_between(layout, a, b, comparison);
    if (!comparison.differences || one->mismatch || other->mismatch ||
        (!tie && (comparison.agreements != 1 || is_noticed)))
        return false;
    AUTO_FREE char *start =
        text_format("%s: %s has %" PRIu64 " rows and %s has %" PRIu64 ", though they",
                    layout_input(layout, comparison.input), one->entry->path, comparison.a_rows,
                    other->entry->path, comparison.b_rows);
    AUTO_FREE char *advice =
        way_out(layout, one, other, comparison, a->scale == b->scale && a->scale != NOT_FOUND);
    bool is_absent = !comparison.a_rows || !comparison.b_rows;
    if (!tie && is_absent && !one->planned->rule && !other->planned->rule) {
        notices_doubt(layout->notices, one->entry->path,
                      "%s match in one input; if they are columns of one table, later rows slip "
                      "against each other, so %s",
                      start, advice);
        return true;
    }
    if (!tie) {
        notices_add(layout->notices, one->entry->path,
                    "%s match in one input; if they are columns of one table, later rows slip "
                    "against each other",
                    start);
        return true;
    }
    AUTO_FREE char *text =
        text_format("%s %s, so later rows would slip against each other; %s", start, tie, advice);
    notices_fault(layout->notices,
                  (comparison.a_rows < comparison.b_rows ? one : other)->entry->label, text);
    return false;
}

/* What tie_between goes by. Returns the least weight of the shared traits that can make a tie. */
static uint64_t list_traits(const struct layout *layout, const struct sample *sample,
                            const block_list *blocks, row_trait_list *traits)
{
    const uint64_t of_scale = UINT64_MAX, of_total = UINT64_MAX - 1, decisive = UINT32_MAX;
    struct blocks own = blocks_of(blocks, sample->object);
    traits->count = 0;
    vec_each (block, &own) {
        uint32_t input = block->head.input;
        if (block->count[0])
            vec_append(traits,
                       (struct row_trait){input, block->count[0], file_count(layout->set, input)});
    }
    uint64_t majority = traits->count / 2 + 1;
    if (sample->scale != NOT_FOUND)
        vec_append(traits, (struct row_trait){of_scale, sample->scale, decisive});
    if (is_filtered(layout, sample->group))
        vec_append(traits,
                   (struct row_trait){of_total, layout->objects[sample->object].dims[0], decisive});
    return majority;
}

static void check_group(struct layout *layout, const struct sample *samples, uint32_t count,
                        const block_list *blocks)
{
    AUTO(row_pairs_free) struct row_pairs pairs = {0};
    AUTO_VEC row_trait_list traits = {0};
    for (uint32_t i = 0; i < count; i++) {
        list_traits(layout, &samples[i], blocks, &traits);
        row_pairs_add(&pairs, &traits);
    }
    bool is_noticed = false;
    for (uint32_t i = 0, unlike = 0; i < count; i++) {
        const struct sample *a = &samples[i];
        while (unlike < count && samples[unlike].fingerprint == a->fingerprint)
            unlike++;
        uint64_t least = list_traits(layout, a, blocks, &traits);
        AUTO_VEC sample_numbers others =
            row_pairs_find(&pairs, &traits, unlike, is_noticed ? least : 1);
        vec_each (other, &others) {
            const struct sample *b = &samples[*other];
            struct row_comparison comparison = compare_rows(
                layout->set, blocks_of(blocks, a->object), blocks_of(blocks, b->object));
            is_noticed |= check_pair(layout, a, b, comparison, is_noticed);
        }
    }
}

/* The samples of one group have one layout rank, so this rank has the blocks of all or of none. */
void row_count_check(struct layout *layout, const sample_list *samples, const block_list *blocks)
{
    for (size_t first = 0, end = 0; first < samples->count; first = end) {
        bool is_here = false;
        for (; end < samples->count && samples->at[end].group == samples->at[first].group; end++)
            is_here |= blocks_of(blocks, samples->at[end].object).count > 0;
        if (is_here)
            check_group(layout, &samples->at[first], (uint32_t)(end - first), blocks);
    }
}

#include "plan/file_count.h"

#include <math.h>

#include "plan/rule_operands.h"
#include "read/rule_match.h"
#include "util/text.h"

/* Each value that the inputs have for the first thing that the count names is tried in turn. */
struct trial {
    struct operand_place place;
    const struct expression *leaf;
    const struct object_info *info;
};

static long double look_up(void *context, const struct expression *leaf)
{
    struct trial *trial = context;
    return leaf == trial->leaf ? info_number_at(trial->info, leaf->index)
                               : operand_first_number(&trial->place, leaf);
}

bool file_count_check(const struct plan *plan, struct error *error)
{
    const struct expectation *expected = NULL;
    vec_each (each, &plan->rules->expectations)
        expected = rule_match_holds_at_root(&each->condition, plan->catalog) ? each : expected;
    struct trial trial = {.place = {.catalog = plan->catalog, .path = "/"},
                          .leaf = expected ? expression_first_value(expected->count) : NULL};
    if (!trial.leaf)
        return true;
    AUTO_FREE char *path = path_beside("/", trial.leaf->selector.path);
    uint32_t id = catalog_find(plan->catalog, path, trial.leaf->selector.attribute);
    if (id == NOT_FOUND)
        return true;

    size_t skipped = plan->set->skipped.count, files = plan_file_count(plan) + skipped;
    for_each_variant (variant, &plan->catalog->entries.at[id]) {
        trial.info = variant_info(plan->catalog, variant);
        long double count = expression_value(expected->count, look_up, &trial);
        bool is_merged =
            plan->set->inputs.at[variant->first_input].is_earlier_output && variant->inputs == 1;
        if (!is_merged && count >= 1 && count != files)
            return fail(error,
                        "%s: %s says that the set has %s, but the merge has %zu, so rows or tiles "
                        "would be missing or mixed; give that set, or --expect %zu to go ahead",
                        plan_input(plan, variant->first_input), expected->count_text,
                        label_count((uint64_t)fminl(count, UINT32_MAX), "file").text, files,
                        plan->set->inputs.count + skipped -
                            plan->set->inputs.at->is_earlier_output);
    }
    return true;
}

#include "append.h"

#include <string.h>

#include "earlier_output.h"
#include "read/rule_match.h"
#include "util/log.h"
#include "util/text.h"

bool append_open(const struct options *options, struct input_set *set, struct manifest *earlier,
                 struct error *error)
{
    if (!earlier_output_load(options, set->output, earlier, error))
        return false;
    if (!earlier->inputs.count)
        log_notice("%s has no manifest, so an input that it holds already would come twice unseen",
                   set->output);

    vec_each (dataset, &earlier->datasets) {
        if (text_equal(dataset->rule, rule_kind_text(RULE_STACK)))
            vec_append(&set->earlier_stacks, xstrdup(dataset->path));
        if (text_equal(dataset->rule, rule_kind_text(RULE_FIRST)) ||
            text_equal(dataset->rule, rule_kind_text(RULE_SAME)))
            id_table_add(&set->earlier_singles, dataset->path, strlen(dataset->path));
    }
    return earlier_output_add(set, earlier, error);
}

static bool equal_but_for_blanks(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, " \t");
        b += strspn(b, " \t");
        if (*a != *b || !*a)
            return *a == *b;
    }
}

static bool lists_rule(const struct manifest *manifest, const char *text)
{
    vec_each (rule, &manifest->rules) {
        if (equal_but_for_blanks(text, *rule))
            return true;
    }
    return false;
}

/* A refusal made nothing. What was dropped may be absent now, and a --rule must match something. */
static bool is_idle_rule(const char *text, const struct catalog *catalog)
{
    struct rule_set set = {0};
    struct error unused;
    enum rule_kind kind =
        rule_set_add(&set, text, FROM_FILE, "", &unused) ? set.rules.at->kind : RULE_NONE;
    bool is_idle = kind == RULE_DROP;
    vec_each (entry, &catalog->entries)
        is_idle = is_idle && !rule_match_names(set.rules.at, catalog, entry);
    rule_set_free(&set);
    return is_idle || kind == RULE_REFUSE;
}

/* A later release's preset may do better than to keep the first input's. */
static bool is_replaced_by(const char *text, const struct rule *rule,
                           const struct manifest *earlier, const struct rule_set *rules)
{
    size_t selector_length = (size_t)(find_unescaped(text, "=") - text);
    return rule->precedence == FROM_PRESET && text_equal(earlier->preset, rules->preset) &&
           text_starts_with(text + selector_length, "=first") &&
           strncmp(text, rule->text, selector_length + 1) == 0;
}

bool append_check_same_rules(const struct scan_result *scan, const struct key_options *keys,
                             const struct manifest *earlier, struct error *error)
{
    const char *output = scan->set->output;
    if (earlier->reshaping.count)
        log_notice("%s was made with %s%s, which does not apply to the new rows", output,
                   earlier->reshaping.at[0], earlier->reshaping.count > 1 ? " and more" : "");
    if (earlier->key && !keys->text)
        return fail(error, "%s was merged with -k %s, which the new rows need too; give it again",
                    output, earlier->key);
    vec_each (text, &earlier->rules) {
        bool is_kept = false;
        vec_each (rule, &scan->rules.rules)
            is_kept |= equal_but_for_blanks(rule->text, *text) ||
                       is_replaced_by(*text, rule, earlier, &scan->rules);
        if (is_kept || is_idle_rule(*text, &scan->catalog))
            continue;
        AUTO_FREE char *along =
            text_starts_with(*text, "/**=along:") ? text_quote(strchr(*text, ':') + 1) : NULL;
        if (along && text_equal(earlier->preset, "netcdf") && text > earlier->rules.at &&
            text_equal(text[-1], "/**=same"))
            return fail(
                error, "%s was joined along a coordinate, as the new rows must be; give --along %s",
                output, along);
        if (earlier->preset && !scan->rules.preset)
            return fail(error,
                        "%s was merged by a preset, which the new rows need too; give --rules %s",
                        output, earlier->preset);
        return fail(error,
                    "%s was merged by the rule %s, which the new rows need too; give the same "
                    "rules again, or delete its manifest to change them",
                    output, *text);
    }
    return true;
}

void append_keep_idle_rules(struct manifest *manifest, const struct manifest *earlier)
{
    vec_each (text, &earlier->rules) {
        if (!lists_rule(manifest, *text))
            vec_append(&manifest->rules, manifest_keep(manifest, *text));
    }
}

/* Whether a rule needs each earlier file's own values, which only the same rule would have kept. */
static bool comes_too_late(const struct rule *rule, const struct output_object *object,
                           const struct manifest *earlier)
{
    if (!rule || lists_rule(earlier, rule->text) || object_picks_text(object))
        return false;
    return rule->kind == RULE_SUM || rule->kind == RULE_MIN || rule->kind == RULE_MAX ||
           rule->kind == RULE_OFFSET ||
           (rule->kind == RULE_CONCAT && object->info->fields.rank == 0 && !object->extends_stack);
}

bool append_check_new_rules(const struct plan *plan, const struct manifest *earlier,
                            struct error *error)
{
    if (plan->set->earlier_inputs < 2)
        return true;
    for_each_object (object, plan) {
        if (object->action < ACTION_VALUE ||
            !plan->set->inputs.at[object->entry->variants->first_input].is_earlier_output)
            continue;
        const struct rule *late =
            comes_too_late(object->rule, object, earlier) ? object->rule : NULL;
        vec_each (op, &object->ops)
            late = comes_too_late(op->rule, object, earlier) ? op->rule : late;
        if (late)
            return fail(error,
                        "%s: %s was merged without the rule '%s', which cannot be applied to the "
                        "earlier files now; merge all the files again without -a",
                        plan->set->output, object->entry->label, late->text);
    }
    return true;
}

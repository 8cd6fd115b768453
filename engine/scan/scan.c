#include "scan/scan.h"

#include "comm/comm.h"
#include "keys/key_datasets.h"
#include "options/rules_file.h"
#include "read/catalog_file.h"
#include "read/rule_match.h"
#include "util/log.h"
#include "util/text.h"

static void encode_catalog(const void *catalog, struct buffer *encoded)
{
    catalog_encode(catalog, encoded);
}

static void absorb_catalog(void *catalog, struct bytes encoded)
{
    catalog_absorb(catalog, encoded);
}

static bool scan_one(struct merge *merge, uint32_t number, struct catalog *own, struct error *error)
{
    const struct options *options = merge->options;
    struct input_file source = {&merge->set->inputs.at[number], number,
                                .rules = merge->moving_rules, .set = merge->set};
    const strings none = {0};
    const strings *stacks = source.input->is_earlier_output ? &merge->set->earlier_stacks : &none;
    size_t first = merge->input_entries.count;
    bool ok =
        input_file_open(&source, options->allow_unclosed, error) &&
        catalog_add_file(&source, stacks, own, &merge->input_entries, error) &&
        key_datasets_add(options, source.input->label, own, &merge->input_entries, first, error);
    input_file_close(&source);
    return ok;
}

/* With --skip-damaged it goes on, so that one pass finds all the files to leave out. */
static bool scan_own(struct merge *merge, struct catalog *own, struct error *error)
{
    bool ok = true;
    size_t count = merge->set->inputs.count;
    for (uint32_t number = 0; number < count; number++) {
        if (input_scan_rank(&merge->set->inputs.at[number], comm_topology()) != comm_rank())
            continue;
        log_progress("scanning", (double)number * comm_size() / (double)count);
        if (scan_one(merge, number, own, error))
            continue;
        ok = false;
        if (!merge->options->skip_damaged || error->code != ERROR_DAMAGED_INPUT)
            break;
        put_u64(&merge->damage, number);
        put_string(&merge->damage, error->text);
    }
    return ok;
}

static bool make_catalog(struct merge *merge, struct error *error)
{
    struct catalog own = {0};
    merge->input_entries.count = 0;
    merge->moving_rules = NULL;
    catalog_free(&merge->catalog);
    vec_each (rule, &merge->rules.rules)
        merge->moving_rules = rule->kind == RULE_PER_RANK ? &merge->rules : merge->moving_rules;

    bool ok = comm_all_ok(scan_own(merge, &own, error), error);
    if (ok) {
        /* Folding only adds to `own`, so the numbers in the holdings stay good. */
        AUTO_BUFFER struct buffer all = {0};
        comm_reduce(&own, encode_catalog, absorb_catalog);
        if (comm_is_root())
            catalog_encode(&own, &all);
        comm_bcast(&all);
        catalog_absorb(&merge->catalog, buffer_bytes(&all));
        catalog_finalize(&merge->catalog);
        catalog_translate(&own, &merge->catalog, &merge->input_entries);
    }
    catalog_free(&own);
    return ok;
}

/* Finds the most specific preset, if any fits. */
static bool recognise(const struct catalog *catalog, char **best, struct error *error)
{
    AUTO_STRINGS strings names = {0};
    presets_list(&names);
    size_t best_score = 0;
    vec_each (name, &names) {
        struct rule_set preset = {0};
        bool ok = preset_read(&preset, *name, error);
        size_t score = ok ? preset_score(&preset, catalog) : 0;
        if (score > best_score) {
            best_score = score;
            free(*best);
            *best = xstrdup(*name);
        }
        rule_set_free(&preset);
        if (!ok)
            return false;
    }
    return true;
}

/* One rank reads the files, since they may be on its node alone. */
static void share_rules(struct rule_set *set)
{
    AUTO_BUFFER struct buffer message = {0};
    if (comm_is_root())
        rule_set_encode(set, &message);
    comm_bcast(&message);
    rule_set_free(set);
    rule_set_decode(set, buffer_bytes(&message));
}

static bool read_given_rules(struct merge *merge, struct error *error)
{
    bool ok = true;
    vec_each (name, &merge->options->rule_files)
        ok = ok && rules_read_named(&merge->rules, *name, error);
    vec_each (text, &merge->options->rules)
        ok = ok && rule_set_add(&merge->rules, *text, FROM_OPTION, "--rule", error);
    return ok;
}

static bool may_recognise(const struct merge *merge)
{
    vec_each (name, &merge->options->rule_files) {
        if (text_equal(*name, "none"))
            return false;
    }
    return !merge->rules.preset;
}

bool scan_inputs(struct merge *merge, struct error *error)
{
    inputs_share_out(merge->set, comm_topology());
    if (!comm_all_ok(!comm_is_root() || read_given_rules(merge, error), error))
        return false;
    share_rules(&merge->rules);
    if (!make_catalog(merge, error))
        return false;
    if (!may_recognise(merge))
        return true;

    size_t given = merge->rules.rules.count;
    AUTO_FREE char *preset = NULL;
    if (!comm_all_ok(!comm_is_root() || (recognise(&merge->catalog, &preset, error) &&
                                         (!preset || preset_read(&merge->rules, preset, error))),
                     error))
        return false;
    share_rules(&merge->rules);
    if (merge->rules.preset)
        log_notice("these files are merged by the preset %s; --dry-run shows its rules, and "
                   "--rules none turns it off",
                   merge->rules.preset);
    for (size_t i = given; i < merge->rules.rules.count; i++) {
        if (merge->rules.rules.at[i].kind == RULE_PER_RANK) /* the paths have changed */
            return make_catalog(merge, error);
    }
    return true;
}

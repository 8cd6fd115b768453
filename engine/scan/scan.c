#include "scan/scan.h"

#include <errno.h>

#include "comm/comm.h"
#include "options/rules_file.h"
#include "read/catalog_file.h"
#include "read/rule_match.h"
#include "scan/netcdf.h"
#include "scan/shared_catalog.h"
#include "util/log.h"
#include "util/text.h"
#include "verify/fingerprint.h"
#include "verify/manifest.h"

struct scanner {
    struct scan_result *scan;
    const struct options *options;
    struct catalog_hook hook;
    struct buffer *damage;
};

/* The rules if one of them is per-rank, or else NULL. */
static const struct rule_set *moving_rules(const struct scan_result *scan)
{
    return rule_set_has(&scan->rules, RULE_PER_RANK) ? &scan->rules : NULL;
}

struct reader *scan_new_reader(const struct scan_result *scan, unsigned threads)
{
    return reader_new(scan->set, moving_rules(scan), &scan->conversions, threads);
}

char *scan_output_path(const struct scan_result *scan, uint32_t input, const char *path)
{
    const struct input_file file = {.input = &scan->set->inputs.at[input],
                                    .rules = moving_rules(scan)};
    return input_file_output_path(&file, path, NULL);
}

static bool has_only_empty_arrays(const struct catalog *catalog, const input_entry_list *entries,
                                  size_t first)
{
    bool has_arrays = false;
    for (size_t i = first; i < entries->count; i++) {
        const struct object_fields *fields = &catalog->infos.at[entries->at[i].info].fields;
        if (fields->kind != KIND_DATASET || fields->rank <= 0)
            continue;
        if (!fields->is_empty)
            return false;
        has_arrays = true;
    }
    return has_arrays;
}

static bool scan_one(const struct scanner *scanner, uint32_t number, struct catalog *own,
                     struct error *error)
{
    struct scan_result *scan = scanner->scan;
    const struct input *input = &scan->set->inputs.at[number];
    AUTO(input_file_close)
    struct input_file file = {.input = input,
                              .number = number,
                              .rules = moving_rules(scan),
                              .set = scan->set,
                              .describes_all_storage = scanner->options->reversible};
    const strings none = {0};
    const strings *stacks = input->is_earlier_output ? &scan->set->earlier_stacks : &none;
    size_t first = scan->input_entries.count;
    if (!input_file_open(&file, scanner->options->allow_unclosed, error))
        return false;
    if (!catalog_add_file(&file, stacks, own, &scan->input_entries, error))
        return false;
    if (scanner->options->reversible && file.is_catalog_verbatim && !input->is_earlier_output) {
        for (size_t i = first; i < scan->input_entries.count; i++)
            vec_append(&scan->original_entries, scan->input_entries.at[i]);
    }
    if (has_only_empty_arrays(own, &scan->input_entries, first))
        scan->fingerprints[number] = FINGERPRINT_EMPTY;
    else if (!fingerprint_take(file.fd, input->id.size, &scan->fingerprints[number]))
        return input_file_cannot_open(&file, errno, error);
    if (!input->is_earlier_output)
        netcdf_add_stack_dimension(&scan->rules, own, &scan->input_entries, first);
    return scanner->hook.add(scanner->hook.context, input, own, &scan->input_entries, first, error);
}

static bool scan_own(const struct scanner *scanner, struct catalog *own, struct error *error)
{
    const struct input_set *set = scanner->scan->set;
    bool ok = true;
    for (uint32_t number = 0; number < set->inputs.count; number++) {
        if (input_scan_rank(&set->inputs.at[number], comm_topology()) != comm_rank())
            continue;
        log_progress("scanning", (double)number * comm_size() / (double)set->inputs.count);
        if (scan_one(scanner, number, own, error))
            continue;
        ok = false;
        if (!scanner->options->skip_damaged || error->code != ERROR_DAMAGED_INPUT)
            break;
        put_u64(scanner->damage, number);
        put_string(scanner->damage, error->text);
    }
    return ok;
}

static bool make_catalog(const struct scanner *scanner, struct error *error)
{
    struct scan_result *scan = scanner->scan;
    AUTO(catalog_free) struct catalog own = {0};
    scan->input_entries.count = scan->original_entries.count = 0;
    catalog_free(&scan->original_catalog);
    free(scan->fingerprints);
    scan->fingerprints = xcalloc(scan->set->inputs.count, sizeof *scan->fingerprints);
    if (!comm_all_ok(scan_own(scanner, &own, error), error))
        return false;
    comm_allreduce_sum(scan->fingerprints, scan->set->inputs.count);
    shared_catalog_make(scan, &own);
    if (scan->original_entries.count) {
        scan->original_catalog = own;
        own = (struct catalog){0};
    }
    return true;
}

/* Adds the rules of the most specific preset, if any fits. */
static bool read_best_preset(struct scan_result *scan, const struct options *options,
                             struct error *error)
{
    AUTO_STRINGS strings names = {0};
    if (options->along) /* which says that the files are no tiles */
        vec_append(&names, xstrdup("netcdf"));
    else
        presets_list(&names);
    if (!names.count)
        log_notice("no presets are installed, so no format's own rules apply; run make install, or "
                   "set H5CONCAT_PRESETS to the source's etc/rules, or give --rules none");
    const char *best = NULL;
    size_t best_score = 0;
    vec_each (name, &names) {
        AUTO(rule_set_free) struct rule_set preset = {0};
        if (!preset_read(&preset, *name, error))
            return false;
        size_t score = rule_match_preset_score(&preset, &scan->catalog);
        if (score > best_score) {
            best_score = score;
            best = *name;
        }
    }
    return !best || preset_read(&scan->rules, best, error);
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

static bool read_given_rules(struct rule_set *rules, const struct options *options,
                             struct error *error)
{
    vec_each (name, &options->rule_files) {
        if (!rules_read_named(rules, *name, error))
            return false;
    }
    vec_each (text, &options->rules) {
        if (!rule_set_add(rules, *text, FROM_OPTION, "--rule", error))
            return false;
    }
    return true;
}

bool scan_inputs(struct scan_result *scan, const struct input_set *set,
                 const struct options *options, struct catalog_hook hook, struct buffer *damage,
                 struct error *error)
{
    const struct scanner scanner = {
        .scan = scan, .options = options, .hook = hook, .damage = damage};
    scan->set = set;
    if (!comm_all_ok(!comm_is_root() || read_given_rules(&scan->rules, options, error), error))
        return false;
    share_rules(&scan->rules);
    if (!make_catalog(&scanner, error))
        return false;
    if (scan->rules.preset || options->skips_presets)
        return true;

    size_t given = scan->rules.rules.count;
    if (!comm_all_ok(!comm_is_root() || read_best_preset(scan, options, error), error))
        return false;
    share_rules(&scan->rules);
    if (scan->rules.preset)
        log_notice("these files are merged by the preset %s; --dry-run shows its rules, and "
                   "--rules none turns it off",
                   scan->rules.preset);
    for (size_t i = given; i < scan->rules.rules.count; i++) {
        if (scan->rules.rules.at[i].kind == RULE_PER_RANK) /* the paths have changed */
            return make_catalog(&scanner, error);
    }
    return !shared_catalog_lacks_values(scan) || make_catalog(&scanner, error);
}

void scan_result_free(struct scan_result *scan)
{
    catalog_free(&scan->catalog);
    catalog_free(&scan->original_catalog);
    free(scan->original_entries.at);
    rule_set_free(&scan->rules);
    free(scan->input_entries.at);
    free(scan->fingerprints);
    conversions_free(&scan->conversions);
    *scan = (struct scan_result){0};
}

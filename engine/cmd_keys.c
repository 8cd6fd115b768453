/* h5concat keys: writes each merged file again in its place, with the datasets of -k added. */
#include <string.h>

#include "comm/comm.h"
#include "command.h"
#include "earlier_output.h"
#include "merge.h"
#include "read/input_file.h"
#include "util/log.h"

static bool open_file(const struct options *options, struct input_set *set,
                      struct manifest *earlier, struct error *error)
{
    if (!earlier_output_load(options, set->output, earlier, error))
        return false;
    return earlier_output_add(set, earlier, error);
}

/* The file's rules were not applied again, but a later -a must still know them. */
static void keep_rules(struct manifest *manifest, const struct manifest *earlier)
{
    if (!earlier->inputs.count)
        return;
    manifest->preset = manifest_keep(manifest, earlier->preset);
    manifest->rules.count = 0;
    vec_each (rule, &earlier->rules)
        vec_append(&manifest->rules, manifest_keep(manifest, *rule));

    AUTO(id_table_free) struct id_table paths = {0};
    vec_each (dataset, &manifest->datasets)
        id_table_add(&paths, dataset->path, strlen(dataset->path));
    vec_each (old, &earlier->datasets) {
        uint32_t id = id_table_find(&paths, old->path, strlen(old->path));
        if (id != NOT_FOUND)
            manifest->datasets.at[id].rule = manifest_keep(manifest, old->rule);
    }
}

static bool add_keys(const struct options *options, const char *path)
{
    struct input file;
    struct error error;
    if (!comm_all_ok(input_from_path(&file, path, path, &error), &error)) {
        log_error("%s", error.text);
        return false;
    }
    AUTO(sets_free) set_list sets = {0};
    vec_append(&sets, (struct input_set){.output = xstrdup(path)});
    const struct merge_request request = {
        .options = options, .set = sets.at, .open_earlier = open_file, .carry_over = keep_rules};
    return merge_set(&request);
}

static bool run(const struct options *given)
{
    struct options options = *given;
    options.append = false;
    options.verify = !options.no_verify; /* the file may be the only copy */
    options.keys.renews = options.force;
    options.skips_presets = true; /* their work has been done */

    bool all_ok = true;
    vec_each (path, &options.inputs)
        all_ok &= add_keys(&options, *path);
    return all_ok;
}

const struct command cmd_keys = {
    .options = "key, key-missing, key-counts, key-scope, key-window, key-from, key-skip, device, "
               "force, reversible, no-reversible, dry-run, verify, no-verify, stats, rule, rules, "
               "expect, allow-ragged, allow-unclosed, strict, codec, deflate, compress-from, "
               "contiguous, chunk-rows, stripe-count, stripe-size, buffer, threads, quiet",
    .run = run,
};

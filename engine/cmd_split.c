/* h5concat split: writes the inputs of a reversible merge again. */
#include "command.h"
#include "split/names.h"
#include "split/split.h"
#include "util/log.h"
#include "util/text.h"
#include "verify/manifest_json.h"

static bool split(const struct options *options, const char *merged, struct error *error)
{
    double start = clock_seconds();
    AUTO(manifest_free) struct manifest manifest = {0};
    if (!manifest_load(merged, &manifest, error))
        return false;
    AUTO_STRINGS strings names = {0};
    split_names(&manifest, &names);
    const struct split_request request = {.merged = merged,
                                          .folder = options->output ? options->output : ".",
                                          .manifest = &manifest,
                                          .resources = resources_of(options),
                                          .names = &names,
                                          .is_durable = true};
    AUTO(notices_free) struct notices notices = {0};
    uint64_t bytes, count = 0;
    if (!split_files(&request, &bytes, &notices, error))
        return false;

    vec_each (input, &manifest.inputs) {
        if (input->damage)
            notices_add(&notices, input->path, "%s does not come back, since the merge skipped it",
                        input->path);
        count += !input->damage;
    }
    notices_log(&notices, false);
    if (!options->quiet)
        log_result("h5concat: split %s into %s in %s: %s, %.2f s, checked against the originals",
                   merged, label_count(count, "file").text, request.folder, label_bytes(bytes).text,
                   clock_seconds() - start);
    return true;
}

static bool run(const struct options *options)
{
    struct error error;
    if (split(options, options->inputs.at[0], &error))
        return true;
    log_error("%s", error.text);
    return false;
}

const struct command cmd_split = {.options = "output, buffer, threads, quiet", .run = run};

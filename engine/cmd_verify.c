#include "cmd_verify.h"

#include <errno.h>
#include <unistd.h>

#include "comm/comm.h"
#include "command.h"
#include "util/log.h"
#include "util/notices.h"
#include "util/text.h"
#include "verify/annex_verify.h"
#include "verify/manifest_json.h"
#include "verify/part_set.h"
#include "verify/seq_order.h"
#include "verify/verify.h"

static void report_match(const char *output, const struct manifest *manifest, bool quiet)
{
    size_t unsummed = 0;
    vec_each (dataset, &manifest->datasets) {
        if (dataset->checksum_of == CHECKSUM_NONE && unsummed++ < MAX_NOTICES)
            log_notice(
                "%s: %s has no checksum, so its values are not verified: it has the right shape, "
                "and can be read; a merge with --verify gives one to chunks that it copies",
                output, dataset->path);
    }
    AUTO_FREE char *exception =
        text_format(", of which %zu without a checksum, and so NOT verified", unsummed);
    if (!quiet)
        log_result("h5concat: %s matches its manifest: %s%s", output,
                   label_count(manifest->datasets.count, "dataset").text,
                   unsummed ? exception : "");
}

bool cmd_verify_values(const struct options *options, const char *path, struct manifest *manifest,
                       struct notices *faults, struct error *error)
{
    if (!manifest_load(path, manifest, error))
        return false;
    if (!verify_file(path, path, manifest, resources_of(options), faults, error))
        return false;
    report_match(path, manifest, options->quiet);
    return true;
}

/* The data is sound without either, and a user may have meant to delete the undo file. */
static bool check_annexes(const char *path, const struct manifest *manifest, struct error *error)
{
    if (!verify_origins(path, path, manifest, error))
        log_notice("%s has lost the origins of its rows, as after h5repack, so h5concat which "
                   "cannot trace them",
                   path);
    AUTO_FREE char *undo = manifest_undo_path(path);
    if (manifest->undo.version &&
        comm_any(comm_is_root() && access(undo, F_OK) != 0 && errno == ENOENT)) {
        log_notice("%s is missing, so the merge cannot be undone", undo);
        return true;
    }
    return verify_undo(undo, path, manifest, error);
}

static bool verify_one(const struct options *options, const char *path,
                       struct id_table *checked_sets, struct notices *faults, struct error *error)
{
    AUTO(manifest_free) struct manifest manifest = {0};
    if (!cmd_verify_values(options, path, &manifest, faults, error))
        return false;
    if (!check_annexes(path, &manifest, error))
        return false;
    if (!seq_order_check(path, &manifest, resources_of(options).threads, options->quiet, error))
        return false;
    return part_set_check(path, &manifest.part, checked_sets, error);
}

static bool run(const struct options *options)
{
    AUTO(id_table_free) struct id_table checked_sets = {0};
    bool all_ok = true;
    vec_each (path, &options->inputs) {
        struct error error;
        AUTO(notices_free) struct notices faults = {0};
        if (!verify_one(options, *path, &checked_sets, &faults, &error)) {
            notices_log_faults(&faults, &error, true);
            all_ok = false;
        }
    }
    return all_ok;
}

const struct command cmd_verify = {.options = "buffer, threads, quiet", .run = run};

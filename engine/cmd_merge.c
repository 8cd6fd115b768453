/* h5concat without a command word: merges each set of inputs into its output. */
#include "checkpoint_save.h"
#include "comm/comm.h"
#include "command.h"
#include "live.h"
#include "merge.h"
#include "publish/removal.h"
#include "scan/find.h"
#include "side_by_side.h"
#include "util/log.h"
#include "util/text.h"

/* Two names can be one file, through a link or where letter case does not count. */
static void refuse_second_writing(const struct options *options, struct input_set *set,
                                  const struct id_table *written)
{
    struct file_id id;
    bool is_written = options->force && written->keys.count && file_id_read(set->output, &id) &&
                      id_table_find(written, &id, sizeof id) != NOT_FOUND;
    if (comm_any(is_written) && !set->refusal)
        set->refusal = text_format(
            "%s is the file that another set has just become; give the sets outputs of their own",
            set->output);
}

/* A site gives its options to every job, so there an idle one is no slip. */
static void notice_idle_options(const struct options *options)
{
    if (options->job_folder)
        return;
    const struct storage_options *storage = &options->storage;
    if (options->rows.scratch && !options_move_rows(&options->rows) && !storage->contiguous &&
        storage->chunk_rows == UNSET && !options->rows.boxes.points.count)
        log_notice("--scratch has no effect, since no rows move");
    if (storage->contiguous && codec_spec_option(&storage->codec))
        log_notice("%s has no effect, since -c does not compress",
                   codec_spec_option(&storage->codec));
    if (options->keys.device != DEVICE_AUTO && !options->keys.text)
        log_notice("--device has no effect without -k");
}

/* They go first, since the time may run out. */
static bool merge_checkpoints(const struct options *options, const set_list *others)
{
    AUTO(checkpoints_free) struct checkpoints checkpoints = {0};
    struct error error;
    bool all_ok = checkpoints_find(&checkpoints, options, others, &error);
    if (!all_ok)
        log_error("%s", error.text);
    else if (options->job_checkpoint && !checkpoints.sets.count && !options->job_failed)
        log_notice("the job has left no checkpoint, since no file in its folder matches %s",
                   checkpoints.spec.pattern);
    vec_each (set, &checkpoints.sets)
        all_ok &= checkpoints_merge(&checkpoints, (struct merge_request){.set = set});
    return all_ok;
}

/* `written` has the outputs so far, on the root rank. */
static bool merge_alone(const struct options *options, struct input_set *set,
                        struct id_table *written)
{
    const struct merge_request request = merge_request_for(options, set);
    refuse_second_writing(options, set, written);
    bool ok = merge_set(&request);
    struct file_id id;
    if (ok && comm_is_root() && !options->dry_run && file_id_read(set->output, &id))
        id_table_add(written, &id, sizeof id);
    return ok;
}

static bool run(const struct options *options)
{
    notice_idle_options(options);
    if (options->job_folder)
        removal_restore_hidden(options->job_folder);
    if (options->job_live) {
        live_merge(options);
        return true;
    }
    struct error error;
    AUTO(sets_free) set_list sets = {0};
    /* Even with no input found, a killed merge may have left work to finish. */
    if (!find_sets(options, &sets, &error))
        vec_append(&sets, (struct input_set){.output = find_output(options),
                                             .refusal = xstrdup(error.text)});
    bool all_ok = merge_checkpoints(options, &sets);
    AUTO(id_table_free) struct id_table written = {0};
    for (size_t done = 0, count; done < sets.count; done += count) {
        count = side_by_side_count(options, sets.at + done, sets.count - done);
        all_ok &= count > 1 ? side_by_side_merge(options, sets.at + done, count)
                            : merge_alone(options, sets.at + done, &written);
    }
    return all_ok;
}

const struct command cmd_merge = {.run = run};

#include "scan/job_outputs.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "comm/comm.h"
#include "options/output_names.h"
#include "util/log.h"
#include "util/paths.h"
#include "util/text.h"
#include "verify/manifest_json.h"

#define SECOND_NS UINT64_C(1000000000)

static char *first_file(const struct options *options, const char *output)
{
    return options->rows.parts ? output_names_fill(output, 0) : xstrdup(output);
}

static bool exists(const struct options *options, const char *output)
{
    AUTO_FREE char *path = first_file(options, output);
    return comm_any(comm_is_root() && access(path, F_OK) == 0);
}

/* Each run of a job has a folder of its own, so a manifest that names that is this run's. */
static bool has_read_from_buffer(const struct options *options, const struct input_set *set,
                                 const struct manifest *manifest)
{
    AUTO(id_table_free) struct id_table folders = {0};
    vec_each (input, &set->inputs) {
        AUTO_FREE char *folder = path_folder(input->absolute_path);
        if (input->is_in_job_folder)
            id_table_add(&folders, folder, strlen(folder));
    }
    vec_each (input, &manifest->inputs) {
        AUTO_FREE char *folder = path_folder(input->path);
        if (input->is_to_be_removed &&
            (path_is_inside(folder, options->job_origin) ||
             id_table_find(&folders, folder, strlen(folder)) != NOT_FOUND))
            return true;
    }
    return false;
}

static bool is_own(const struct options *options, const struct input_set *set, const char *output)
{
    AUTO_FREE char *path = first_file(options, output);
    AUTO_FREE char *listing = manifest_path(path);
    AUTO(manifest_free) struct manifest manifest = {0};
    bool is_found = comm_is_root() && access(path, F_OK) == 0 && manifest_read(listing, &manifest);
    /* The numbers of jobs come round again, and with them the folders. */
    bool is_older = manifest.output.modified_ns / SECOND_NS < (uint64_t)options->job_start;
    return comm_any(is_found && !(is_older && (options->force || options->append)) &&
                    has_read_from_buffer(options, set, &manifest));
}

static char *restart_name(const char *output, int64_t number)
{
    AUTO_FREE char *mark = text_format("restart-%" PRId64, number);
    return path_marked(output, mark);
}

static bool adopt_if_own(const struct options *options, struct input_set *set, const char *output)
{
    if (!is_own(options, set, output))
        return false;
    free(set->output);
    set->output = xstrdup(output);
    set->is_published = true;
    set->is_partial = false;
    return true;
}

/* True if the set has its name. A job that goes on from a checkpoint takes the first that is free.
 */
static bool try_restart_name(const struct options *options, struct input_set *set, int64_t number)
{
    const char *when = options->job_restarts ? "the job was requeued" : "this job";
    AUTO_FREE char *whole = restart_name(set->whole_output, number);
    if (options->job_folder && !options->job_keeps_inputs && adopt_if_own(options, set, whole))
        return true;
    if (!exists(options, set->output))
        return true;
    if (options->force) {
        log_notice("%s is there from before %s, and --force replaces it", set->output, when);
        return true;
    }
    AUTO_FREE char *beside = restart_name(set->output, number);
    if (options->job_checkpoint && exists(options, beside))
        return false;
    log_notice("%s is there from before %s, so this run's is %s", set->output, when, beside);
    free(set->output);
    set->output = xstrdup(beside);
    return true;
}

void job_outputs_choose(const struct options *options, struct input_set *set)
{
    bool may_be_own = options->job_folder && !options->job_keeps_inputs;
    if (!set->inputs.count || options->are_for_checkpoints ||
        (may_be_own && adopt_if_own(options, set, set->whole_output)) ||
        !(options->job_restarts || options->job_checkpoint) || options->append)
        return;
    for (int64_t number = options->job_restarts ? options->job_restarts : 1;
         !try_restart_name(options, set, number);)
        number++;
}

typedef VEC(bool) flag_list;

static struct bytes file_key(struct buffer *key, const char *path, uint64_t size, uint64_t time)
{
    key->size = 0;
    put_string(key, path_name(path));
    put_u64(key, size);
    put_u64(key, time);
    return buffer_bytes(key);
}

static void list_files_of(const struct manifest *manifest, bool by_size, struct id_table *known,
                          flag_list *is_merged)
{
    AUTO_BUFFER struct buffer scratch = {0};
    vec_each (listed, &manifest->inputs) {
        /* A copy may be on a file system that keeps whole seconds. */
        const uint64_t time = listed->id.modified_ns, times[] = {time, time - time % SECOND_NS};
        for (size_t i = 0; i < COUNT_OF(times); i++) {
            struct bytes key =
                file_key(&scratch, listed->path, by_size ? listed->id.size : 0, times[i]);
            if (id_table_add(known, key.data, key.size) == is_merged->count)
                vec_append(is_merged, !listed->damage);
        }
    }
}

static uint32_t find_file(const struct id_table *known, const struct input *input, bool by_size)
{
    AUTO_BUFFER struct buffer scratch = {0};
    struct bytes key =
        file_key(&scratch, input->path, by_size ? input->id.size : 0, input->id.modified_ns);
    return id_table_find(known, key.data, key.size);
}

size_t job_outputs_count_listed(const struct input_set *set, const struct manifest *manifest)
{
    AUTO(id_table_free) struct id_table known = {0};
    AUTO_VEC flag_list is_merged = {0};
    list_files_of(manifest, false, &known, &is_merged);
    size_t count = 0;
    vec_each (input, &set->inputs)
        count += find_file(&known, input, false) != NOT_FOUND;
    return count;
}

bool job_outputs_check_inputs(const struct input_set *set, struct manifest *manifest,
                              struct error *error)
{
    AUTO(id_table_free) struct id_table known = {0};
    AUTO_VEC flag_list is_merged = {0};
    list_files_of(manifest, !set->is_restored, &known, &is_merged);
    manifest->inputs.count = 0;
    vec_each (input, &set->inputs) {
        uint32_t id = find_file(&known, input, !set->is_restored);
        if (id >= is_merged.count)
            return fail_with_code(
                error, ERROR_WRITTEN_LATE,
                "%s was written after its set was published as %s, which lacks that; the "
                "file is kept, so add it with -a or merge it into another output, and merge "
                "no program live that goes back to its files",
                input->label, set->output);
        if (is_merged.at[id])
            vec_append(&manifest->inputs, manifest_input_of(input, comm_topology()));
    }
    return true;
}

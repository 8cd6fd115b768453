#include "publish/replace_check.h"

#include <string.h>
#include <unistd.h>

#include "util/paths.h"
#include "util/text.h"
#include "verify/manifest_json.h"

/* An input on another node cannot be looked for, and counts as gone. */
static bool is_removed(const struct manifest_input *input)
{
    /* Under -a, release 0.1.0 dropped the marks. It wrote no fingerprints. */
    bool may_be_marked = input->is_earlier && !input->fingerprint && !input->damage;
    return (manifest_input_is_marked(input) || may_be_marked) &&
           (input->node || access(input->path, F_OK) != 0);
}

/* With `names`, one that has no namesake among them, as it would have after a new run. */
static const struct manifest_input *first_removed_input(const struct manifest *manifest,
                                                        const struct id_table *names)
{
    vec_each (input, &manifest->inputs) {
        const char *name = path_name(input->path);
        if ((!names || id_table_find(names, name, strlen(name)) == NOT_FOUND) && is_removed(input))
            return input;
    }
    return NULL;
}

static bool has_marks(const struct manifest *manifest)
{
    vec_each (input, &manifest->inputs) {
        if (manifest_input_is_marked(input))
            return true;
    }
    return false;
}

bool replace_may_have_removed(const struct locked_file *file)
{
    AUTO(manifest_free) struct manifest manifest = {0};
    return !manifest_read(file->manifest, &manifest) || has_marks(&manifest);
}

/* An input that the earlier merge skipped, or that outlived its removal, though copied or touched.
 */
static bool is_left_over(const struct input *input, const struct manifest_input *listed)
{
    uint64_t fingerprint;
    if (listed->damage)
        return text_equal(input->absolute_path, listed->path);
    return manifest_input_is_marked(listed) && input->id.size == listed->id.size &&
           (input->id.modified_ns == listed->id.modified_ns ||
            (fingerprint_of_path(input->path, input->id.size, &fingerprint) &&
             fingerprint == listed->fingerprint));
}

/* A retry that finds only some of the inputs must not take the place of the merge that had all. */
static bool check_no_leftover(const char *output, const struct manifest *manifest,
                              const struct input_set *set, struct error *error)
{
    AUTO(id_table_free) struct id_table names = {0};
    AUTO_VEC VEC(const struct input *) by_name = {0};
    vec_each (input, &set->inputs) {
        const char *name = path_name(input->path);
        if (id_table_add(&names, name, strlen(name)) == by_name.count)
            vec_append(&by_name, input);
    }
    const struct manifest_input *removed = first_removed_input(manifest, NULL);
    const struct input *left = removed ? manifest_find_input(manifest, set, MERGED) : NULL;
    const struct manifest_input *lost =
        removed && !left ? first_removed_input(manifest, &names) : NULL;
    vec_each (listed, &manifest->inputs) {
        const char *name = path_name(listed->path);
        uint32_t id = id_table_find(&names, name, strlen(name));
        if (lost && !left && id < by_name.count && is_left_over(by_name.at[id], listed))
            left = by_name.at[id];
    }
    return !left ||
           fail(error,
                "%s may be the only copy of %s, and %s is left from the same merge; add the inputs "
                "that it lacks with -a, or move it away",
                output, (lost ? lost : removed)->path, left->label);
}

/* Tasks are written as ARRAY_TASK. */
static const char *other_task_of_array(const struct manifest *manifest, const char *own)
{
    vec_each (input, &manifest->inputs) {
        const char *task = input->array_task;
        if (own && task && strncmp(task, own, strcspn(own, "_") + 1) == 0 && !text_equal(task, own))
            return task;
    }
    return NULL;
}

bool replace_check(const struct locked_file *file, const struct input_set *set,
                   const struct options *options, bool is_unfinished, struct error *error)
{
    if (file->is_update || access(file->output, F_OK) != 0)
        return true;
    AUTO(manifest_free) struct manifest manifest = {0};
    if (!locked_file_read_manifest(file->manifest, &manifest))
        return locked_file_cannot(file->manifest, "read", error);
    if ((is_unfinished && !manifest.inputs.count) ||
        (manifest.has_unfinished_removal && !has_marks(&manifest)))
        return fail(error,
                    "%s may be the only copy of some inputs, since its merge stopped early and its "
                    "manifest is lost; move the output away",
                    file->output);

    AUTO_FREE char *own_task = options_array_task(options);
    const char *task = other_task_of_array(&manifest, own_task);
    if (task)
        return fail(error,
                    "%s is the output of task %s of the same job array; give each task its own, "
                    "with %s in the name",
                    file->output, task, options->job_folder ? "%a" : "the task's number");

    const struct manifest_input *removed = first_removed_input(&manifest, NULL);
    if (removed && (is_unfinished || manifest.has_unfinished_removal))
        return fail(error,
                    "%s may be the only copy of %s, since its merge stopped while it removed the "
                    "inputs; %s, or move the output away",
                    file->output, removed->path,
                    is_unfinished ? "run that command again unchanged"
                                  : "add the inputs that it lacks with -a");
    return check_no_leftover(file->output, &manifest, set, error);
}

#include "publish/replace_check.h"

#include <string.h>
#include <unistd.h>

#include "util/text.h"

/* An input on another node cannot be looked for, and counts as gone. */
static const struct manifest_input *first_removed_input(const struct manifest *manifest)
{
    vec_each (input, &manifest->inputs) {
        bool is_marked = input->is_to_be_removed || input->was_to_be_removed;
        if (is_marked && (input->node || access(input->path, F_OK) != 0))
            return input;
    }
    return NULL;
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
    if (is_unfinished && !manifest.inputs.count)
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

    const struct manifest_input *removed = first_removed_input(&manifest);
    if (removed && is_unfinished)
        return fail(error,
                    "%s may be the only copy of %s, since its merge stopped while it removed the "
                    "inputs; run that command again unchanged, or move the output away",
                    file->output, removed->path);
    /* The lock file is gone, but inputs that outlived their removal tell the same story. */
    const struct input *left = removed ? manifest_find_input(&manifest, set, MERGED) : NULL;
    if (left)
        return fail(error,
                    "%s may be the only copy of %s, and holds %s already; that input is left from "
                    "an unfinished removal, so delete it, or move the output away",
                    file->output, removed->path, left->label);
    return true;
}

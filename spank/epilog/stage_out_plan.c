#include "spank/epilog/stage_out_plan.h"

#include <errno.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "options/checkpoint_spec.h"
#include "options/file_pattern.h"
#include "options/object_selector.h"
#include "spank/common/argv.h"
#include "spank/job/engine_args.h"
#include "util/file_system.h"
#include "util/fs.h"
#include "util/h5_magic.h"
#include "util/paths.h"
#include "util/text.h"

static char *folder_of_job(const char *id, const char *parent)
{
    return text_format("%s/h5concat-%s", parent, id);
}

/* The name that the output has, or that its folder has if there are several outputs. */
static char *output_stem(const struct job *job, const char *id, const char *output)
{
    const char *placeholder = find_unescaped(output, "{");
    AUTO_FREE char *as_folder = text_format("%s/", output);
    if (*placeholder) {
        AUTO_FREE char *folder = job_fixed_folder(job, output, "{");
        return text_format("%sh5concat-%s", folder, id);
    }
    char *stem = job_fixed_folder(job, as_folder, "");
    for (size_t length = strlen(stem); length > 1 && stem[length - 1] == '/';)
        stem[--length] = '\0';
    return stem;
}

/* The files of an earlier attempt must not mix with these. */
static char *unused_parts_folder(const char *stem)
{
    char *path = text_format("%s.parts", stem);
    for (unsigned number = 2; access(path, F_OK) == 0; number++) {
        free(path);
        path = text_format("%s.%u.parts", stem, number);
    }
    return path;
}

static void add_quoted(struct buffer *command, const char *word)
{
    AUTO_FREE char *quoted = text_quote(word);
    buffer_append_text(command, " ");
    buffer_append_text(command, quoted);
}

const char *stage_out_relative_pattern(const char *pattern, const char *files)
{
    AUTO_FREE char *escaped = pattern_escape(files);
    return pattern && path_is_inside(pattern, escaped) && pattern[strlen(escaped)]
               ? pattern + strlen(escaped) + 1
               : pattern;
}

/* The request's pattern, or else the one that the engine would guess. */
static char *retry_pattern(const struct job *job, const char *pattern, const char *files)
{
    if (pattern)
        return xstrdup(stage_out_relative_pattern(pattern, files));
    AUTO(checkpoint_spec_free) struct checkpoint_spec spec = {0};
    if (job_checkpoint(job))
        checkpoint_spec_parse(job_checkpoint(job), &spec, &(struct error){0});
    AUTO_STRINGS strings names = {0};
    job_list_files(job, &names);
    vec_each (name, &names) {
        AUTO_FREE char *path = path_join(files, *name);
        bool is_checkpoint = spec.pattern && pattern_match(spec.pattern, *name, &(struct match){0});
        char *guess = !is_checkpoint && is_data_file(path) ? pattern_guess(*name) : NULL;
        if (guess)
            return guess;
    }
    return xstrdup("*.h5");
}

static char *retry_command(const struct job *job, const char *pattern, const char *output,
                           const char *parts, bool has_folder_per_node)
{
    AUTO_FREE char *files = job_data_folder(job);
    AUTO_FREE char *relative = retry_pattern(job, pattern, files ? files : "/");
    AUTO_FREE char *escaped = pattern_escape(parts);
    AUTO_FREE char *inputs =
        text_format("%s%s/%s", escaped, has_folder_per_node ? "/*" : "", relative);
    AUTO_FREE char *work_dir = text_quote(job_work_dir(job));
    AUTO_STRINGS strings options = {0};
    job_options(job, &options);

    engine_args_history(job, !job->state.has_succeeded, &options);
    if (job_checkpoint(job))
        argv_add(&options, "--job-checkpoint-files=%s%s", escaped, has_folder_per_node ? "/*" : "");

    struct buffer command = {0};
    buffer_append_text(&command, "cd ");
    buffer_append_text(&command, work_dir);
    buffer_append_text(&command, " &&");
    add_quoted(&command, job->settings.engine);
    vec_each (option, &options)
        add_quoted(&command, *option);
    buffer_append_text(&command, " -o");
    add_quoted(&command, output);
    add_quoted(&command, relative[0] == '/' ? relative : inputs);
    return buffer_take_text(&command);
}

/* A local disk, such as that of $TMPDIR, is no safer than the buffer unless the mailbox is on it.
 */
static bool can_save_beside(const char *path, const char *mailbox_folder)
{
    AUTO_FREE char *folder = path_folder(path);
    struct stat status, shared;
    struct statfs system;
    if (stat(folder, &status) != 0 || statfs(folder, &system) != 0)
        return errno == ENOENT && can_save_beside(folder, mailbox_folder);
    bool is_private = mailbox_folder && file_system_kind(system.f_type) == FILE_SYSTEM_LOCAL &&
                      stat(mailbox_folder, &shared) == 0 && shared.st_dev != status.st_dev;
    return access(folder, W_OK | X_OK) == 0 && !is_private;
}

/* Outputs that were written to a shared buffer leave it with the other files. */
static void follow_outputs(struct merge_status *status, const char *files)
{
    vec_each (output, &status->outputs) {
        if (!path_is_inside(*output, files))
            continue;
        char *moved = text_format("%s%s", status->copied_to, *output + strlen(files));
        free(*output);
        *output = moved;
        status->outputs_in_buffer++;
    }
}

/* On a shared buffer the output itself may be among the files to take out. */
static bool is_in_buffer(const struct job *job, const char *output)
{
    AUTO_FREE char *files = job_data_folder(job);
    AUTO_FREE char *stem = output ? output_stem(job, job->id, output) : NULL;
    return stem && path_is_inside(stem, files);
}

char *stage_out_stem(const struct job *job, const char *id, const char *output,
                     const char *mailbox_folder)
{
    char *stem = output ? output_stem(job, id, output) : NULL;
    if (stem && !is_in_buffer(job, output) && can_save_beside(stem, mailbox_folder))
        return stem;
    free(stem);
    return folder_of_job(id, job_work_dir(job));
}

enum disposal stage_out_plan(const struct job *job, const char *mailbox_folder,
                             bool has_folder_per_node, struct merge_status *status)
{
    struct error unused;
    AUTO_FREE char *pattern = NULL;
    AUTO_FREE char *output = NULL;
    AUTO_FREE char *files = job_data_folder(job);
    bool is_expanded = job_expand(job, &pattern, &output, &unused);
    AUTO_FREE char *stem = stage_out_stem(job, job->id, output, mailbox_folder);
    bool holds_output = is_in_buffer(job, output);
    if (status_needs_rescue(status)) {
        status->copied_to = unused_parts_folder(stem);
        if (is_expanded)
            status->retry = retry_command(job, pattern, holds_output ? path_name(output) : output,
                                          status->copied_to, has_folder_per_node);
        bool is_left = status->fields.result == RESULT_SKIPPED &&
                       job->settings.after_failure == AFTER_FAILURE_LEAVE;
        return is_left ? DISPOSAL_LEAVE : DISPOSAL_MOVE;
    }

    bool is_folder =
        !output || holds_output || text_ends_with(output, "/") || *find_unescaped(output, "{");
    AUTO_FREE char *parent = path_folder(stem);
    status->copied_to = is_folder ? xstrdup(stem) : folder_of_job(job->id, parent);
    follow_outputs(status, files);
    if (holds_output || status->fields.skipped_inputs || job->settings.unclaimed == UNCLAIMED_COPY)
        return DISPOSAL_MOVE;
    if (job->settings.unclaimed == UNCLAIMED_LEAVE)
        return DISPOSAL_LEAVE;
    return status->fields.result == RESULT_MERGED ? DISPOSAL_DELETE : DISPOSAL_MOVE;
}

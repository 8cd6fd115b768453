#include "read/input_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "comm/comm.h"
#include "comm/signals.h"
#include "read/input_format.h"
#include "read/rule_match.h"
#include "util/fs.h"
#include "util/h5_magic.h"
#include "util/text.h"

#define OPEN_FLAGS (O_RDONLY | O_CLOEXEC | O_NONBLOCK) /* a named pipe must not block */

static bool lacks_descriptors(const struct input_file *file, int cause, struct error *error)
{
    return fail_with_code(error, ERROR_NO_DESCRIPTORS, "%s: %s; raise the limit with ulimit -n",
                          file->input->label, strerror(cause));
}

bool input_file_blame(const struct input_file *file, struct error *error)
{
    const char *label = file->input->label;
    if (error->code == ERROR_NO_MEMORY)
        return fail_with_code(
            error, error->code,
            "%s: out of memory while reading it; give the merge more memory or, if the "
            "file is damaged, leave it out",
            label);
    if (error->code == ERROR_NO_DESCRIPTORS)
        return lacks_descriptors(file, EMFILE, error);
    enum error_code code = file->input->is_earlier_output ? ERROR_OTHER : ERROR_DAMAGED_INPUT;
    error_set_code(error, code, "%s: %s", label, error->text);
    error->input = file->number;
    return false;
}

bool input_file_cannot_open(const struct input_file *file, int cause, struct error *error)
{
    if (error_code_of_errno(cause) == ERROR_NO_DESCRIPTORS)
        return lacks_descriptors(file, cause, error);
    error_set_code(error, error_code_of_errno(cause), "%s; %s", strerror(cause),
                   cause == EACCES ? "make it readable" : "check its name and its storage");
    return input_file_blame(file, error);
}

bool input_file_cannot_convert(const struct input_file *file, const char *path, struct error *error)
{
    AUTO_FREE char *apart = selector_suggest(path, NULL, rule_kind_text(RULE_PER_RANK));
    return fail(error,
                "%s: %s holds a value that the other inputs' type cannot; keep them apart with "
                "--rule %s",
                file->input->label, path, apart);
}

bool input_file_read_failed(const struct input_file *file, const char *path, int cause,
                            struct error *error)
{
    const char *reason = cause == ENODATA ? "the file is truncated" : strerror(cause);
    return input_file_cannot_read(file, path, error_code_of_errno(cause), reason, error);
}

bool input_file_cannot_read(const struct input_file *file, const char *path, enum error_code code,
                            const char *reason, struct error *error)
{
    error_set_code(error, code,
                   "%s cannot be read (%s); restore the file from a copy, or write it again", path,
                   reason);
    return input_file_blame(file, error);
}

/* The caller closes the descriptor even on failure. */
static bool open_unchanged(const struct input_file *file, int *fd, struct error *error)
{
    struct stat status;
    *fd = open(file->input->path, OPEN_FLAGS);
    if (*fd < 0 || !descriptor_stat_fresh(*fd, &status))
        return input_file_cannot_open(file, errno, error);
    if (file_id_unchanged(file->input->id, file_id_of(&status)))
        return true;
    return fail(error, "%s changed during the merge; wait until its writer has ended",
                file->input->label);
}

bool inputs_are_unchanged(const struct input_set *set, struct error *error)
{
    bool ok = true;
    for (uint32_t i = 0; ok && i < set->inputs.count; i++) {
        AUTO_CLOSE int fd = -1;
        const struct input_file file = {.input = &set->inputs.at[i], .number = i};
        if (input_scan_rank(file.input, comm_topology()) == comm_rank())
            ok = open_unchanged(&file, &fd, error);
    }
    return comm_all_ok(ok, error);
}

bool input_from_path(struct input *input, const char *path, const char *label, struct error *error)
{
    struct stat status;
    AUTO_CLOSE int fd = open(path, OPEN_FLAGS);
    if (fd < 0 || !descriptor_stat_fresh(fd, &status))
        return fail(error, "%s: %s; give a merged file that all ranks can read", label,
                    strerror(errno));
    /* Marked as an output, so that its damage is not taken for an input's. */
    *input = (struct input){.path = (char *)path,
                            .label = (char *)label,
                            .id = file_id_of(&status),
                            .is_earlier_output = true};
    return true;
}

bool input_file_open(struct input_file *file, bool allow_unclosed, struct error *error)
{
    AUTO_CLOSE int fd = -1;
    if (!open_unchanged(file, &fd, error))
        return false;
    /* The second says what any other file is. */
    const struct input_format *format = classic_magic_find(fd) ? &classic_format : &hdf5_format;
    signals_set_current_file(file->input->label);
    if (!format->open(file, &fd, allow_unclosed, error)) {
        signals_set_current_file(NULL);
        return false;
    }
    file->format = format;
    if (allow_unclosed || !file->input->writer)
        return true;
    input_file_close(file);
    error_set(error,
              "%s has it open and is still writing, so data may be missing; wait for that, or "
              "accept it with --allow-unclosed",
              file->input->writer);
    return input_file_blame(file, error);
}

void input_file_close(struct input_file *file)
{
    if (file->format)
        file->format->close(file);
    file->format = NULL;
    signals_set_current_file(NULL);
}

char *input_file_output_path(const struct input_file *file, const char *path, const char *attribute)
{
    size_t kept = 0;
    enum move move = file->rules && !file->input->is_earlier_output
                         ? rule_match_move(file->rules, path, attribute, &kept)
                         : MOVE_NONE;
    if (move == MOVE_NONE)
        return xstrdup(path);
    if (move == MOVE_APART)
        return text_format("%.*s/%zu%s", (int)kept, path, file->input->position, path + kept);
    AUTO_FREE char *group = input_group(file->input);
    return text_format("%s%s", group, text_equal(path, "/") ? "" : path);
}

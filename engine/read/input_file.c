#include "read/input_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "comm/signals.h"
#include "hdf5/library.h"
#include "read/rule_match.h"
#include "util/fs.h"
#include "util/paths.h"
#include "util/text.h"

#define METADATA_CACHE_BYTES (256 * KIB)

static bool lacks_descriptors(const struct input_file *source, int cause, struct error *error)
{
    return fail_with_code(error, ERROR_NO_DESCRIPTORS, "%s: %s; raise the limit with ulimit -n",
                          source->input->label, strerror(cause));
}

bool input_file_blame(const struct input_file *source, struct error *error)
{
    const char *label = source->input->label;
    if (error->code == ERROR_NO_MEMORY)
        return fail_with_code(
            error, error->code,
            "%s: out of memory while reading it; give the merge more memory or, if the "
            "file is damaged, leave it out",
            label);
    if (error->code == ERROR_NO_DESCRIPTORS)
        return lacks_descriptors(source, EMFILE, error);
    enum error_code code = source->input->is_earlier_output ? ERROR_OTHER : ERROR_DAMAGED_INPUT;
    error_set_code(error, code, "%s: %s", label, error->text);
    error->input = source->number;
    return false;
}

static bool cannot_open(const struct input_file *source, int cause, struct error *error)
{
    if (error_code_of_errno(cause) == ERROR_NO_DESCRIPTORS)
        return lacks_descriptors(source, cause, error);
    error_set_code(error, error_code_of_errno(cause), "%s; %s", strerror(cause),
                   cause == EACCES ? "make it readable" : "check its name and its storage");
    return input_file_blame(source, error);
}

static bool check_status(const struct input_file *source, int fd, struct error *error)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return cannot_open(source, errno, error);
    if (file_id_unchanged(source->input->id, file_id_of(&status)))
        return true;
    return fail(error, "%s changed during the merge; wait until its writer has ended",
                source->input->label);
}

bool input_file_is_unchanged(const struct input_file *source, struct error *error)
{
    AUTO_CLOSE int fd = open(source->input->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return fd < 0 ? cannot_open(source, errno, error) : check_status(source, fd, error);
}

static bool check_start(struct input_file *source, bool allow_unclosed, struct error *error)
{
    AUTO_CLOSE int fd = open(source->input->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return cannot_open(source, errno, error);
    if (!check_status(source, fd, error))
        return false;
    if (!file_signature_read(fd, source->input->id.size, &source->signature, error))
        return input_file_blame(source, error);
    if (!source->signature.is_unclosed || allow_unclosed)
        return true;
    error_set(error, "its writer was killed or is still writing, so data may be missing; wait for "
                     "the writer, or accept that with --allow-unclosed");
    return input_file_blame(source, error);
}

bool input_from_path(struct input *file, const char *path, const char *label, struct error *error)
{
    struct stat status;
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0 || fstat(fd, &status) != 0)
        return fail(error, "%s: %s; give a merged file that all ranks can read", label,
                    strerror(errno));
    /* Marked as an output, so that its damage is not taken for an input's. */
    *file = (struct input){.path = (char *)path,
                           .label = (char *)label,
                           .id = file_id_of(&status),
                           .is_earlier_output = true};
    return true;
}

/* Making the properties takes a tenth as long as opening a file. */
static hid_t read_access(void)
{
    static hid_t access;
    if (!access) {
        access = vfd_access();
        h5_limit_cache(access, METADATA_CACHE_BYTES);
    }
    return access;
}

bool input_file_open(struct input_file *source, bool allow_unclosed, struct error *error)
{
    source->file = H5I_INVALID_HID;
    source->names = (struct object_names){0};
    if (!check_start(source, allow_unclosed, error))
        return false;

    signals_set_current_file(source->input->label);
    vfd_take_read_failure();
    source->file = H5Fopen(source->input->path, H5F_ACC_RDONLY, read_access());
    if (source->file >= 0) {
        source->fd = vfd_descriptor(source->file);
        bool is_usual = source->signature.address_bytes == ADDRESS_BYTES &&
                        source->signature.length_bytes == ADDRESS_BYTES;
        source->raw = is_usual ? vfd_file_of(source->file) : NULL;
        return true;
    }
    signals_set_current_file(NULL);
    int cause = vfd_take_read_failure();
    if (cause)
        return cannot_open(source, cause, error);
    struct h5_failure failure = h5_failure();
    if (failure.code == ERROR_TRUNCATED)
        error_set(error, "the file is truncated, after %s; copy or write it again",
                  label_bytes(source->input->id.size).text);
    else
        error_set_code(error, failure.code, "the file is damaged (%s); copy or write it again",
                       failure.reason);
    return input_file_blame(source, error);
}

static void leave_group(struct input_file *source)
{
    h5_release(&source->group);
    free(source->group_path);
    source->group = H5I_INVALID_HID;
    source->group_path = NULL;
}

void input_file_close(struct input_file *source)
{
    leave_group(source);
    object_names_free(&source->names);
    h5_release(&source->file);
    source->file = H5I_INVALID_HID;
    signals_set_current_file(NULL);
}

bool input_file_holds(const struct input_file *source, hid_t object)
{
    AUTO_H5 hid_t file = H5Iget_file_id(object);
    return vfd_descriptor(file) == source->fd;
}

haddr_t input_file_address_of(struct input_file *source, const char *path)
{
    AUTO_FREE char *group_path = path_folder(path);
    if (!text_equal(group_path, source->group_path)) {
        leave_group(source);
        hid_t group = H5Gopen2(source->file, group_path, H5P_DEFAULT);
        if (group < 0 || !input_file_holds(source, group)) {
            h5_release(&group);
            return HADDR_UNDEF;
        }
        source->group = group;
        source->group_path = xstrdup(group_path);
    }
    H5L_info_t link;
    bool is_hard = H5Lget_info(source->group, path_name(path), &link, H5P_DEFAULT) >= 0 &&
                   link.type == H5L_TYPE_HARD;
    return is_hard ? link.u.address : HADDR_UNDEF;
}

char *input_file_output_path(const struct input_file *source, const char *path,
                             const char *attribute)
{
    if (!source->rules || source->input->is_earlier_output ||
        !rules_move(source->rules, path, attribute))
        return xstrdup(path);
    AUTO_FREE char *group = input_group(source->input);
    return text_format("%s%s", group, text_equal(path, "/") ? "" : path);
}

static char *name_in(struct input_file *source, unsigned long file_number, haddr_t address)
{
    struct error unused;
    if (!source->names.paths.count)
        traverse_file(source->file, &source->names, NULL, &unused);
    const char *path = object_name(&source->names, file_number, address);
    return path ? input_file_output_path(source, path, NULL) : NULL;
}

char *input_file_name_at(struct input_file *source, hid_t near, haddr_t address)
{
    H5O_info_t info;
    return H5Oget_info2(near, &info, H5O_INFO_BASIC) < 0 ? NULL
                                                         : name_in(source, info.fileno, address);
}

char *input_file_name_of(struct input_file *source, hid_t object)
{
    H5O_info_t info;
    return H5Oget_info2(object, &info, H5O_INFO_BASIC) < 0
               ? NULL
               : name_in(source, info.fileno, info.addr);
}

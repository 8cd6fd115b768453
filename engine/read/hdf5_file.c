#include "read/hdf5_file.h"

#include "hdf5/library.h"
#include "util/text.h"

#define METADATA_CACHE_BYTES (256 * KIB)

static bool read_signature(const struct input_file *owner, int fd, bool allow_unclosed,
                           struct file_signature *signature, struct error *error)
{
    if (!file_signature_read(fd, owner->input->id.size, signature, error))
        return input_file_blame(owner, error);
    if (!signature->is_unclosed || allow_unclosed)
        return true;
    error_set(error, "its writer was killed or is still writing, so data may be missing; wait for "
                     "the writer, or accept that with --allow-unclosed");
    return input_file_blame(owner, error);
}

/* Kept, since making the properties takes a tenth as long as opening a file. */
static hid_t read_access(void)
{
    static hid_t access;
    if (!access) {
        access = vfd_access();
        h5_limit_cache(access, METADATA_CACHE_BYTES);
    }
    return access;
}

static bool explain_failure(const struct input_file *owner, struct error *error)
{
    int cause = vfd_take_read_failure();
    if (cause)
        return input_file_cannot_open(owner, cause, error);
    struct h5_failure failure = h5_failure();
    if (failure.code == ERROR_TRUNCATED)
        error_set(error, "the file is truncated, after %s; copy or write it again",
                  label_bytes(owner->input->id.size).text);
    else
        error_set_code(error, failure.code, "the file is damaged (%s); copy or write it again",
                       failure.reason);
    return input_file_blame(owner, error);
}

/*
 * An image of the metadata cache holds the last state of what was in it. What our parsers would
 * find at the usual addresses is then sound, but as old as the last flush.
 */
static bool may_have_cache_image(hid_t file)
{
    haddr_t address;
    hsize_t size;
    return H5Fget_mdc_image_info(file, &address, &size) < 0 || address != HADDR_UNDEF;
}

bool hdf5_file_open(struct input_file *owner, int *fd, bool allow_unclosed, struct error *error)
{
    struct file_signature signature;
    if (!read_signature(owner, *fd, allow_unclosed, &signature, error))
        return false;
    close_descriptor(fd); /* HDF5 opens its own */
    *fd = -1;
    vfd_take_read_failure(); /* of another file */
    hid_t id = H5Fopen(owner->input->path, H5F_ACC_RDONLY, read_access());
    if (id < 0)
        return explain_failure(owner, error);
    /* A writer that uses MPI-IO does not mark the file as open, so this is all that shows. */
    if (!allow_unclosed && !owner->input->is_earlier_output &&
        vfd_has_data_past_end(vfd_file_of(id))) {
        h5_release(&id);
        error_set(error, "it has data past the end that it records, as when its writer was killed "
                         "or is still writing; wait for the writer, or accept that data may be "
                         "missing with --allow-unclosed");
        return input_file_blame(owner, error);
    }

    bool is_usual = signature.address_bytes == ADDRESS_BYTES &&
                    signature.length_bytes == ADDRESS_BYTES && !may_have_cache_image(id);
    struct hdf5_file *file = xmalloc(sizeof *file);
    *file = (struct hdf5_file){
        .owner = owner, .id = id, .raw = is_usual ? vfd_file_of(id) : NULL, .signature = signature};
    file->directory = (struct directory){.file = id, .raw = file->raw};
    owner->state = file;
    owner->fd = vfd_descriptor(id);
    return true;
}

void hdf5_file_close(struct input_file *owner)
{
    struct hdf5_file *file = owner->state;
    directory_free(&file->directory);
    object_names_free(&file->names);
    h5_release(&file->id);
    free(file);
}

bool hdf5_file_holds(const struct hdf5_file *file, hid_t object)
{
    AUTO_H5 hid_t id = H5Iget_file_id(object);
    return vfd_descriptor(id) == file->owner->fd;
}

static char *name_in(struct hdf5_file *file, unsigned long file_number, haddr_t address)
{
    struct error unused;
    file->names.stays_in_file = hdf5_file_is_read_verbatim(file);
    if (!file->names.paths.count)
        traverse_file(file->id, file->raw, &file->names, NULL, &unused);
    const char *path = object_names_find(&file->names, file_number, address);
    if (!path)
        return NULL;
    if (!file->owner)
        return xstrdup(path);
    return input_file_output_path(file->owner, path, NULL);
}

char *hdf5_file_name_at(struct hdf5_file *file, hid_t near, haddr_t address)
{
    H5O_info_t info;
    if (H5Oget_info2(near, &info, H5O_INFO_BASIC) < 0)
        return NULL;
    return name_in(file, info.fileno, address);
}

char *hdf5_file_name_of(struct hdf5_file *file, hid_t object)
{
    H5O_info_t info;
    if (H5Oget_info2(object, &info, H5O_INFO_BASIC) < 0)
        return NULL;
    return name_in(file, info.fileno, info.addr);
}

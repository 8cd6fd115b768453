#include "hdf5/file_signature.h"

#include <errno.h>
#include <string.h>

#include "util/arith.h"
#include "util/fs.h"

enum {
    HEAD_BYTES = 512,
    FLAG_WRITING = 1,
    FLAG_FILE_OK = 2, /* old libraries leave both set in a complete file */
};

static bool is_text(const unsigned char *head, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if (head[i] < ' ' && !(head[i] >= '\t' && head[i] <= '\r'))
            return false;
    }
    return true;
}

static const char *describe_other_format(const unsigned char *head, size_t size)
{
    static const struct {
        const char *magic, *description;
    } known[] = {
        {.magic = "\016\003\023\001", .description = "HDF4, not HDF5; convert it with h4toh5"},
        {.magic = "\037\213", .description = "compressed with gzip; unpack it with gunzip"},
        {.magic = "BZh", .description = "compressed with bzip2; unpack it with bunzip2"},
        {.magic = "\3757zXZ", .description = "compressed with xz; unpack it with unxz"},
        {.magic = "\050\265\057\375", .description = "compressed with zstd; unpack it with unzstd"},
        {.magic = "PK\003\004", .description = "a zip archive, not HDF5; unpack it with unzip"},
    };
    if (size == 0)
        return "empty, so its writer failed or has not started; write it again, or leave it out";
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (size >= strlen(known[i].magic) &&
            memcmp(head, known[i].magic, strlen(known[i].magic)) == 0)
            return known[i].description;
    }
    return is_text(head, size) ? "text, not HDF5; leave it out, or give a list of inputs with -i"
                               : "not HDF5 or netCDF, or its start is damaged; leave it out";
}

/* From the HDF5 file format specification, II.A. Version 2 moved the fields. */
struct file_signature file_signature_of(const struct superblock *superblock)
{
    unsigned version = superblock->start[8], flags = superblock->start[version < 2 ? 20 : 11];
    const unsigned char *sizes = superblock->start + (version < 2 ? 13 : 9);
    return (struct file_signature){
        .user_block_size = superblock->offset,
        .is_unclosed = (flags & (FLAG_WRITING | FLAG_FILE_OK)) == FLAG_WRITING,
        .address_bytes = sizes[0],
        .length_bytes = sizes[1],
    };
}

bool file_signature_read(int fd, uint64_t file_size, struct file_signature *signature,
                         struct error *error)
{
    struct superblock superblock;
    if (h5_magic_find(fd, &superblock)) {
        *signature = file_signature_of(&superblock);
        return true;
    }
    unsigned char head[HEAD_BYTES];
    size_t size = min_u64(file_size, sizeof head);
    if (errno != ENODATA || !read_at(fd, head, size, 0))
        return fail_with_code(error, error_code_of_errno(errno),
                              "it cannot be read: %s; check its storage", strerror(errno));
    return fail(error, "this file is %s", describe_other_format(head, size));
}

/* For the fuzzers of HDF5's format: the input as a file in memory, opened with our driver. */
#pragma once

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz.h"
#include "hdf5/vfd.h"
#include "util/arith.h"
#include "util/fs.h"

struct fuzz_file {
    H5FD_t *driver;
    struct vfd_file *raw;
};

/* HDF5 parses none of it, so every fault that is found is ours. Only one may be open at a time. */
static inline struct fuzz_file fuzz_file_open(const uint8_t *data, size_t size)
{
    static hid_t access;
    static int fd;
    static char path[32];
    if (!access) {
        H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
        access = vfd_access();
        fd = memfd_create("input", 0);
        snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    }
    int truncated = ftruncate(fd, (off_t)size);
    bool is_written = write_at(fd, data, size, 0);
    H5FD_t *driver = H5FDopen(path, H5F_ACC_RDONLY, access, HADDR_UNDEF);
    assert(truncated == 0 && is_written && driver);
    void *raw = NULL;
    H5FDset_eoa(driver, H5FD_MEM_DEFAULT, size);
    H5FDget_vfd_handle(driver, access, &raw);
    return (struct fuzz_file){.driver = driver, .raw = raw};
}

static inline void fuzz_file_close(const struct fuzz_file *file)
{
    H5FDclose(file->driver);
}
#define AUTO_FUZZ_FILE __attribute__((cleanup(fuzz_file_close)))

/* The offset of the next structure with this five-byte signature, or `size`. */
static inline size_t fuzz_find(const uint8_t *data, size_t size, const char *signature, size_t from)
{
    const uint8_t *found = from < size ? memmem(data + from, size - from, signature, 5) : NULL;
    return found ? (size_t)(found - data) : size;
}

/* For the tests of the parsers of HDF5's format: one file that HDF5 writes and the test damages. */
#pragma once

#undef NDEBUG
#include <assert.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

#include "hdf5/library.h"
#include "hdf5/vfd.h"
#include "tap.h"
#include "util/arith.h"
#include "util/fs.h"
#include "util/text.h"

static struct {
    char path[sizeof "sample-XXXXXX"];
    int fd;
    struct buffer written; /* as HDF5 left it */
} sample = {.path = "sample-XXXXXX"};

static inline void sample_remove(void)
{
    unlink(sample.path);
}

/*
 * Damage that gets past our checks makes HDF5 loop or allocate for ever. A timer looks for that,
 * since a limit on the address space cannot be used with ASan.
 */
static inline void sample_stop_runaway(int signal_number)
{
    (void)signal_number;
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    if ((size_t)usage.ru_maxrss * KIB < 1024 * MIB && usage.ru_utime.tv_sec < 30)
        return;
    static const char message[] = "Bail out! the test ran away with memory or time\n";
    ssize_t ignored = write(STDOUT_FILENO, message, sizeof message - 1);
    (void)ignored;
    sample_remove();
    _exit(EXIT_FAILURE);
}

static inline void sample_start(void)
{
    struct timeval period = {.tv_usec = 50000};
    struct sigaction action = {.sa_handler = sample_stop_runaway, .sa_flags = SA_RESTART};
    sigaction(SIGPROF, &action, NULL);
    setitimer(ITIMER_PROF, &(struct itimerval){.it_interval = period, .it_value = period}, NULL);
    h5_start();
    sample.fd = mkstemp(sample.path);
    assert(sample.fd >= 0);
    atexit(sample_remove);
}

static inline hid_t sample_create(hid_t creation, H5F_libver_t format)
{
    AUTO_H5 hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_libver_bounds(access, format, H5F_LIBVER_LATEST);
    hid_t file = H5Fcreate(sample.path, H5F_ACC_TRUNC, creation, access);
    assert(file >= 0);
    return file;
}

static inline void sample_close(hid_t file)
{
    assert(H5Fget_obj_count(file, H5F_OBJ_ALL) == 1);
    H5Fclose(file);
    buffer_free(&sample.written);
    bool is_read = file_read(sample.path, &sample.written);
    assert(is_read);
}

/* Through our driver. */
static inline hid_t sample_open(void)
{
    AUTO_H5 hid_t access = vfd_access();
    return H5Fopen(sample.path, H5F_ACC_RDONLY, access);
}

static inline haddr_t sample_address_of(hid_t file, const char *name)
{
    hobj_ref_t address = HADDR_UNDEF;
    H5Rcreate(&address, file, name, H5R_OBJECT, -1);
    return address;
}

/* The offset of the next structure with this signature, or SIZE_MAX. */
static inline size_t sample_find(const char *signature, size_t from)
{
    const unsigned char *found = memmem(sample.written.data + from, sample.written.size - from,
                                        signature, strlen(signature));
    return found ? (size_t)(found - sample.written.data) : SIZE_MAX;
}

static inline uint64_t sample_number(size_t offset, size_t size)
{
    return little_endian(sample.written.data + offset, size);
}

static inline void sample_damage(size_t offset, size_t size, uint64_t number)
{
    number = htole64(number);
    bool is_written = write_at(sample.fd, &number, size, offset);
    assert(is_written);
}

static inline void sample_restore(void)
{
    bool is_written = write_at(sample.fd, sample.written.data, sample.written.size, 0);
    assert(is_written);
}

/* Leaves this range of the file in the folder $FUZZ_CORPUS, which `make fuzz` sets. */
static inline void sample_save_seed(size_t offset, size_t size)
{
    static unsigned count;
    const char *folder = getenv("FUZZ_CORPUS");
    if (!folder)
        return;
    AUTO_FREE char *path = text_format("%s/seed-%u", folder, count++);
    struct bytes seed = {.data = sample.written.data + offset,
                         .size = min_u64(size, sample.written.size - offset)};
    unlink(path);
    bool is_written = file_post(path, seed);
    assert(is_written);
}

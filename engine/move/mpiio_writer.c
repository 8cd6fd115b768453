#include "move/mpiio_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <mpi.h>
#include <sys/stat.h>

#include "comm/comm.h"
#include "hdf5/library.h"

/* MPI-IO reports a full disk badly, so the space is taken first, where the file system can. */
static bool allocate_space(const struct output *output, struct error *error)
{
    struct stat status;
    if (fstat(output->fd, &status) == 0 &&
        (fallocate(output->fd, 0, 0, status.st_size) == 0 || errno == EOPNOTSUPP))
        return true;
    return output_cannot_write(output, errno, error);
}

bool mpiio_writer_open(struct output *output, struct error *error)
{
    if (!comm_all_ok(!comm_is_root() || allocate_space(output, error), error))
        return false;
    AUTO_H5 hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    if (comm_mpi() != MPI_COMM_NULL)
        H5Pset_fapl_mpio(access, comm_mpi(), MPI_INFO_NULL);
    H5Pset_sieve_buf_size(access, 0); /* so that a write fails now, not when the file is closed */
    H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110);
    H5Pset_file_locking(access, false, true);
    output->file = H5Fopen(output->path, H5F_ACC_RDWR, access);
    return comm_all_ok(output->file >= 0 ||
                           fail(error, "%s cannot be opened through MPI-IO (%s); leave out -c",
                                output->layout->set->output, h5_reason()),
                       error);
}

/*
 * Each write is a contiguous megabyte or more, so collective buffering has nothing to gain. And a
 * collective write that fails on one rank can hang the others; an independent one cannot.
 */
bool mpiio_writer_write(struct output *output, const struct object_layout *object,
                        const struct box *box, const void *values, struct error *error)
{
    hid_t dataset = output_open_object(output, object);
    AUTO_H5 hid_t type = type_decode(object->type);
    AUTO_H5 hid_t from = h5_space(box->rank, box->count, 0), to = h5_select(dataset, box);
    errno = 0;
    return H5Dwrite(dataset, type, from, to, H5P_DEFAULT, values) >= 0 ||
           output_cannot_write(output, errno ? errno : EIO, error);
}

bool mpiio_writer_close(struct output *output, bool ok, struct error *error)
{
    /* MPI-IO has descriptors of its own, and this syncs them. */
    output_open_object(output, NULL);
    if (output->file > 0 && H5Fflush(output->file, H5F_SCOPE_GLOBAL) < 0 && ok)
        ok = output_cannot_write(output, EIO, error);
    return output_end_metadata(output, ok, error);
}

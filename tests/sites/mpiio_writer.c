/*
 * usage: mpiio_writer FILE
 * Writes /x through MPI-IO and flushes it, appends as much again, and is killed before it closes.
 * The status is 77 if this HDF5 is not parallel.
 */
#include <hdf5.h>
#include <signal.h>

enum {
    ROWS = 4096
};

int main(int argc, char **argv)
{
#ifdef H5_HAVE_PARALLEL
    static int values[2 * ROWS];
    for (int i = 0; i < 2 * ROWS; i++)
        values[i] = i;
    MPI_Init(&argc, &argv);
    hid_t access = H5Pcreate(H5P_FILE_ACCESS), creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_fapl_mpio(access, MPI_COMM_SELF, MPI_INFO_NULL);
    H5Pset_chunk(creation, 1, (hsize_t[]){ROWS});
    hid_t file = H5Fcreate(argv[1], H5F_ACC_TRUNC, H5P_DEFAULT, access);
    hid_t space = H5Screate_simple(1, (hsize_t[]){ROWS}, (hsize_t[]){H5S_UNLIMITED});
    hid_t x = H5Dcreate2(file, "x", H5T_NATIVE_INT, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    H5Dwrite(x, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values);
    H5Fflush(file, H5F_SCOPE_GLOBAL);
    H5Dset_extent(x, (hsize_t[]){2 * (hsize_t)ROWS});
    H5Dwrite(x, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values);
    raise(SIGKILL);
#endif
    (void)argc, (void)argv;
    return 77;
}

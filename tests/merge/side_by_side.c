/*
 * usage: mpiexec side_by_side ARGUMENTS-OF-EVEN-RANKS + ARGUMENTS-OF-ODD-RANKS
 * Each half of the ranks does its own merge, three times over. It fails if a merge leaves a file or
 * an HDF5 object open.
 */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "comm/with_mpi.h"
#include "command.h"
#include "hdf5/library.h"
#include "util/log.h"

static size_t count_open(void)
{
    size_t count = (size_t)H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_ALL);
    for (int fd = 0; fd < 1024; fd++)
        count += fcntl(fd, F_GETFD) >= 0;
    return count;
}

static bool merge_thrice(const struct options *options)
{
    size_t open_after_first = 0; /* MPI connects the ranks during the first */
    for (int pass = 0; pass < 3; pass++) {
        if (!cmd_merge.run(options))
            return false;
        if (pass == 0)
            open_after_first = count_open();
    }
    if (count_open() != open_after_first)
        fprintf(stderr, "%zu were open, and now %zu are\n", open_after_first, count_open());
    return count_open() == open_after_first;
}

int main(int argc, char **argv)
{
    struct error error;
    h5_start();
    if (!comm_start(false, &error))
        return EXIT_FAILURE;
    int plus = 1;
    while (plus < argc && strcmp(argv[plus], "+") != 0)
        plus++;
    bool is_odd = comm_rank() % 2;
    int first = is_odd ? plus + 1 : 1, end = is_odd ? argc : plus;
    struct options options;
    if (first > end || !options_parse(&options, (size_t)(end - first), argv + first, &error))
        return EXIT_FAILURE;

    MPI_Comm half;
    MPI_Comm_split(comm_mpi(), is_odd, 0, &half);
    comm_use(half);
    log_mute(!comm_is_root());
    bool ok = merge_thrice(&options);
    comm_use(MPI_COMM_WORLD);
    MPI_Comm_free(&half);
    int status = ok ? EXIT_SUCCESS : EXIT_FAILURE;
    comm_stop(status);
    options_free(&options);
    return status;
}

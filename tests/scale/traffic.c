/*
 * Preloaded into h5concat, this appends a line to the file $TRAFFIC_LOG for each of its collective
 * calls, "RANK collective NAME", and for each message that it starts, "RANK send PEER BYTES". A
 * gather of either kind shows as the MPI_Allgather of its sizes.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#include "own_rank.h"

#define REAL(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))
#define NOTE(format, ...) dprintf(log_file(), "%s " format "\n", own_rank(), __VA_ARGS__)

static int log_file(void)
{
    static int fd = -1;
    const char *path = getenv("TRAFFIC_LOG");
    if (fd < 0 && path)
        fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    return fd;
}

int MPI_Allgather(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                  int recvcount, MPI_Datatype recvtype, MPI_Comm comm)
{
    NOTE("collective %s", __func__);
    return REAL(MPI_Allgather)(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm);
}

int MPI_Allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm)
{
    NOTE("collective %s", __func__);
    return REAL(MPI_Allreduce)(sendbuf, recvbuf, count, datatype, op, comm);
}

int MPI_Alltoall(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                 int recvcount, MPI_Datatype recvtype, MPI_Comm comm)
{
    NOTE("collective %s", __func__);
    return REAL(MPI_Alltoall)(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm);
}

int MPI_Bcast(void *buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm)
{
    NOTE("collective %s", __func__);
    return REAL(MPI_Bcast)(buffer, count, datatype, root, comm);
}

int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    NOTE("send %d %d", dest, count);
    return REAL(MPI_Isend)(buf, count, datatype, dest, tag, comm, request);
}

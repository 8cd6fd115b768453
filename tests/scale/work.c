/*
 * Preloaded into h5concat, this appends the line "RANK SECONDS" to the file $WORK_LOG as MPI ends:
 * the processor time that the rank's main thread has spent outside the calls in which it may wait.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "own_rank.h"

#define REAL(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

static double waited;

static double thread_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

#define WAITS(function, parameters, arguments)                                                     \
    int function parameters                                                                        \
    {                                                                                              \
        waited -= thread_seconds();                                                                \
        int status = REAL(function) arguments;                                                     \
        waited += thread_seconds();                                                                \
        return status;                                                                             \
    }

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
typedef MPI_Datatype type;
/* clang-format off */
WAITS(MPI_Init_thread, (int *a, char ***b, int c, int *d), (a, b, c, d))
WAITS(MPI_Comm_split_type, (MPI_Comm a, int b, int c, MPI_Info d, MPI_Comm *e), (a, b, c, d, e))
WAITS(MPI_Allreduce, (const void *a, void *b, int c, type d, MPI_Op e, MPI_Comm f), (a, b, c, d, e, f))
WAITS(MPI_Bcast, (void *a, int b, type c, int d, MPI_Comm e), (a, b, c, d, e))
WAITS(MPI_Wait, (MPI_Request *a, MPI_Status *b), (a, b))
WAITS(MPI_Send, (const void *a, int b, type c, int d, int e, MPI_Comm f), (a, b, c, d, e, f))
WAITS(MPI_Recv, (void *a, int b, type c, int d, int e, MPI_Comm f, MPI_Status *g),
      (a, b, c, d, e, f, g))
WAITS(MPI_Alltoall, (const void *a, int b, type c, void *d, int e, type f, MPI_Comm g),
      (a, b, c, d, e, f, g))
WAITS(MPI_Allgather, (const void *a, int b, type c, void *d, int e, type f, MPI_Comm g),
      (a, b, c, d, e, f, g))
WAITS(MPI_Allgatherv,
      (const void *a, int b, type c, void *d, const int *e, const int *f, type g, MPI_Comm h),
      (a, b, c, d, e, f, g, h))
WAITS(MPI_Gatherv,
      (const void *a, int b, type c, void *d, const int *e, const int *f, type g, int h, MPI_Comm i),
      (a, b, c, d, e, f, g, h, i))
/* clang-format on */
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

int MPI_Finalize(void)
{
    const char *path = getenv("WORK_LOG");
    if (path)
        dprintf(open(path, O_WRONLY | O_APPEND | O_CLOEXEC), "%s %f\n", own_rank(),
                thread_seconds() - waited);
    return REAL(MPI_Finalize)();
}

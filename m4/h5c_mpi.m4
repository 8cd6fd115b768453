# Only the engine links MPI, so the wrapper is asked for its flags rather than used as CC.
AC_DEFUN([H5C_WITH_MPI], [
  H5C_ARG_WITH([mpi], [use the Open MPI under PREFIX (default: that of the mpicc in PATH)])
  AS_IF([test "$with_mpi" = no], [AC_MSG_ERROR([the engine cannot be built without MPI])])
  AC_ARG_VAR([MPICC], [Open MPI's C compiler wrapper])
  AC_ARG_VAR([MPIEXEC], [Open MPI's launcher])
  h5c_path=${mpi_prefix:+$mpi_prefix/bin}
  AC_PATH_PROG([MPICC], [mpicc], [false], [${h5c_path:-$PATH}])
  AC_PATH_PROG([MPIEXEC], [mpiexec], [false], [`AS_DIRNAME(["$MPICC"])`])
  MPI_CFLAGS=`$MPICC --showme:compile 2>/dev/null`
  MPI_LIBS=`$MPICC --showme:link 2>/dev/null`
  H5C_TRY_LINK([Open MPI], [$MPI_CFLAGS], [$MPI_LIBS], [#include <mpi.h>],
               [return MPI_Init(0, 0) + OMPI_MAJOR_VERSION;], [have_mpi])
  AS_IF([test "$have_mpi" = no],
        [AC_MSG_ERROR([Open MPI was not found; install libopenmpi-dev, or give --with-mpi=PREFIX])])
  AC_SUBST([MPI_CFLAGS])
  AC_SUBST([MPI_LIBS])
])

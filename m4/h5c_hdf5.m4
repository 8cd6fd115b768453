AC_DEFUN([H5C_WITH_HDF5], [
  H5C_ARG_WITH([hdf5], [use the parallel HDF5 under PREFIX (default: ask pkg-config)])
  AS_IF([test "$with_hdf5" = no], [AC_MSG_ERROR([the engine cannot be built without HDF5])])
  AS_IF([test -n "$hdf5_prefix" && test "$hdf5_prefix" != /usr],
        [H5C_PREFIX_FLAGS([HDF5], [$hdf5_prefix])
         HDF5_LIBS="$HDF5_LIBS -lhdf5"],
        [PKG_CHECK_MODULES([HDF5], [hdf5-openmpi], [],
                           [PKG_CHECK_MODULES([HDF5], [hdf5], [], [HDF5_LIBS=-lhdf5])])])

  dnl One API on every release. It must be chosen before any header is read.
  HDF5_CFLAGS="$HDF5_CFLAGS -DH5_USE_110_API"
  HDF5_LIBS=`echo "$HDF5_LIBS " | sed 's/-lhdf5 /-lhdf5_hl -lhdf5 /'`
  H5C_TRY_LINK([parallel HDF5 1.10.7 or later], [$HDF5_CFLAGS $MPI_CFLAGS], [$HDF5_LIBS $MPI_LIBS],
               [#include <hdf5.h>
                #include <hdf5_hl.h>],
               [H5Pset_fapl_mpio(0, MPI_COMM_WORLD, MPI_INFO_NULL);
                H5Pset_file_locking(0, 0, 0);
                H5DSattach_scale(0, 0, 0);], [have_hdf5])
  AS_IF([test "$have_hdf5" = no],
        [AC_MSG_ERROR([parallel HDF5 was not found; install libhdf5-openmpi-dev, or give --with-hdf5=PREFIX])])
])

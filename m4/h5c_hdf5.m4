# HDF5 never calls MPI for us, so a serial one serves any build. A parallel one brings its MPI
# along, and that must be the engine's own.
AC_DEFUN([H5C_WITH_HDF5], [
  H5C_ARG_WITH([hdf5], [use the HDF5 under PREFIX (default: ask pkg-config)])
  AS_IF([test "$with_hdf5" = no], [AC_MSG_ERROR([the engine cannot be built without HDF5])])
  for h5c_module in hdf5-$mpi_family hdf5-serial hdf5; do
    PKG_CHECK_EXISTS([$h5c_module], [break])
  done
  AS_IF([test -n "$hdf5_prefix" && test "$hdf5_prefix" != /usr],
        [H5C_PREFIX_FLAGS([HDF5], [$hdf5_prefix])
         HDF5_LIBS="$HDF5_LIBS -lhdf5"],
        [PKG_CHECK_MODULES([HDF5], [$h5c_module], [], [HDF5_LIBS=-lhdf5])])

  dnl One API on every release. It must be chosen before any header is read.
  HDF5_CFLAGS="$HDF5_CFLAGS -DH5_USE_110_API"
  HDF5_LIBS=`echo "$HDF5_LIBS " | sed 's/-lhdf5 /-lhdf5_hl -lhdf5 /'`
  H5C_TRY_LINK([HDF5 1.10.7 or later], [$HDF5_CFLAGS $MPI_CFLAGS], [$HDF5_LIBS $MPI_LIBS],
               [#include <hdf5.h>
                #include <hdf5_hl.h>],
               [H5Pset_file_locking(0, 0, 0);
                H5DSattach_scale(0, 0, 0);], [have_hdf5])
  h5c_package=libhdf5-dev
  AS_CASE([$mpi_family], [openmpi|mpich], [h5c_package=libhdf5-$mpi_family-dev])
  AS_IF([test "$have_hdf5" = no],
        [AC_MSG_ERROR([HDF5 was not found; install $h5c_package, or give --with-hdf5=PREFIX])])

  H5C_MPI_FAMILY([$HDF5_CFLAGS $MPI_CFLAGS], [h5c_hdf5_mpi])
  AS_IF([test "$mpi_family" != none && test "$h5c_hdf5_mpi" != "$mpi_family"],
        [AC_MSG_ERROR([this HDF5 is for $h5c_hdf5_mpi, not $mpi_family; install $h5c_package, or give --with-hdf5=PREFIX])])
])

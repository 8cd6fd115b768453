# H5C_MPI_FAMILY(CFLAGS, VARIABLE)
# Sets VARIABLE to the family of the mpi.h that the flags lead to. Intel's and Cray's are MPICH too.
AC_DEFUN([H5C_MPI_FAMILY], [
  $2=other
  h5c_saved_CPPFLAGS=$CPPFLAGS CPPFLAGS="$1 $CPPFLAGS"
  for h5c_pair in mpich:MPICH_VERSION intel:I_MPI_VERSION cray:CRAY_MPICH_VERSION openmpi:OPEN_MPI; do
    h5c_macro=`echo $h5c_pair | cut -d: -f2`
    AC_PREPROC_IFELSE([AC_LANG_SOURCE([[#include <mpi.h>
                                        #ifndef $h5c_macro
                                        #error
                                        #endif]])], [$2=${h5c_pair%:*}])
  done
  CPPFLAGS=$h5c_saved_CPPFLAGS
])

# Only the engine links MPI, so the wrapper is asked for its flags rather than used as CC.
AC_DEFUN([H5C_MPI_ASK_WRAPPER], [
  h5c_words=`$MPICC -show 2>/dev/null` ||
    h5c_words=`$MPICC --cray-print-opts=cflags 2>/dev/null && $MPICC --cray-print-opts=libs`
  h5c_after_xlinker=no
  for h5c_word in $h5c_words; do
    dnl Intel's wrapper prints quotes, and libtool takes "-Xlinker -rpath" apart.
    h5c_word=`printf '%s\n' "$h5c_word" | tr -d "\"'"`
    AS_CASE([$h5c_after_xlinker$h5c_word],
            [yes*], [MPI_LIBS="$MPI_LIBS -Wl,$h5c_word" h5c_after_xlinker=no],
            [no-Xlinker], [h5c_after_xlinker=yes],
            [no-I*|no-D*], [MPI_CFLAGS="$MPI_CFLAGS $h5c_word"],
            [no-pthread], [MPI_CFLAGS="$MPI_CFLAGS $h5c_word" MPI_LIBS="$MPI_LIBS $h5c_word"],
            [no-L*|no-l*|no-Wl,*|no/*.a|no/*.so|no/*.so.*], [MPI_LIBS="$MPI_LIBS $h5c_word"])
  done
])

AC_DEFUN([H5C_MPI_ASK_PKG_CONFIG], [
  h5c_search=${mpi_prefix:+$mpi_prefix/lib/pkgconfig:$mpi_prefix/lib64/pkgconfig}
  for h5c_module in ompi-c mpich impi mpi; do
    AS_IF([test -n "$h5c_search"], [h5c_ask="env PKG_CONFIG_PATH= PKG_CONFIG_LIBDIR=$h5c_search $PKG_CONFIG"],
          [h5c_ask=$PKG_CONFIG])
    $h5c_ask --exists $h5c_module 2>/dev/null || continue
    MPI_CFLAGS=`$h5c_ask --cflags $h5c_module`
    MPI_LIBS=`$h5c_ask --libs $h5c_module`
    break
  done
])

AC_DEFUN([H5C_FIND_MPI], [
  AC_PATH_PROGS([MPICC], [${MPICC:-mpicc mpiicx mpiicc}], [], [$h5c_mpi_path])
  h5c_given_cflags=$MPI_CFLAGS
  AS_IF([test -z "$MPI_LIBS" && test -n "$MPICC"], [H5C_MPI_ASK_WRAPPER])
  AS_IF([test -z "$MPI_LIBS" && test -z "$h5c_named_mpicc"], [H5C_MPI_ASK_PKG_CONFIG])
  MPI_CFLAGS=${h5c_given_cflags:-$MPI_CFLAGS}
  H5C_TRY_LINK([MPI], [$MPI_CFLAGS], [$MPI_LIBS], [#include <mpi.h>],
               [return MPI_Init(0, 0) + MPI_COMM_TYPE_SHARED;], [have_mpi])
  AS_IF([test "$have_mpi" = no],
        [AC_MSG_ERROR([MPI was not found; install libopenmpi-dev, or give --with-mpi=PREFIX or MPICC=WRAPPER, or build for one machine with --without-mpi])])
  H5C_MPI_FAMILY([$MPI_CFLAGS], [mpi_family])

  dnl Debian's launchers have the suffixes of its wrappers, and its plain mpiexec may be another's.
  h5c_path=${mpi_prefix:+$mpi_prefix/bin:}${MPICC:+`AS_DIRNAME(["$MPICC"])`}
  AS_CASE([$MPICC], [*/mpicc.*], [h5c_names=mpiexec.`expr "$MPICC" : ".*mpicc.\(.*\)"`],
          [""], [h5c_names="mpiexec.$mpi_family mpiexec"], [h5c_names=mpiexec])
  AS_IF([test "$mpi_family" != cray],
        [AC_PATH_PROGS([MPIEXEC], [${MPIEXEC:-$h5c_names}], [], [${h5c_path:-$PATH}])])
])

# Sets mpi_family to one of the names in engine/util/mpi_library.h.
AC_DEFUN([H5C_WITH_MPI], [
  H5C_ARG_WITH([mpi], [use the MPI under PREFIX (default: that of MPICC, or ask pkg-config)])
  AC_ARG_VAR([MPICC], [MPI's C compiler wrapper, such as mpicc.mpich, mpiicx or Cray's cc])
  AC_ARG_VAR([MPIEXEC], [MPI's launcher])
  AC_ARG_VAR([MPI_CFLAGS], [compiler flags for MPI, overriding the wrapper and pkg-config])
  AC_ARG_VAR([MPI_LIBS], [linker flags for MPI, likewise])
  AC_REQUIRE([AC_PROG_CPP])
  h5c_named_mpicc=$MPICC h5c_mpi_path=$PATH
  test -z "$mpi_prefix" || h5c_mpi_path=$mpi_prefix/bin
  AS_IF([test "$with_mpi" = no], [mpi_family=none MPIEXEC=], [H5C_FIND_MPI])
  AC_DEFINE_UNQUOTED([ENGINE_MPI], [FAMILY_`echo $mpi_family | tr a-z A-Z`], [The family of the MPI.])
  AC_SUBST([MPI_FAMILY], [$mpi_family])
  AM_CONDITIONAL([HAVE_MPI], [test "$mpi_family" != none])
])

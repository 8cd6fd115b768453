AC_PREREQ([2.69])
AC_INIT([h5concat], [0.1.0])
AC_CONFIG_SRCDIR([engine/main.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([m4])
AC_CONFIG_HEADERS([config.h])
AC_REQUIRE_AUX_FILE([tap-driver.sh])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_SYS_LARGEFILE
AM_PROG_AR
LT_INIT([disable-static])
AC_PROG_AWK
PKG_PROG_PKG_CONFIG

PKG_CHECK_MODULES([XXHASH], [libxxhash >= 0.8.0])
PKG_CHECK_MODULES([JANSSON], [jansson >= 2.11])
PKG_CHECK_MODULES([DEFLATE], [libdeflate])

H5C_WITH_ISAL
H5C_WITH_CODECS
H5C_WITH_MPI
H5C_WITH_HDF5
H5C_WITH_SLURM
H5C_WITH_CUDA
H5C_DEVELOPER_OPTIONS

AC_CONFIG_FILES([Makefile])
AC_OUTPUT

AC_MSG_NOTICE([

  MPI            $mpi_family
  Slurm plugin   $have_slurm
  GPU module     $have_cuda
  ISA-L deflate  $have_isal
  codecs         $CODECS
  tests' Python  $PYTHON
])

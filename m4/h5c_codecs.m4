# H5C_WITH_CODEC(NAME, VARIABLE, MODULE, PACKAGE)
# Looks for the library of a filter, by its pkg-config module. Sets $have_NAME.
AC_DEFUN([H5C_WITH_CODEC], [
  AC_ARG_WITH([$1], [AS_HELP_STRING([--with-$1], [build in the filter $1 (default: if found)])],
              [], [with_$1=check])
  have_$1=no
  AS_IF([test "$with_$1" != no], [PKG_CHECK_MODULES([$2], [$3], [have_$1=yes], [:])])
  AS_IF([test "$have_$1" = yes],
        [AC_DEFINE([HAVE_$2], [1], [Define to build in the filter $1.])
         CODEC_CFLAGS="$CODEC_CFLAGS $$2_CFLAGS" CODEC_LIBS="$CODEC_LIBS $$2_LIBS"
         CODECS="$CODECS $1"],
        [test "$with_$1" = yes], [AC_MSG_ERROR([pkg-config did not find $3; install $4])])
  AM_CONDITIONAL([HAVE_$2], [test "$have_$1" = yes])
])

AC_DEFUN([H5C_WITH_CODECS], [
  CODEC_CFLAGS= CODEC_LIBS= CODECS=deflate
  H5C_WITH_CODEC([zstd], [ZSTD], [libzstd >= 1.4], [libzstd-dev])
  H5C_WITH_CODEC([lzf], [LZF], [liblzf], [liblzf-dev])
  H5C_WITH_CODEC([lz4], [LZ4], [liblz4], [liblz4-dev])
  H5C_WITH_CODEC([blosc], [BLOSC], [blosc >= 1.16], [libblosc-dev])

  AC_ARG_WITH([bitshuffle],
              [AS_HELP_STRING([--with-bitshuffle],
                              [build in the filter bitshuffle (default: with lz4 and zstd)])],
              [], [with_bitshuffle=check])
  have_bitshuffle=no
  AS_IF([test "$with_bitshuffle" != no && test "$have_lz4$have_zstd" = yesyes],
        [have_bitshuffle=yes CODECS="$CODECS bitshuffle"
         AC_DEFINE([HAVE_BITSHUFFLE], [1], [Define to build in the filter bitshuffle.])],
        [test "$with_bitshuffle" = yes],
        [AC_MSG_ERROR([bitshuffle needs lz4 and zstd; install liblz4-dev and libzstd-dev])])
  AM_CONDITIONAL([HAVE_BITSHUFFLE], [test "$have_bitshuffle" = yes])
  AC_DEFINE_UNQUOTED([BUILTIN_CODECS], ["$CODECS"], [The filters that compress.])
  AC_SUBST([CODEC_CFLAGS])
  AC_SUBST([CODEC_LIBS])
  AC_SUBST([CODECS])
])

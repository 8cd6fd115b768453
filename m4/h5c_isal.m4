AC_DEFUN([H5C_WITH_ISAL], [
  H5C_ARG_WITH([isal], [compress with ISA-L, which is faster than libdeflate (default: if found)])
  have_isal=no
  AS_IF([test -n "$isal_prefix"], [H5C_PREFIX_FLAGS([ISAL], [$isal_prefix])])
  ISAL_LIBS="$ISAL_LIBS -lisal"
  AS_IF([test "$with_isal" != no],
        [H5C_TRY_LINK([ISA-L], [$ISAL_CFLAGS], [$ISAL_LIBS], [#include <isa-l/igzip_lib.h>],
                      [isal_deflate_stateless(0);], [have_isal])])
  AS_IF([test "$have_isal" = yes], [AC_DEFINE([HAVE_ISAL], [1], [Define to compress with ISA-L.])],
        [test "$with_isal" = yes], [AC_MSG_ERROR([ISA-L was not found; install libisal-dev])],
        [ISAL_CFLAGS= ISAL_LIBS=])
  AC_SUBST([ISAL_CFLAGS])
  AC_SUBST([ISAL_LIBS])
])

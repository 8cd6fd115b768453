# H5C_ARG_WITH(NAME, HELP)
# Declares --with-NAME[=PREFIX]. $with_NAME becomes yes, no or check (not given), and
# $NAME_prefix the prefix or nothing.
AC_DEFUN([H5C_ARG_WITH], [
  AC_ARG_WITH([$1], [AS_HELP_STRING([--with-$1@<:@=PREFIX@:>@], [$2])], [], [with_$1=check])
  AS_CASE([$with_$1], [yes|no|check], [$1_prefix=], [$1_prefix=$with_$1 with_$1=yes])
])

# H5C_PREFIX_FLAGS(VARIABLE, PREFIX)
# Points VARIABLE_CFLAGS and VARIABLE_LIBS at an installation, at run time too.
AC_DEFUN([H5C_PREFIX_FLAGS], [
  $1_CFLAGS="-I$2/include"
  $1_LIBS=
  for h5c_dir in "$2/lib64" "$2/lib"; do
    AS_IF([test -d "$h5c_dir" && test "$2" != /usr],
          [$1_LIBS="$$1_LIBS -L$h5c_dir -Wl,-rpath,$h5c_dir"])
  done
])

# H5C_TRY_LINK(WHAT, CFLAGS, LIBS, PROLOGUE, BODY, VARIABLE)
# Sets VARIABLE to yes or no.
AC_DEFUN([H5C_TRY_LINK], [
  AC_MSG_CHECKING([for $1])
  h5c_saved_CPPFLAGS=$CPPFLAGS h5c_saved_LIBS=$LIBS
  CPPFLAGS="$2 $CPPFLAGS" LIBS="$3 $LIBS"
  AC_LINK_IFELSE([AC_LANG_PROGRAM([[$4]], [[$5]])], [$6=yes], [$6=no])
  CPPFLAGS=$h5c_saved_CPPFLAGS LIBS=$h5c_saved_LIBS
  AC_MSG_RESULT([$$6])
])

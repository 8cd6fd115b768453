AC_DEFUN([H5C_DEVELOPER_OPTIONS], [
  AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make warnings errors])])
  AC_SUBST([WARNINGS], ["-Wall -Wextra -Wshadow -Wformat=2 -Wno-format-nonliteral -Wstrict-prototypes"])
  AS_IF([test "$enable_werror" = yes], [WARNINGS="$WARNINGS -Werror"])

  AC_ARG_ENABLE([sanitizers],
    [AS_HELP_STRING([--enable-sanitizers], [build all but the plugin with ASan and UBSan])])
  AS_IF([test "$enable_sanitizers" = yes],
        [SANITIZE="-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer"])
  AC_SUBST([SANITIZE])

  dnl The tests read the output with h5py, which Debian installs for its own Python alone.
  AC_ARG_VAR([PYTHON], [a Python with h5py, for the tests])
  AC_MSG_CHECKING([for a Python with h5py])
  for h5c_python in $PYTHON /usr/bin/python3 python3; do
    PYTHON=$h5c_python
    AS_IF([$PYTHON -c 'import h5py' 2>/dev/null], [break])
  done
  AC_MSG_RESULT([$PYTHON])
])

AC_DEFUN([H5C_WITH_SLURM], [
  H5C_ARG_WITH([slurm], [build the plugin for the Slurm under PREFIX (default: if found)])
  have_slurm=no
  AS_IF([test -n "$slurm_prefix"], [H5C_PREFIX_FLAGS([SLURM], [$slurm_prefix])])
  SLURM_LIBS="$SLURM_LIBS -lslurm"
  AS_IF([test "$with_slurm" != no],
        [H5C_TRY_LINK([Slurm], [$SLURM_CFLAGS], [$SLURM_LIBS],
                      [#include <slurm/slurm.h>
                       #include <slurm/spank.h>], [slurm_init(0);], [have_slurm])])
  AS_IF([test "$have_slurm$with_slurm" = noyes],
        [AC_MSG_ERROR([Slurm's headers were not found; install libslurm-dev, or give --with-slurm=PREFIX])])
  AC_PATH_PROG([SRUN], [srun], [/usr/bin/srun], [${slurm_prefix:+$slurm_prefix/bin:}$PATH])
  AC_SUBST([SLURM_CFLAGS])
  AC_SUBST([SLURM_LIBS])
  AM_CONDITIONAL([HAVE_SLURM], [test "$have_slurm" = yes])
])

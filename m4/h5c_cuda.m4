AC_DEFUN([H5C_WITH_CUDA], [
  H5C_ARG_WITH([cuda], [build the GPU module with the toolkit under PREFIX (default: if found)])
  AC_ARG_VAR([NVCC], [the CUDA compiler])
  AC_ARG_VAR([NVCCFLAGS], [its flags (default: -O2 -arch=all-major)])
  : "${NVCCFLAGS=-O2 -arch=all-major}"
  have_cuda=no
  AS_IF([test "$with_cuda" != no], [
    h5c_path=${cuda_prefix:+$cuda_prefix/bin}
    AC_PATH_PROG([NVCC], [nvcc], [false], [${h5c_path:-$PATH:/usr/local/cuda/bin}])
    AC_MSG_CHECKING([whether $NVCC works])
    echo '__global__ void kernel() {} int main() {}' >conftest.cu
    AS_IF([$NVCC $NVCCFLAGS -c conftest.cu -o conftest.o >&AS_MESSAGE_LOG_FD 2>&1], [have_cuda=yes])
    rm -f conftest.cu conftest.o
    AC_MSG_RESULT([$have_cuda])
  ])
  AS_IF([test "$have_cuda$with_cuda" = noyes],
        [AC_MSG_ERROR([no working nvcc was found; give --with-cuda=PREFIX, or see config.log])])
  AM_CONDITIONAL([HAVE_CUDA], [test "$have_cuda" = yes])
])

join_headers = cuda/areas.h cuda/box_grids.h cuda/box_kernels.h \
	cuda/executor.h cuda/join.h cuda/kernels.h cuda/perfect.h cuda/portable.h cuda/work.h
join_sources = cuda/areas.c cuda/box_grids.c cuda/box_join.c cuda/cpu_executor.c cuda/join.c cuda/perfect.c

noinst_LTLIBRARIES += libjoin.la
libjoin_la_SOURCES = $(join_sources) $(join_headers)
libjoin_la_LIBADD = -lm

EXTRA_DIST += cuda/gpu_executor.cu

if HAVE_CUDA
# The CUDA runtime is linked in, so a node needs nothing but its driver.
gpu_moduledir = $(pkglibdir)
gpu_module_DATA = h5concat-cuda.so
CLEANFILES += h5concat-cuda.so

h5concat-cuda.so: cuda/gpu_executor.cu $(join_headers)
	$(AM_V_GEN)$(NVCC) $(NVCCFLAGS) -shared -Xcompiler -fPIC,-Wall,-Wextra -Werror all-warnings \
		-o $@ $(srcdir)/cuda/gpu_executor.cu
endif

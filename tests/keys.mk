# The hash join, and keys.
python_tests += tests/engine/gpu.py tests/engine/keys.py tests/engine/windows.py
python_tests += tests/engine/utilities.py

EXTRA_DIST += tests/slurm/keys.py
if HAVE_SLURM
python_tests += tests/slurm/keys.py
endif

mock_sources = cuda/tests/mock_executor.c cuda/tests/mock_executor.h
join_test_sources = cuda/tests/join_test.c cuda/tests/random.h $(mock_sources)

c_tests += tests/join
tests_join_SOURCES = $(join_test_sources)
tests_join_CFLAGS = $(AM_CFLAGS)
tests_join_LDADD = libjoin.la

# -rpath makes libtool build a shared object that it will never install.
check_LTLIBRARIES += tests/mock-gpu.la
tests_mock_gpu_la_SOURCES = cuda/tests/mock_module.c $(mock_sources)
tests_mock_gpu_la_LIBADD = libjoin.la
tests_mock_gpu_la_LDFLAGS = -module -avoid-version -rpath /nowhere

# These build the join in ways of their own, and skip where the machine cannot.
python_tests += tests/join_builds.py
EXTRA_DIST += cuda/tests/join_benchmark.c

# The promise that nothing is lost: safety cases, the fault sweep and the fuzzers.
python_tests += tests/engine/safety.py tests/engine/publish.py tests/engine/manifest.py \
	tests/engine/limits.py tests/faults/sweep.py
EXTRA_DIST += tests/lib/faults.py tests/engine/manifest-1.json

# It is loaded into mpiexec too, so it has no sanitizer. -rpath makes libtool build it shared.
check_LTLIBRARIES += tests/faults/inject.la
tests_faults_inject_la_SOURCES = tests/faults/inject.c
tests_faults_inject_la_CPPFLAGS = -D_GNU_SOURCE
tests_faults_inject_la_CFLAGS = $(COMMON_CFLAGS)
tests_faults_inject_la_LDFLAGS = -module -avoid-version -rpath /nowhere
tests_faults_inject_la_LIBADD = -ldl

.PHONY: fault-sweep
fault-sweep: all tests/env tests/faults/inject.la
	. ./tests/env && FAULT_SWEEP=all $(PYTHON) $(srcdir)/tests/faults/sweep.py

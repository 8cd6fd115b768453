# Speed and scale. Only what is neither timed nor large is part of make check.
python_tests += tests/engine/shortcuts.py tests/scale/growth.py tests/scale/stripes.py
EXTRA_DIST += tests/bench/bench.py tests/bench/workloads.py tests/bench/by_hand.py \
	tests/bench/chart.py tests/lib/measure.py tests/scale/full_size.py

# They are loaded into mpiexec too, so they have no sanitizer. -rpath makes libtool build them shared.
check_LTLIBRARIES += tests/scale/lustre.la tests/scale/traffic.la
tests_scale_lustre_la_CPPFLAGS = -D_GNU_SOURCE
tests_scale_lustre_la_CFLAGS = $(COMMON_CFLAGS)
tests_scale_lustre_la_LDFLAGS = -module -avoid-version -rpath /nowhere
tests_scale_lustre_la_LIBADD = -ldl
tests_scale_traffic_la_CPPFLAGS = -D_GNU_SOURCE $(MPI_CFLAGS)
tests_scale_traffic_la_CFLAGS = $(COMMON_CFLAGS)
tests_scale_traffic_la_LDFLAGS = -module -avoid-version -rpath /nowhere
tests_scale_traffic_la_LIBADD = -ldl

# Where generated inputs are kept from one run to the next.
WORKLOADS = workloads

.PHONY: bench check-scale
bench: all tests/env
	. ./tests/env && $(PYTHON) $(srcdir)/tests/bench/bench.py $(WORKLOADS) $(BENCH_FLAGS)

check-scale: all tests/env tests/scale/traffic.la
	. ./tests/env && H5CONCAT_WORKLOADS='$(WORKLOADS)' \
		PYTHONPATH="$$PYTHONPATH:$(srcdir)/tests/bench" \
		$(PYTHON) $(srcdir)/tests/scale/full_size.py $(SCALE_CASES)

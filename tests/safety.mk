# The promise that nothing is lost: safety cases, the fault sweep and the fuzzers.
python_tests += tests/engine/safety.py tests/engine/publish.py tests/engine/manifest.py \
	tests/engine/limits.py tests/engine/parts.py tests/engine/stats.py \
	tests/faults/sweep.py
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

c_tests += tests/unit/base
tests_unit_base_CPPFLAGS = $(TEST_CPPFLAGS)
tests_unit_base_LDADD = libbase.la

c_tests += tests/unit/statistics
tests_unit_statistics_CPPFLAGS = $(TEST_CPPFLAGS)
tests_unit_statistics_LDADD = libengine.la $(HDF5_LIBS) $(MPI_LIBS) $(ISAL_LIBS)

# libFuzzer comes with clang, so these are built apart from the rest, straight from the sources.
FUZZ_CC = clang
FUZZ_SECONDS = 5
FUZZ_FLAGS = -std=c11 -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all
fuzzers = tests/fuzz/config.fuzzer tests/fuzz/options.fuzzer tests/fuzz/pattern.fuzzer \
	tests/fuzz/request.fuzzer tests/fuzz/rules.fuzzer
fuzzed_sources = $(base_sources) spank/request.c spank/request.h spank/site.c spank/site.h
EXTRA_DIST += $(fuzzers:.fuzzer=.c) tests/fuzz/fuzz.h tests/fuzz/seeds
CLEANFILES += $(fuzzers)

$(fuzzers): $(fuzzed_sources) tests/fuzz/fuzz.h
.c.fuzzer:
	$(AM_V_CC)$(MKDIR_P) $(@D) && $(FUZZ_CC) $(FUZZ_FLAGS) -I. -I$(srcdir) $(AM_CPPFLAGS) -o $@ $< \
		$$(printf '$(srcdir)/%s\n' $(fuzzed_sources) | grep '\.c$$') $(XXHASH_LIBS)

# An input that fails is kept beside its fuzzer, which takes it as an argument to fail again.
.PHONY: fuzz
fuzz: $(fuzzers) tests/env
	@. ./tests/env; for fuzzer in $(fuzzers); do \
		name=$$(basename $$fuzzer .fuzzer); seeds=$(srcdir)/tests/fuzz/seeds/$$name; \
		test $$name != rules || seeds=$(srcdir)/etc/rules; \
		$(MKDIR_P) tests/fuzz/corpus/$$name; \
		./$$fuzzer -max_total_time=$(FUZZ_SECONDS) -timeout=10 -max_len=600 \
			-artifact_prefix=$$fuzzer- tests/fuzz/corpus/$$name $$seeds >$$fuzzer.log 2>&1 || \
			{ tail -n 60 $$fuzzer.log; exit 1; }; \
		echo "$$name: $$(tail -n 1 $$fuzzer.log)"; \
	done

clean-local: clean-fuzz
.PHONY: clean-fuzz
clean-fuzz:
	rm -rf tests/fuzz/corpus tests/fuzz/*.fuzzer.log

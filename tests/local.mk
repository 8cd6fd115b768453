TAP_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/build-aux/tap-driver.sh
LOG_DRIVER = $(TAP_DRIVER)
TEST_EXTENSIONS = .py
PY_LOG_DRIVER = $(TAP_DRIVER)
PY_LOG_COMPILER = $(srcdir)/tests/lib/python

# tests/env holds this too, for running one file or one case by hand.
TEST_VARIABLES = \
	H5CONCAT='$(abs_builddir)/h5concat' \
	H5CONCAT_PRESETS='$(abs_srcdir)/etc/rules' \
	H5CONCAT_GPU_MODULE='$(abs_builddir)/h5concat-cuda.so' \
	CODECS='$(CODECS)' \
	MPIEXEC='$(MPIEXEC)' \
	MPI_FAMILY='$(MPI_FAMILY)' \
	PYTHON='$(PYTHON)' \
	PYTHONPATH='$(abs_srcdir)/tests/lib' \
	PYTHONDONTWRITEBYTECODE=1 \
	ASAN_OPTIONS=fast_unwind_on_malloc=1:verify_asan_link_order=0
AM_TESTS_ENVIRONMENT = . ./tests/env;

check_DATA = tests/env
CLEANFILES += tests/env
tests/env: Makefile
	$(AM_V_GEN)$(MKDIR_P) tests && echo "export $(TEST_VARIABLES)" >$@

TEST_CPPFLAGS = $(ENGINE_CPPFLAGS) -I$(srcdir)/tests/lib
ENGINE_LDADD = libengine.la $(HDF5_LIBS) $(MPI_LIBS) $(ISAL_LIBS)

# -rpath makes libtool build a shared object that it will never install.
TEST_MODULE_LDFLAGS = -module -avoid-version -rpath /nowhere

# What is preloaded is loaded into mpiexec too, so it has no sanitizer.
PRELOAD_CFLAGS = $(COMMON_CFLAGS) -D_GNU_SOURCE -I$(srcdir)/tests/lib

python_tests =
c_tests =
check_PROGRAMS = $(c_tests)
check_LTLIBRARIES =
TESTS = $(python_tests) $(c_tests)
EXTRA_DIST += $(python_tests) $(slurm_tests) tests/lib

## cli

python_tests += tests/cli/advice.py tests/cli/manual.py tests/cli/messages.py tests/cli/utilities.py

## merge

python_tests += tests/merge/core.py tests/merge/limits.py tests/merge/objects.py \
	tests/merge/own_format.py tests/merge/properties.py tests/merge/shortcuts.py \
	tests/merge/side_by_side.py tests/merge/sparse.py

check_LTLIBRARIES += tests/merge/libinvert.la
tests_merge_libinvert_la_SOURCES = tests/merge/invert_filter.c
tests_merge_libinvert_la_CPPFLAGS = $(HDF5_CFLAGS) $(MPI_CFLAGS)
tests_merge_libinvert_la_CFLAGS = $(PRELOAD_CFLAGS)
tests_merge_libinvert_la_LDFLAGS = $(TEST_MODULE_LDFLAGS)

## rules

python_tests += tests/rules/doubts.py tests/rules/forms.py tests/rules/presets.py \
	tests/rules/ranges.py tests/rules/rules.py tests/rules/table_formats.py \
	tests/rules/tile_settings.py tests/rules/tiles.py

## formats

python_tests += tests/formats/categories.py tests/formats/classic.py tests/formats/compression.py \
	tests/formats/coordinates.py tests/formats/detectors.py tests/formats/models.py
EXTRA_DIST += tests/formats/requirements.txt

## keys

python_tests += tests/keys/gpu.py tests/keys/join_builds.py tests/keys/keys.py tests/keys/windows.py
EXTRA_DIST += cuda/tests/join_benchmark.c

mock_sources = cuda/tests/mock_executor.c cuda/tests/mock_executor.h

c_tests += tests/keys/join
tests_keys_join_SOURCES = cuda/tests/join_test.c cuda/tests/box_scenes.h cuda/tests/random.h \
	$(mock_sources)
tests_keys_join_CFLAGS = $(AM_CFLAGS)
tests_keys_join_LDADD = libjoin.la

check_LTLIBRARIES += tests/mock-gpu.la
tests_mock_gpu_la_SOURCES = cuda/tests/mock_module.c $(mock_sources)
tests_mock_gpu_la_LIBADD = libjoin.la
tests_mock_gpu_la_LDFLAGS = $(TEST_MODULE_LDFLAGS)

## rows

python_tests += tests/rows/parts.py tests/rows/reshape.py tests/rows/reshape_events.py \
	tests/rows/reshape_properties.py tests/rows/training.py

## boxes

python_tests += tests/boxes/join.py

## verify

python_tests += tests/verify/manifest.py tests/verify/stats.py
EXTRA_DIST += tests/verify/manifest-1.json

## origins

python_tests += tests/origins/earliest_format.py tests/origins/properties.py \
	tests/origins/split.py tests/origins/which.py
EXTRA_DIST += tests/origins/undo-1.tar.xz.base64

# Makes each merge of the tests of objects, rules and formats reversibly too, and splits it.
.PHONY: check-undo
check-undo:
	H5CONCAT_TEST_UNDO=1 $(MAKE) check TESTS="$$(printf '%s\n' $(python_tests) | \
		grep -E '/(merge|rules|formats|keys)/' | tr '\n' ' ')"

## safety

python_tests += tests/safety/faults/sweep.py tests/safety/publish.py tests/safety/recovery.py \
	tests/safety/safety.py tests/safety/slips.py

check_LTLIBRARIES += tests/safety/faults/inject.la
tests_safety_faults_inject_la_CPPFLAGS =
tests_safety_faults_inject_la_CFLAGS = $(PRELOAD_CFLAGS)
tests_safety_faults_inject_la_LDFLAGS = $(TEST_MODULE_LDFLAGS)
tests_safety_faults_inject_la_LIBADD = -ldl

.PHONY: fault-sweep
fault-sweep: all tests/env tests/safety/faults/inject.la
	. ./tests/env && FAULT_SWEEP=all $(PYTHON) $(srcdir)/tests/safety/faults/sweep.py

## run

python_tests += tests/run/checkpoints.py tests/run/command.py tests/run/live.py

## slurm

slurm_tests = tests/slurm/arrays.py tests/slurm/checkpoints.py tests/slurm/live.py tests/slurm/without_plugin.py \
	tests/slurm/burst_buffer.py tests/slurm/comeback.py tests/slurm/confined.py \
	tests/slurm/endings.py tests/slurm/keys.py tests/slurm/main_job.py tests/slurm/nodes.py tests/slurm/policy.py \
	tests/slurm/privilege.py tests/slurm/records.py tests/slurm/rescue.py tests/slurm/slips.py \
	tests/sites/network.py
if HAVE_SLURM
TESTS += $(slurm_tests)
endif

## sites. The rest of them need more than a build, and run by make check-sites.

python_tests += tests/sites/machine.py
EXTRA_DIST += tests/sites/cgroups.py tests/sites/many_jobs.py tests/sites/wrappers.py

check_PROGRAMS += tests/sites/mpiio_writer
tests_sites_mpiio_writer_CPPFLAGS = $(HDF5_CFLAGS) $(MPI_CFLAGS)
tests_sites_mpiio_writer_LDADD = $(HDF5_LIBS) $(MPI_LIBS)

check_LTLIBRARIES += tests/sites/staged.la
tests_sites_staged_la_CPPFLAGS =
tests_sites_staged_la_CFLAGS = $(PRELOAD_CFLAGS)
tests_sites_staged_la_LDFLAGS = $(TEST_MODULE_LDFLAGS)
tests_sites_staged_la_LIBADD = -ldl

## unit

c_tests += tests/unit/util
tests_unit_util_CPPFLAGS = $(TEST_CPPFLAGS)
tests_unit_util_LDADD = libbase.la

python_tests += tests/unit/processors.py

c_tests += tests/unit/byte_shuffle
tests_unit_byte_shuffle_CPPFLAGS = $(TEST_CPPFLAGS)
tests_unit_byte_shuffle_LDADD = $(ENGINE_LDADD)

c_tests += tests/unit/threads
tests_unit_threads_CPPFLAGS = $(TEST_CPPFLAGS)
tests_unit_threads_LDADD = libbase.la

if HAVE_MPI
c_tests += tests/unit/comm
tests_unit_comm_SOURCES = tests/unit/comm.c engine/comm/comm.c engine/comm/launcher.c
tests_unit_comm_CPPFLAGS = $(TEST_CPPFLAGS)
tests_unit_comm_LDADD = libbase.la $(MPI_LIBS)
endif

c_tests += tests/unit/journal
tests_unit_journal_CPPFLAGS = $(TEST_CPPFLAGS)
tests_unit_journal_LDADD = $(ENGINE_LDADD)

c_tests += tests/unit/object_header
tests_unit_object_header_CPPFLAGS = $(TEST_CPPFLAGS)
tests_unit_object_header_LDADD = $(ENGINE_LDADD)

c_tests += tests/unit/chunk_btree
tests_unit_chunk_btree_CPPFLAGS = $(TEST_CPPFLAGS)
tests_unit_chunk_btree_LDADD = $(ENGINE_LDADD)

c_tests += tests/unit/heap_check
tests_unit_heap_check_CPPFLAGS = $(TEST_CPPFLAGS)
tests_unit_heap_check_LDADD = $(ENGINE_LDADD)

c_tests += tests/unit/permutation
tests_unit_permutation_CPPFLAGS = $(TEST_CPPFLAGS)
tests_unit_permutation_LDADD = $(ENGINE_LDADD)

c_tests += tests/unit/statistics
tests_unit_statistics_CPPFLAGS = $(TEST_CPPFLAGS)
tests_unit_statistics_LDADD = $(ENGINE_LDADD)

## scale and bench. Only what is neither timed nor large is part of make check.

python_tests += tests/scale/growth.py tests/scale/stripes.py
EXTRA_DIST += tests/bench tests/scale/full_size.py tests/scale/many.py

check_LTLIBRARIES += tests/scale/lustre.la
if HAVE_MPI
check_LTLIBRARIES += tests/scale/traffic.la tests/scale/work.la
endif
tests_scale_lustre_la_CPPFLAGS =
tests_scale_lustre_la_CFLAGS = $(PRELOAD_CFLAGS)
tests_scale_lustre_la_LDFLAGS = $(TEST_MODULE_LDFLAGS)
tests_scale_lustre_la_LIBADD = -ldl
tests_scale_traffic_la_CPPFLAGS = $(MPI_CFLAGS)
tests_scale_traffic_la_CFLAGS = $(PRELOAD_CFLAGS)
tests_scale_traffic_la_LDFLAGS = $(TEST_MODULE_LDFLAGS)
tests_scale_traffic_la_LIBADD = -ldl
tests_scale_work_la_CPPFLAGS = $(MPI_CFLAGS)
tests_scale_work_la_CFLAGS = $(PRELOAD_CFLAGS)
tests_scale_work_la_LDFLAGS = $(TEST_MODULE_LDFLAGS)
tests_scale_work_la_LIBADD = -ldl

# Where generated inputs are kept from one run to the next.
WORKLOADS = workloads

.PHONY: bench bench-boxes bench-formats bench-live bench-ranks bench-undo check-scale
bench: all tests/env
	. ./tests/env && $(PYTHON) $(srcdir)/tests/bench/bench.py $(WORKLOADS) $(BENCH_FLAGS)
	$(MAKE) bench-boxes
	$(MAKE) bench-formats
	$(MAKE) bench-live
	$(MAKE) bench-ranks
	$(MAKE) bench-undo

bench-boxes: all tests/env
	. ./tests/env && $(PYTHON) $(srcdir)/tests/bench/boxes.py $(WORKLOADS)

bench-formats: all tests/env
	$(srcdir)/scripts/readers
	. ./tests/env && $(srcdir)/tests/lib/python $(srcdir)/tests/bench/formats.py $(WORKLOADS)

bench-live: all tests/env $(check_LTLIBRARIES)
	. ./tests/env && $(PYTHON) $(srcdir)/tests/bench/live.py $(LIVE_CASES)

bench-ranks: all tests/env tests/scale/work.la
	. ./tests/env && $(PYTHON) $(srcdir)/tests/bench/ranks.py

bench-undo: all tests/env
	. ./tests/env && $(PYTHON) $(srcdir)/tests/bench/undo.py $(WORKLOADS) $(BENCH_FLAGS)

check-scale: all tests/env tests/scale/traffic.la
	. ./tests/env && H5CONCAT_WORKLOADS='$(WORKLOADS)' \
		PYTHONPATH="$$PYTHONPATH:$(srcdir)/tests/bench" \
		$(PYTHON) $(srcdir)/tests/scale/full_size.py $(SCALE_CASES)

## fuzz

# libFuzzer comes with clang, so these are built apart from the rest, straight from the sources.
FUZZ_CC = clang
FUZZ_SECONDS = 5
FUZZ_SEED = 1
FUZZ_FLAGS = -std=c11 -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all
text_fuzzers = tests/fuzz/config.fuzzer tests/fuzz/options.fuzzer tests/fuzz/pattern.fuzzer \
	tests/fuzz/request.fuzzer tests/fuzz/rules.fuzzer
format_fuzzers = tests/fuzz/chunk_btree.fuzzer tests/fuzz/global_heap.fuzzer \
	tests/fuzz/heap_check.fuzzer tests/fuzz/object_header.fuzzer
own_fuzzers = tests/fuzz/classic_header.fuzzer tests/fuzz/codec.fuzzer tests/fuzz/time_units.fuzzer \
	tests/fuzz/undo.fuzzer
fuzzers = $(text_fuzzers) $(format_fuzzers) $(own_fuzzers)
own_parser_sources = engine/read/classic_header.c engine/conventions/time_units.c $(codec_sources) \
	engine/hdf5/box.c engine/origins/origin_map.c engine/rows/permutation.c engine/undo/item.c \
	engine/undo/recipe.c
text_parser_sources = $(options_sources) spank/common/request.c spank/common/request.h \
	spank/common/config.c spank/common/config.h
format_parser_sources = $(format_sources) engine/hdf5/box.c engine/hdf5/datatype.c \
	engine/hdf5/element_layout.c engine/hdf5/file_signature.c engine/hdf5/heap_check.c \
	engine/hdf5/vfd.c
EXTRA_DIST += $(fuzzers:.fuzzer=.c) tests/fuzz/fuzz.h tests/fuzz/input_as_file.h tests/fuzz/seeds
CLEANFILES += $(fuzzers)

$(fuzzers): $(util_sources) tests/fuzz/fuzz.h
$(text_fuzzers): $(text_parser_sources)
$(format_fuzzers): $(hdf5_sources) $(format_sources) tests/fuzz/input_as_file.h
$(own_fuzzers): $(own_parser_sources)
.c.fuzzer:
	$(AM_V_CC)$(MKDIR_P) $(@D); \
	parsers='$(text_parser_sources)' libs=-lm; \
	case ' $(format_fuzzers) ' in *' $@ '*) \
		parsers='$(format_parser_sources)' libs='$(HDF5_LIBS) $(MPI_LIBS)' ;; \
	esac; \
	case ' $(own_fuzzers) ' in *' $@ '*) parsers='$(own_parser_sources)'; \
		libs='$(HDF5_LIBS) $(MPI_LIBS) $(DEFLATE_LIBS) $(ISAL_LIBS) $(CODEC_LIBS)' ;; \
	esac; \
	$(FUZZ_CC) $(FUZZ_FLAGS) -I. -I$(srcdir) $(ENGINE_CPPFLAGS) -o $@ $< \
		$$(printf '$(srcdir)/%s\n' $(util_sources) $$parsers | grep '\.c$$') $(XXHASH_LIBS) $$libs

# The seeds for a parser of HDF5's format are the files that its unit test has HDF5 write.
# An input that fails is kept beside its fuzzer, which takes it as an argument to fail again.
.PHONY: fuzz
fuzz: $(fuzzers) tests/env tests/unit/chunk_btree$(EXEEXT) tests/unit/heap_check$(EXEEXT) \
		tests/unit/object_header$(EXEEXT)
	@. ./tests/env; for fuzzer in $(fuzzers); do \
		name=$$(basename $$fuzzer .fuzzer); corpus=tests/fuzz/corpus/$$name; \
		seeds=$(srcdir)/tests/fuzz/seeds/$$name; max_len=600; \
		$(MKDIR_P) $$corpus; \
		case ' $(format_fuzzers) ' in *" $$fuzzer "*) \
			seeds= max_len=16384; \
			test $$name = global_heap || \
			FUZZ_CORPUS=$$corpus tests/unit/$$name >$$fuzzer.log || { cat $$fuzzer.log; exit 1; } ;; \
		esac; \
		case $$name in codec | undo) seeds= ;; esac; \
		test $$name != classic_header || { seeds= max_len=4096; for kind in 3 6 5; do \
			ncgen -$$kind -o $$corpus/$$kind.nc $(srcdir)/tests/fuzz/seeds/classic.cdl || exit 1; done; }; \
		test $$name != rules || seeds=$(srcdir)/etc/rules; \
		./$$fuzzer -seed=$(FUZZ_SEED) -max_total_time=$(FUZZ_SECONDS) -timeout=10 \
			-max_len=$$max_len -artifact_prefix=$$fuzzer- $$corpus $$seeds >$$fuzzer.log 2>&1 || \
			{ tail -n 60 $$fuzzer.log; exit 1; }; \
		echo "$$name: $$(tail -n 1 $$fuzzer.log)"; \
	done

clean-local: clean-fuzz
.PHONY: clean-fuzz
clean-fuzz:
	rm -rf tests/fuzz/corpus tests/fuzz/*.fuzzer.log

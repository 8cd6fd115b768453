TAP_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/build-aux/tap-driver.sh
LOG_DRIVER = $(TAP_DRIVER)
TEST_EXTENSIONS = .py
PY_LOG_DRIVER = $(TAP_DRIVER)
PY_LOG_COMPILER = $(PYTHON)

# tests/env holds this too, for running one file or one case by hand.
TEST_VARIABLES = \
	H5CONCAT='$(abs_builddir)/h5concat' \
	H5CONCAT_PRESETS='$(abs_srcdir)/etc/rules' \
	H5CONCAT_GPU_MODULE='$(abs_builddir)/h5concat-cuda.so' \
	MPIEXEC='$(MPIEXEC)' \
	PYTHONPATH='$(abs_srcdir)/tests/lib' \
	PYTHONDONTWRITEBYTECODE=1 \
	ASAN_OPTIONS=fast_unwind_on_malloc=1:verify_asan_link_order=0
AM_TESTS_ENVIRONMENT = . ./tests/env;

check_DATA = tests/env
CLEANFILES += tests/env
tests/env: Makefile
	$(AM_V_GEN)$(MKDIR_P) tests && echo "export $(TEST_VARIABLES)" >$@

TEST_CPPFLAGS = $(ENGINE_CPPFLAGS) -I$(srcdir)/tests/lib

# Each part adds to these.
python_tests = tests/engine/core.py tests/engine/manual.py
c_tests =
check_PROGRAMS = $(c_tests)
check_LTLIBRARIES =

include tests/objects.mk
include tests/safety.mk
include tests/keys.mk
include tests/speed.mk
include tests/reshape.mk

slurm_tests = tests/slurm/burst_buffer.py tests/slurm/confined.py tests/slurm/endings.py \
	tests/slurm/main_job.py tests/slurm/policy.py tests/slurm/privilege.py tests/slurm/rescue.py

TESTS = $(python_tests) $(c_tests)
if HAVE_SLURM
TESTS += $(slurm_tests)
endif

EXTRA_DIST += $(python_tests) $(slurm_tests) \
	tests/lib/harness.py tests/lib/cluster.py tests/lib/tap.h \
	tests/lib/tap.py

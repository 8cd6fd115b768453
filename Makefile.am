ACLOCAL_AMFLAGS = -I m4

presetsdir = $(pkgdatadir)/rules
gpu_module = $(pkglibdir)/h5concat-cuda.so

plugindir = $(libdir)/slurm
helper = $(pkglibexecdir)/h5concat-job

AM_CPPFLAGS = -include config.h -I$(srcdir)/engine $(XXHASH_CFLAGS) \
	-DPRESETS_DIR='"$(presetsdir)"' -DGPU_MODULE='"$(gpu_module)"' \
	-DENGINE_PATH='"$(bindir)/h5concat"' -DHELPER_PATH='"$(helper)"' \
	-DPLUGIN_PATH='"$(plugindir)/h5concat.so"' -DCONFIG_PATH='"$(sysconfdir)/h5concat.conf"' \
	-DMPIEXEC_PATH='"$(MPIEXEC)"' -DSRUN_PATH='"$(SRUN)"'
COMMON_CFLAGS = -std=c11 -pthread $(WARNINGS)
AM_CFLAGS = $(COMMON_CFLAGS) $(SANITIZE)

noinst_LTLIBRARIES =
CLEANFILES =
dist_doc_DATA = docs/admin-guide.md docs/architecture.md docs/boxes.md docs/formats.md \
	docs/jobs.md docs/keys.md \
	docs/long-simulation.md docs/manifest.md docs/performance.md docs/performance.svg docs/recipes.md \
	docs/rules.md docs/safety.md docs/undo-format.md docs/undo.md docs/user-guide.md
EXTRA_DIST = README.md docs packaging scripts .clang-format .clang-tidy ruff.toml

include cuda/local.mk
include engine/local.mk
include spank/local.mk
include etc/local.mk
include man/local.mk
include tests/local.mk

# Each of these is described at the top of its script.
.PHONY: check-packages check-sites check-stacks deb
check-packages: dist
	$(srcdir)/scripts/check-packages $(distdir).tar.gz
check-sites:
	$(srcdir)/scripts/check-sites $(SITES)
check-stacks: dist
	$(srcdir)/scripts/check-stacks $(distdir).tar.gz
deb: dist
	$(srcdir)/packaging/make-deb $(distdir).tar.gz .

# For clang-tidy, which reads every C file with the flags of all parts at once.
.PHONY: print-flags
print-flags:
	@printf '%s\n' -std=c11 -I$(abs_builddir) -I$(abs_srcdir) $(TEST_CPPFLAGS) $(SLURM_CFLAGS)

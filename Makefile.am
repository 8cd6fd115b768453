ACLOCAL_AMFLAGS = -I m4

presetsdir = $(pkgdatadir)/rules
gpu_module = $(pkglibdir)/h5concat-cuda.so

AM_CPPFLAGS = -include config.h -I$(srcdir)/engine $(XXHASH_CFLAGS) \
	-DPRESETS_DIR='"$(presetsdir)"' -DGPU_MODULE='"$(gpu_module)"'
COMMON_CFLAGS = -std=c11 -pthread $(WARNINGS)
AM_CFLAGS = $(COMMON_CFLAGS) $(SANITIZE)

noinst_LTLIBRARIES =
CLEANFILES =
EXTRA_DIST = README.md

include cuda/local.mk
include engine/local.mk
include tests/local.mk

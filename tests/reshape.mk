# Selecting, reordering and splitting rows.
python_tests += tests/engine/reshape.py tests/engine/reshape_events.py tests/engine/reshape_properties.py
EXTRA_DIST += tests/lib/drawing.py tests/lib/reshaping.py

c_tests += tests/permutation
tests_permutation_SOURCES = tests/unit/permutation.c
tests_permutation_CPPFLAGS = $(TEST_CPPFLAGS)
tests_permutation_LDADD = libengine.la

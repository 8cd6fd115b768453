# Objects, rules and presets.
python_tests += tests/engine/objects.py tests/engine/presets.py tests/engine/properties.py \
	tests/engine/rules.py tests/engine/tiles.py
EXTRA_DIST += tests/lib/merging.py

"""What the tests of objects and rules share: values of every type, and exact comparison."""

import importlib
import itertools

import h5py
import numpy as np

import tap

# Options and rank counts that between them take each path through the engine.
EVERY_WAY = ((["--verify"], 0), (["--verify", "-c"], 0), (["--verify", "-b", "1", "-m", "0"], 3))

TYPES = {
    name: np.dtype(dtype)
    for name, dtype in {
        **{code: code for code in ("i1", "u2", ">i4", "u8", "f2", ">f4", "f8", "c8", "?")},
        "fixed string": "S5",
        "utf-8 string": h5py.string_dtype(),
        "ascii string": h5py.string_dtype("ascii"),
        "opaque": "V7",
        "enum": h5py.enum_dtype({"a": 0, "b": 1, "c": 2}, "u2"),
        "array": ("i2", (2, 3)),
        "sequence": h5py.vlen_dtype("i4"),
        "padded": np.dtype([("a", "i1"), ("b", ">f8"), ("c", "S3")], align=True),
        "nested": [("p", [("x", "f4"), ("v", "u1", 3)]), ("name", h5py.string_dtype())],
    }.items()
}


def random_values(rng, dtype, shape):
    values = np.zeros(shape, dtype)
    shape, dtype, kind = values.shape, values.dtype, values.dtype.kind
    if dtype.names:
        for name in dtype.names:
            values[name] = random_values(rng, dtype[name], shape)
    elif kind == "O":
        item = h5py.check_vlen_dtype(dtype)
        for index in np.ndindex(shape):
            length = rng.integers(5)
            is_text = item in (str, bytes)
            values[index] = b"abcd"[:length] if is_text else random_values(rng, item, (length,))
    elif kind in "SV":
        values[...] = rng.integers(97, 123, (*shape, dtype.itemsize), "u1").view(dtype)[..., 0]
    elif kind in "fc":
        values[...] = rng.normal(size=shape)
    elif kind == "b" or h5py.check_enum_dtype(dtype):
        values[...] = rng.integers(2, size=shape)
    else:
        limits = np.iinfo(dtype)
        values[...] = rng.integers(limits.min, limits.max, shape, dtype.newbyteorder("="), True)
    return values


def create(group, name, values, dtype, **options):
    """Writes past h5py's indexing, which takes sequences of one length for another axis."""
    shape = values.shape[: values.ndim - dtype.ndim]
    dataset = group.create_dataset(name, shape, dtype, **options)
    if values.size:
        dataset.id.write(h5py.h5s.ALL, h5py.h5s.ALL, values, h5py.h5t.py_create(dtype))
    return dataset


def plain(value):
    """Nested lists of Python's own values, which == compares exactly."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return value.encode() if isinstance(value, str) else value


def contents(group):
    """The values of all datasets and attributes, by path."""
    found = {}

    def note(path, item):
        found[path] = plain(item[()]) if isinstance(item, h5py.Dataset) else None
        for name in item.attrs.keys() - {"DIMENSION_LIST", "REFERENCE_LIST"}:
            found[f"{path}@{name}"] = plain(item.attrs[name])

    note("/", group)
    group.visititems(note)
    return dict(sorted(found.items()))


def built(t, count, build, name="rank{}.h5", **file_options):
    """Inputs that `build(file, rank)` fills."""
    paths = [t.folder / name.format(rank) for rank in range(count)]
    for rank, path in enumerate(paths):
        with h5py.File(path, "w", **file_options) as file:
            build(file, rank)
    return paths


def windows(*cuts):
    """The slices of each tile of a grid that has these cuts along each axis."""
    return list(itertools.product(*([slice(*ends) for ends in zip(c, c[1:])] for c in cuts)))


def rules(*texts):
    return [word for text in texts for word in ("--rule", text)]


def reader(name):
    """A format's own library."""
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise tap.Skip(f"the Python module {name} is not installed") from error


def by_preset(t, preset, *arguments, **how):
    """The preset must apply by itself, and its output must merge again, alone, unchanged."""
    with t.merge("--verify", "--strict", *arguments, **how) as merged:
        t.says(f"preset {preset};")
        assert t.run("--verify", "--force", "-o", "again.h5", t.out) == 0, t.said
        with h5py.File(t.folder / "again.h5") as again:
            assert repr(contents(again)) == repr(contents(merged))
    return t.out

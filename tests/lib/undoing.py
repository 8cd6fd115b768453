"""Compares the files of a split with their originals, through h5py, h5diff and their bytes."""

import json
import os
import pathlib
import shutil
import subprocess

import h5py
import numpy as np


def meaning(value, file):
    """Python's own values, with references as what they lead to, and NaN equal to itself."""
    if isinstance(value, h5py.RegionReference) and value:
        space = h5py.h5r.get_region(value, file.id)
        return file[value].name, space.get_select_npoints(), space.get_select_bounds()
    if isinstance(value, h5py.Reference):
        try:
            return file[value].name if value else None
        except (KeyError, ValueError):
            return None  # its object was deleted
    if isinstance(value, np.ndarray | np.void) and value.dtype.names:
        return [meaning(value[name], file) for name in value.dtype.names]
    if isinstance(value, np.ndarray) and value.dtype.hasobject:
        return [meaning(item, file) for item in value.ravel()]
    if isinstance(value, np.ndarray | np.generic):
        return value.tobytes()
    return repr(value)


def value_of(read, file):
    try:
        return meaning(read(), file)
    except (OSError, TypeError, ValueError, MemoryError) as error:  # beyond h5py
        return type(error).__name__


def storage(dataset):
    creation = dataset.id.get_create_plist()
    filters = [creation.get_filter(i) for i in range(creation.get_nfilters())]
    # Each release of HDF5 has its own idea of a pointer's size, which it gives the shuffle.
    datatype = dataset.id.get_type()
    loose = h5py.h5z.FILTER_SHUFFLE if datatype.detect_class(h5py.h5t.VLEN) else None
    is_compact = creation.get_layout() == h5py.h5d.COMPACT
    # An array that lay in other files comes back inside, where only chunks can grow.
    most = dataset.maxshape if dataset.chunks else None
    return (
        dataset.chunks,
        most,
        is_compact,
        [(id, id == loose or values) for id, _, values, _ in filters],
    )


def described(path):
    """All that a file holds, in its own order."""
    found, names = {}, {}

    def note(name, item):
        if item.id in names:
            found[name] = "the same as", names[item.id]
            return
        names[item.id] = name
        found[name] = (type(item).__name__,)
        if not isinstance(item, h5py.Group):
            datatype = item.id.get_type() if isinstance(item, h5py.Dataset) else item.id
            found[name] += datatype.copy(), datatype.committed()
        if isinstance(item, h5py.Dataset):
            found[name] += item.shape, value_of(lambda: item[()], file)
            found[name + " storage"] = storage(item)
        for key in item.attrs:
            own = item.attrs.get_id(key)
            value = value_of(lambda key=key: item.attrs[key], file)
            found[f"{name}@{key}"] = own.get_type().copy(), own.shape, value
            found[f"{name}@{key} storage"] = own.get_space().get_simple_extent_dims(maxdims=True)
        for key in item.id if isinstance(item, h5py.Group) else ():
            if item.id.links.get_info(key).type == h5py.h5l.TYPE_HARD:
                note(f"{name}/{key}", item[key])
            else:
                found[f"{name}/{key}"] = item.id.links.get_val(key)

    with h5py.File(path) as file:
        note("", file["/"])
        with open(path, "rb") as raw:
            found["user block"] = raw.read(file.userblock_size)
    return found


def is_classic(path):
    with open(path, "rb") as file:
        return file.read(3) == b"CDF"


def dumped(path):
    command = ["ncdump", "-p", "9,17", "-n", "file", path]
    return subprocess.run(command, capture_output=True, check=False).stdout


def same_file(original, other, with_storage=True, any_type=None):
    """`any_type` names attributes of which only the shape and the values count."""
    if is_classic(original):
        assert original.read_bytes()[:4] == other.read_bytes()[:4], f"{other} is of another kind"
        expected = dumped(original)  # of an odd file, netCDF itself reads nothing
        assert not expected or dumped(other) == expected, f"{other} differs"
        return
    a, b = described(original), described(other)
    assert list(a) == list(b), f"{other} has {list(b)}, and not {list(a)}"
    for name, expected in a.items():
        if name.endswith(f"@{any_type}"):
            assert b[name][1:] == expected[1:], f"{other}: {name} differs"
        elif with_storage or not name.endswith(" storage"):
            assert b[name] == expected, (
                f"{other}: {name} is {b[name]!r:.300}, not {expected!r:.300}"
            )


def passes_h5diff(original, other):
    done = subprocess.run(["h5diff", original, other], capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"h5diff {other}: {done.stdout}{done.stderr}"


def splits_into(t, paths, merged="out.h5", with_storage=True, any_type=None, **how):
    back = t.folder / "back"
    shutil.rmtree(back, ignore_errors=True)
    assert t.run("split", merged, "-o", back, **how) == 0, t.said
    assert sorted(os.listdir(back)) == sorted(path.name for path in paths)
    for path in paths:
        same_file(path, back / path.name, with_storage, any_type)
    return back


def comes_back(t, paths, *options, ranks=0, **how):
    t.merge("--reversible", *options, *paths, ranks=ranks).close()
    return splits_into(t, paths, ranks=ranks and ranks + 1, **how)


def undo_aside(t, arguments, how):
    """For make check-undo: makes any test's merge reversibly too, and splits that."""
    aside = t.folder / ".undo"
    words = [str(word) for word in arguments if word != "--remove-inputs"]
    aside.mkdir()
    try:
        if t.run("-o", aside / "out.h5", "--reversible", *words, **how) != 0:
            refusals = ("--no-reversible", "--reversible")
            assert any(word in t.said for word in refusals), t.said
            print("# refused:", t.said.strip())
            return
        assert t.run("split", aside / "out.h5", "-o", aside / "back", **how) == 0, t.said
        with_storage = "without its filters" not in t.said
        inputs = json.loads((aside / "out.h5.json").read_text())["inputs"]
        for path in (pathlib.Path(entry["path"]) for entry in inputs):
            if (aside / "back" / path.name).exists():
                same_file(path, aside / "back" / path.name, with_storage)
    finally:
        shutil.rmtree(aside, ignore_errors=True)

"""What h5concat writes of the format itself, HDF5 must read, change and extend.

Each case runs on a plain output, and on one with a named type, whose objects HDF5 makes.
`make check-stacks` runs these with the h5py of HDF5 1.14 and 2 as well.
"""

import ctypes
import itertools
import struct
import subprocess

import h5py
import numpy as np

from harness import datasets, equal, is_concatenation, main
from tap import case

TEXT = h5py.string_dtype()


def merges(t, write, *options, inputs=2, ranks=3, **file_options):
    """Yields the inputs of each merge, whose output is closed."""
    for is_plain in (True, False):
        paths = [t.folder / f"rank{rank}.h5" for rank in range(inputs)]
        for rank, path in enumerate(paths):
            with h5py.File(path, "w", **file_options) as file:
                write(file, rank)
                if not is_plain:
                    file["type"] = np.dtype("i1")
        t.merge("--verify", *options, *paths, ranks=ranks * is_plain).close()
        yield paths


def has_index(t, signature):
    return signature in t.out.read_bytes()


def survives_growing(dataset, axis):
    """Shrinking and growing make HDF5 rework the index."""
    expected = dataset[()]
    for length in (
        expected.shape[axis] * 2 + 5,
        expected.shape[axis] // 3,
        expected.shape[axis] + 1,
    ):
        dataset.resize(length, axis)
        kept = expected.take(range(min(length, expected.shape[axis])), axis)
        shape = [*expected.shape[:axis], length - kept.shape[axis], *expected.shape[axis + 1 :]]
        expected = np.concatenate([kept, np.full(shape, length % 200 + 1, kept.dtype)], axis)
        added = (slice(None),) * axis + (slice(kept.shape[axis], None),)
        dataset[added] = expected[added]
        dataset.file.flush()
        equal(dataset[()], expected)


# Around the ends of an index block, of the first super block, of a section and of a page.
LENGTHS = (1, 2, 4, 5, 20, 21, 244, 245, 1012, 1013, 1024, 1025, 2048, 2049, 5000)


def noise(shape):
    """One element in five is 0, so a chunk of one element is not written."""
    return np.random.default_rng(0).integers(5, size=shape, dtype="u1")


@case
def arrays_of_chunks_at_every_boundary(t):
    def write(file, _):
        for length in LENGTHS:
            file[f"fixed{length}"] = noise(length)
            file.create_dataset(f"growing{length}", data=noise(length), maxshape=(None,))

    for codec in ("deflate", "none"):
        options = ["--chunk-rows=1", f"--codec={codec}"]
        for paths in merges(t, write, *options, inputs=1, userblock_size=512):
            assert has_index(t, b"FAHD") and has_index(t, b"EASB")
            with h5py.File(t.out, "r+") as merged:
                is_concatenation(merged, paths)
                for length in LENGTHS:
                    fixed, growing = merged[f"fixed{length}"], merged[f"growing{length}"]
                    written = np.count_nonzero(noise(length))
                    assert fixed.id.get_num_chunks() == growing.id.get_num_chunks() == written
                    fixed[:] = 7
                    equal(fixed[()], np.full(length, 7))
                    survives_growing(growing, 0)


@case
def an_extensible_array_with_pages_that_several_ranks_write(t):
    values = noise(140_000)

    def write(file, _):
        file.create_dataset("x", data=values, maxshape=(None,))

    for _ in itertools.islice(merges(t, write, "--chunk-rows=1", inputs=1), 1):
        with h5py.File(t.out, "r+") as merged:
            x = merged["x"]
            assert x.id.get_num_chunks() == np.count_nonzero(values)
            x.resize((150_000,))
            x[135_000:] = 9
        with h5py.File(t.out) as merged:
            equal(merged["x"][130_000:], [*values[130_000:135_000], *[9] * 15_000])


@case
def unlimited_axes_in_any_place_and_number(t):
    shapes = {
        "last": ((6, 40_000), (1, 16_384), (6, None)),
        "middle": ((2, 3, 40_000), (1, 1, 16_384), (2, None, 40_000)),
    }

    def write_copied(file, _):
        for name, (shape, chunks, maxshape) in shapes.items():
            values = noise(shape).astype("u4")
            file.create_dataset(name, data=values, chunks=chunks, maxshape=maxshape, compression=1)

    for paths in merges(t, write_copied):
        with h5py.File(t.out, "r+") as merged:
            is_concatenation(merged, paths)
            for name, (_, chunks, maxshape) in shapes.items():
                assert merged[name].chunks == chunks
                survives_growing(merged[name], maxshape.index(None))

    def write_trees(file, _):
        """Trees of one, two and three levels, and on either side of what a leaf holds."""
        for rows in (1, 67, 68, 69, 84, 85, 5000):
            values = np.full((rows, 2), rows % 100 + 1, "u1")
            file.create_dataset(f"x{rows}", data=values, maxshape=(None, None))

    for codec in ("deflate", "none"):
        for paths in merges(t, write_trees, "--chunk-rows=1", f"--codec={codec}", inputs=1):
            assert has_index(t, b"BTIN")
            with h5py.File(t.out, "r+") as merged:
                is_concatenation(merged, paths)
                for name, axis in itertools.product(datasets(merged), (0, 1)):
                    survives_growing(merged[name], axis)


@case
def appending_to_what_hdf5_has_extended(t):
    def write(file, rank):
        values = np.arange(3000) + rank
        file.create_dataset("x", data=values, maxshape=(None,))
        file.create_dataset("words", data=values.astype(str).astype(object), dtype=TEXT)

    for paths in merges(t, write, "--chunk-rows=7"):
        with h5py.File(paths[0], "r+") as file:
            file["x"][0] = -1
        again = paths[0].rename(t.folder / "again.h5")
        assert t.run("-a", "--verify", "-o", t.out, again, ranks=2) == 0, t.said
        with h5py.File(t.out, "r+") as merged:
            equal(merged["x"][5998:6002], [2999, 3000, -1, 1])
            equal(merged["words"][5998:6002], [b"2999", b"3000", b"0", b"1"])
            survives_growing(merged["x"], 0)


def link_names(count):
    return [f"{n * 7919 % count}é{'x' * (n % 300 if n % 50 == 0 else n % 9)}" for n in range(count)]


@case
def groups_of_any_size_take_and_lose_members(t):
    counts = (0, 8, 9, 32, 33, 60, 3000)

    def write(file, _):
        for count, is_tracked in itertools.product(counts, (False, True)):
            group = file.create_group(f"g{count}{is_tracked}", track_order=is_tracked)
            for number, name in enumerate(link_names(count)):
                group[name] = h5py.SoftLink(f"/{number}") if number % 10 else number

    def holds(group, names, is_tracked):
        assert list(group) == (names if is_tracked else sorted(names)), group.name
        assert all(group.get(name, getlink=True) is not None for name in names), group.name

    for _ in itertools.islice(merges(t, write), 1):
        for count, is_tracked in itertools.product(counts, (False, True)):
            path, names = f"g{count}{is_tracked}", link_names(count)
            with h5py.File(t.out, "r+") as merged:
                group = merged[path]
                holds(group, names, is_tracked)
                for number, name in enumerate(names):
                    if number % 10:
                        assert group.get(name, getlink=True).path == f"/{number}"
                    else:
                        assert group[name][()] == number
                for name in names[::3]:
                    del group[name]
                    names.remove(name)
                for number in range(5 * count + 40):
                    names.append(f"new{number}" + "y" * (number % 100))
                    group[names[-1]] = h5py.SoftLink("/")
            with h5py.File(t.out, "r+") as merged:
                holds(merged[path], names, is_tracked)
                for name in names[2:]:
                    del merged[path][name]
            with h5py.File(t.out) as merged:
                holds(merged[path], names[:2], is_tracked)


@case
def attributes_of_any_number_take_and_lose_others(t):
    values = [
        1.5,
        "text",
        np.arange(6).reshape(2, 3),
        h5py.Empty("f4"),
        np.bytes_(b"ab"),
        ["a", ""],
    ]

    def write(file, _):
        for count, is_tracked in itertools.product((0, 1, 8, 9, 64), (False, True)):
            group = file.create_group(f"g{count}{is_tracked}", track_order=is_tracked)
            dataset = group.create_dataset("x", data=[1, 2], track_order=is_tracked)
            for owner, number in itertools.product((group, dataset), range(count)):
                owner.attrs[f"{count - number}é"] = values[number % len(values)]

    def said(owner):
        return [(name, repr(value)) for name, value in owner.attrs.items()]

    for paths in merges(t, write):
        with h5py.File(paths[0], "r+") as first, h5py.File(t.out, "r+") as merged:
            for name in [path for x in datasets(first) for path in (x, x[:-2])]:
                assert said(merged[name]) == said(first[name]), name
                for owner in (first[name], merged[name]):
                    for number in range(12):
                        owner.attrs[f"new{number}"] = np.arange(number * 50)
                    del owner.attrs[next(iter(owner.attrs))]
        with h5py.File(paths[0]) as first, h5py.File(t.out) as merged:
            for name in datasets(first):
                assert said(merged[name]) == said(first[name]), name
                equal(merged[name][()], [1, 2, 1, 2])


def dumped(path, name):
    """h5dump tells a null string from an empty one, and reads what h5py cannot."""
    words = ["h5dump", "-y", "-w0", "-d", name, path]
    text = subprocess.run(words, capture_output=True, text=True, check=True).stdout
    return "".join(text[text.index("DATA {") + 6 :].split())[:-3]


@case
def strings_and_sequences_in_heaps_of_each_rank(t):
    pair = np.dtype([("n", "u1"), ("name", TEXT), ("x", "f8"), ("tags", TEXT, (2,))], align=True)

    def write(file, rank):
        rng = np.random.default_rng(rank)
        lengths = [0, 1, 7, 8, 4064, 4065, 65_504, 70_000, *rng.integers(200, size=3000)]
        words = [chr(97 + n % 26) * n for n in lengths]
        file.create_dataset("words", data=words, dtype=TEXT, maxshape=(None,))
        file.create_dataset("grid", data=np.array(words[8:], object).reshape(-1, 3), dtype=TEXT)
        file.create_dataset("null", (3,), TEXT)[1] = ""
        samples = file.create_dataset("samples", (400,), h5py.vlen_dtype(">i2"), compression=1)
        for row in range(400):
            samples[row] = np.arange(row % 9 + (row == 0))
        rows = [(n, f"name {rank} {n}", n / 2, ("a" * n, "")) for n in range(50)]
        file["table"] = np.array(rows, pair)
        file["scalar"] = "once"

    for paths in merges(t, write, "--chunk-rows=1000", "-b1", inputs=3, userblock_size=1024):
        for name in ("words", "grid", "null", "samples", "table"):
            assert dumped(t.out, name) == ",".join(dumped(path, name) for path in paths), name
        with h5py.File(t.out, "r+") as merged:
            expected = [
                b"new" * n if n % 2 else word for n, word in enumerate(merged["words"][:900])
            ]
            merged["words"][1:900:2] = expected[1::2]
            merged["words"].resize((10_000,))
            merged["words"][-1] = "last"
        with h5py.File(t.out) as merged:
            equal(merged["words"][:900], np.array(expected, object))
            assert list(merged["words"][-2:]) == [b"", b"last"] and merged["scalar"][()] == b"once"


@case
def many_short_columns_of_text_share_their_heaps(t):
    paths = t.files(*[{f"x{n}": ["a", "b"] for n in range(300)}] * 4)
    is_concatenation(t.merge(*paths, ranks=2), paths)
    assert t.out.stat().st_size < 300 * 1000


@case
def a_cache_image_is_newer_than_the_metadata_in_place(t):
    paths = t.files({}, {})
    for rank, path in enumerate(paths):
        access = h5py.h5p.create(h5py.h5p.FILE_ACCESS)
        access.set_libver_bounds(h5py.h5f.LIBVER_LATEST, h5py.h5f.LIBVER_LATEST)
        config = struct.pack("i??i", 1, True, False, -1)  # H5AC_cache_image_config_t
        library = ctypes.CDLL(h5py.h5p.__file__)
        assert library.H5Pset_mdc_image_config(ctypes.c_int64(access.id), config) >= 0
        with h5py.File(h5py.h5f.create(bytes(path), fapl=access)) as file:
            x = file.create_dataset("x", data=np.arange(4) + rank, maxshape=(None,), chunks=(4,))
            file.attrs["state"] = "early"
            file.flush()
            x.resize((8,))
            x[4:] = file["late"] = np.arange(4) + 10 * rank
            file.attrs["state"] = "late"
        assert b"MDCI" in path.read_bytes()
    merged = t.merge("--verify", *paths)
    is_concatenation(merged, paths)
    assert (len(merged["x"]), len(merged["late"]), merged.attrs["state"]) == (16, 8, "late")


@case
def names_that_damage_has_made_equal_or_put_out_of_order_are_refused(t):
    content = {"one_a": [1], "one_b": [2], "one_c": [3], "/@two_a": 1, "/@two_b": 2}
    for name, damaged in ((b"one_b", b"one_z"), (b"one_b", b"one_a"), (b"two_b", b"two_a")):
        paths = t.files(content, content)
        paths[1].write_bytes(paths[1].read_bytes().replace(name, damaged))
        t.refuse(*paths, naming=[paths[1].name, "damaged"])


@case
def a_group_that_hdf5_could_not_search_is_refused(t):
    (path,) = t.files({f"x{n}": [n] for n in range(5)})
    whole = path.read_bytes()
    free_list, last_key = whole.index(b"HEAP") + 16, whole.index(b"TREE") + 40
    for place, lie in ((free_list, 10**6), (last_key, 8)):
        path.write_bytes(whole[:place] + struct.pack("<Q", lie) + whole[place + 8 :])
        t.refuse(path, naming=[path.name, "damaged"], env={"LSAN_OPTIONS": "detect_leaks=0"})


main()

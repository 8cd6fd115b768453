"""Where h5concat reads headers and chunk indexes itself, it must find what HDF5 would."""

import itertools
import struct

import h5py
import numpy as np

from harness import equal, is_concatenation, main
from tap import case

FORMATS = ("earliest", ("v108", "v108"), "latest")
HDF5_LEAKS = {"LSAN_OPTIONS": "detect_leaks=0"}  # on a header that it refuses


def write_inputs(t, write, **file_options):
    paths = [t.folder / f"rank{rank}.h5" for rank in range(3)]
    for rank, path in enumerate(paths):
        with h5py.File(path, "w", **file_options) as file:
            write(file, np.random.default_rng(rank))
    return paths


def write_near_twins(file, rng):
    """Each dataset has one twin, and others that differ from it in one respect."""
    choices = itertools.product(
        ("<i4", ">i4", "<f4"), (0, 40), (8, 16), (None, 7), (None, "gzip"), "ab"
    )
    for number, (dtype, rows, chunk, fill, compression, _) in enumerate(choices):
        dataset = file.create_dataset(
            f"g{number}/x",
            (rows,),
            dtype,
            chunks=(chunk,),
            maxshape=(None,),
            fillvalue=fill,
            compression=compression,
        )
        dataset[:16] = rng.integers(100, size=rows)[:16]
        if number % 5 == 0:
            dataset.attrs["number"] = number


def write_deep_tree(file, rng):
    """Three levels, filled in no order, with gaps."""
    dataset = file.create_dataset("x", (4000, 6), "u2", chunks=(2, 2), fillvalue=9)
    starts = list(itertools.product(range(0, 4000, 2), range(0, 6, 2)))
    for place in rng.permutation(len(starts))[: len(starts) - rng.integers(2)]:
        dataset.id.write_direct_chunk(starts[place], rng.bytes(8))


def spoil(path, old, new):
    content = path.read_bytes()
    at = content.index(old)
    path.write_bytes(content[:at] + new + content[at + len(new) :])


@case
def datasets_that_are_nearly_alike_stay_apart(t):
    for libver in FORMATS:
        paths = write_inputs(t, write_near_twins, libver=libver)
        with t.merge(*paths) as merged, h5py.File(paths[0]) as first:
            is_concatenation(merged, paths)
            for name in first:
                assert dict(merged[name]["x"].attrs) == dict(first[name]["x"].attrs), name
                equal(merged[name]["x"].fillvalue, first[name]["x"].fillvalue)


@case
def twins_with_text_for_a_fill_value(t):
    def write(file, rng):
        fill = f"none {rng.integers(100, 999)}".encode()
        file.create_dataset("x", (3,), h5py.string_dtype(), chunks=(1,), fillvalue=fill)

    paths = write_inputs(t, write)
    equal(t.merge(*paths)["x"][()], np.concatenate([h5py.File(p, "r+")["x"][()] for p in paths]))


@case
def more_kinds_of_dataset_than_are_remembered(t):
    paths = t.files({f"g{n}/x": np.zeros((0, n + 1)) for n in range(4200)})
    merged = t.merge(*paths)
    assert all(merged[f"g{n}/x"].shape == (0, n + 1) for n in range(4200))


@case
def chunks_in_a_deep_tree_behind_a_user_block(t):
    paths = write_inputs(t, write_deep_tree, userblock_size=1024)
    is_concatenation(t.merge("--chunk-rows=700", *paths), paths)


@case
def files_with_short_addresses(t):
    paths = [t.folder / f"rank{rank}.h5" for rank in range(2)]
    creation = h5py.h5p.create(h5py.h5p.FILE_CREATE)
    creation.set_sizes(4, 4)
    for rank, path in enumerate(paths):
        with h5py.File(h5py.h5f.create(bytes(path), fcpl=creation)) as file:
            write_deep_tree(file, np.random.default_rng(rank))
    is_concatenation(t.merge(*paths), paths)


@case
def a_damaged_tree_is_refused(t):
    paths = write_inputs(t, write_deep_tree)
    sound = paths[1].read_bytes()
    with h5py.File(paths[1]) as file:
        address = file["x"].id.get_chunk_info(7).byte_offset.to_bytes(8, "little")
    for old, new in ((b"TREE\1\0", b"TREF"), (bytes(8) + address, bytes(8) + b"\xfe" * 5)):
        paths[1].write_bytes(sound)
        spoil(paths[1], old, new)
        t.refuse(*paths, naming=["rank1.h5", "/x"])


@case
def a_header_damaged_into_its_twin_is_refused(t):
    """Its checksum shows that it had rows."""
    for libver in FORMATS[1:]:
        paths = [t.folder / "empty.h5", t.folder / "full.h5"]
        for path, rows in zip(paths, (0, 77)):
            with h5py.File(path, "w", libver=libver) as file:
                file.create_dataset("x", data=np.ones(rows), chunks=(8,), maxshape=(None,))
        spoil(paths[1], (77).to_bytes(8, "little") + b"\xff" * 8, bytes(8))
        t.refuse(*paths, naming=["full.h5", "damaged"], env=HDF5_LEAKS)


@case
def a_chunk_whose_size_is_damaged_to_zero_is_refused(t):
    path = t.folder / "in.h5"
    for length, compression in ((2, None), (20_000, "gzip")):  # the second is copied as it is
        with h5py.File(path, "w") as file:
            values = np.arange(3 * length, dtype="i4")
            x = file.create_dataset("x", data=values, chunks=(length,), compression=compression)
            size = x.id.get_chunk_info(1).size
        spoil(path, *(struct.pack("<IIQQ", n, 0, length, 0) for n in (size, 0)))
        t.refuse(path, naming=["in.h5", "/x", "damaged"])


main()

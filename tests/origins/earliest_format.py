"""A split writes plain inputs without HDF5, and a restarted program goes on writing to them.

So each case has h5py make the same changes to an original and to what came back.
"""

import itertools

import h5py
import numpy as np

from harness import datasets, main
from merging import TYPES, built, random_values, rules
from tap import case
from undoing import comes_back, passes_h5diff, same_file


def is_by_hdf5(path):
    """HDF5 puts the root's header right after the superblock, and a split at the end."""
    with h5py.File(path) as file:
        return h5py.h5o.get_info(file["/"].id).addr <= 96


def goes_on_alike(t, write, changes, *options, **file_options):
    paths = built(t, 2, write, **file_options)
    restored = comes_back(t, paths, *options) / paths[1].name
    assert not is_by_hdf5(restored)
    with h5py.File(restored) as file:
        assert file.id.get_create_plist().get_version()[0] == 0
    passes_h5diff(paths[1], restored)
    for change in changes:
        for path in (paths[1], restored):
            with h5py.File(path, "r+") as file:
                change(file)
        same_file(paths[1], restored)


def noise(shape):
    return np.random.default_rng(0).integers(1, 200, size=shape, dtype="u2")


def resize_all(factor):
    def change(file):
        for dataset in (file[name] for name in datasets(file)):
            for axis in range(dataset.ndim):
                length = dataset.shape[axis]
                if dataset.maxshape[axis] != length:
                    dataset.resize(
                        min(int(length * factor) + 1, dataset.maxshape[axis] or 10**6), axis
                    )
            dataset[::3] = 7

    return change


@case
def trees_of_chunks_of_every_height_grow_and_shrink(t):
    def write(file, _):
        for length in (0, 1, 2, 64, 65, 128, 129, 4096, 4097):
            file.create_dataset(f"x{length}", data=noise(length), chunks=(1,), maxshape=(None,))
        for number, maxshape in enumerate(((None, None, 9), (40, 20, None), (20, 11, 9))):
            filters = {"compression": number or None, "fletcher32": number == 2}
            file.create_dataset(
                f"cube{number}",
                data=noise((20, 11, 9)),
                chunks=(3, 2, 4),
                maxshape=maxshape,
                **filters,
            )
        holes = file.create_dataset("holes", (900,), "f4", chunks=(4,), fillvalue=1.5)
        holes[100:500:9] = 2

    changes = [resize_all(factor) for factor in (2, 0.2, 1.5)]
    goes_on_alike(t, write, changes, userblock_size=1024)


@case
def copied_and_encoded_chunks_share_a_tree(t):
    def write(file, rank):
        values = noise((70 - rank * 3, 20_000))
        file.create_dataset(
            "x", data=values, chunks=(2, 20_000), compression=1, maxshape=(None, 20_000)
        )

    goes_on_alike(t, write, [resize_all(1.2)])


@case
def groups_of_any_size_take_and_lose_members(t):
    counts = (0, 1, 8, 9, 256, 257, 700)

    def write(file, _):
        for count in counts:
            group = file.create_group(f"g/{count}")
            for n in range(count):
                name = f"{n * 7919 % count}{'x' * (n % 300 if n % 50 == 0 else n % 9)}"
                group[name if n % 7 else name + "/below"] = n

    def add(file):
        for count in counts:
            for name in ("!first", "~last", *(f"{n}new" for n in range(count // 2))):
                file[f"g/{count}/{name}"] = h5py.SoftLink("/")

    def remove(file):
        for group in file["g"].values():
            for name in list(group)[:-2]:
                del group[name]

    goes_on_alike(t, write, [add, remove])


@case
def attributes_and_scalars_of_every_type_can_be_changed(t):
    def write(file, rank):
        rng = np.random.default_rng(rank)
        file["none"] = file.attrs["none"] = h5py.Empty("f4")
        for (name, dtype), shape in itertools.product(TYPES.items(), ((), (0,), (2, 3))):
            values = random_values(rng, dtype, shape)
            if dtype.subdtype is None and (shape or name != "sequence"):
                file.attrs.create(f"{name}{len(shape)}", values, dtype=dtype)
                file["none"].attrs.create(f"{name}{len(shape)}", values, dtype=dtype)
        space = h5py.h5s.create_simple((2,), (9,))
        h5py.h5a.create(file.id, b"can grow", h5py.h5t.STD_I32LE, space)
        file["word"], file["number"] = "x" * 5000, 1.5
        file["word"].attrs.update({f"a{n}": "y" * n for n in range(300)})

    def change(file):
        for owner in (file, file["none"], file["word"], file["number"]):
            for name in list(owner.attrs)[::2]:
                del owner.attrs[name]
            owner.attrs.update(text="new" * 900, numbers=np.arange(3000))
        file["word"][()], file["number"][()] = "other", 3

    goes_on_alike(t, write, [change], *rules("/**@*=first"))


@case
def unchunked_arrays_come_back_in_one_band_or_many(t):
    def write(file, rank):
        file["before"], file["empty"] = noise(5), noise((0, 3))
        file["rows"], file["wide"] = noise((3000 + rank, 700)), noise((2, 3, 900_000))
        file["zlast"] = noise(100_000)

    def change(file):
        file["rows"][-1], file["more"] = 3, noise(9)

    goes_on_alike(t, write, [change], userblock_size=512)


@case
def what_is_not_plain_is_left_to_hdf5(t):
    def many_attributes(file):
        file["x"].attrs.update({f"a{n}": n for n in range(1025)})

    for add in (
        lambda file: file.__setitem__("link", h5py.SoftLink("/x")),
        lambda file: file.__setitem__("second name", file["x"]),
        lambda file: file.__setitem__("größe", 1),
        lambda file: file.__setitem__("words", ["a", "b"]),
        lambda file: file.create_group("ordered", track_order=True),
        lambda file: file.attrs.create("target", file["x"].ref),
        lambda file: file.attrs.create("large", np.arange(4000)),
        lambda file: file.create_dataset("chunks", (70_000,), "u1", chunks=(1,)),
        many_attributes,
    ):
        paths = t.files({"x": [1]})
        with h5py.File(paths[0], "r+") as file:
            add(file)
        assert is_by_hdf5(comes_back(t, paths) / paths[0].name)


main()

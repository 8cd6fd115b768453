"""The built-in filters and --codec, judged by h5py with hdf5plugin."""

import os
import shutil

import h5py
import numpy as np

import tap
from harness import equal, is_concatenation, main
from merging import built, reader
from tap import case
from undoing import splits_into

IDS = {"deflate": 1, "lzf": 32000, "blosc": 32001, "lz4": 32004, "bitshuffle": 32008, "zstd": 32015}


def plugins():
    if missing := IDS.keys() - set(os.environ["CODECS"].split()):
        raise tap.Skip(f"this build lacks {', '.join(missing)}")
    return reader("hdf5plugin")


def every_filter():
    plugin = plugins()
    blosc = [
        plugin.Blosc(name, 5, shuffle)
        for name, shuffle in (("blosclz", 0), ("lz4", 1), ("lz4hc", 2), ("zlib", 1), ("zstd", 2))
    ]
    bitshuffle = [
        plugin.Bitshuffle(block, name) for block in (0, 24) for name in ("none", "lz4", "zstd")
    ]
    others = [plugin.Zstd(), plugin.Zstd(9), plugin.LZ4(), plugin.LZ4(nbytes=100)]
    return [
        *map(dict, blosc + bitshuffle + others),
        {"compression": "lzf"},
        {"compression": "lzf", "shuffle": True, "fletcher32": True},
        {**plugin.Zstd(), "shuffle": True, "fletcher32": True},
        {"compression": "gzip", "fletcher32": True},
        {"shuffle": True, "fletcher32": True},
    ]


def values(rank, rows, dtype):
    """Half of them shrink, and half are noise."""
    dtype = np.dtype(dtype)
    data = np.random.default_rng(rank).integers(1, 256, (rows, dtype.itemsize), "u1")
    data[: rows // 2] = (np.arange(rows // 2) // 9 % 100)[:, None] + 1
    return data.view(dtype)[:, 0]


def filtered(t, filters, rows=(5003, 3001), chunk=1001, dtypes=("u1", "i2", ">i4", "i8", "S3")):
    def build(file, rank):
        for number, options in enumerate(filters):
            for dtype in dtypes:
                data = values(rank, rows[rank], dtype)
                file.create_dataset(f"{number}/{dtype}", data=data, chunks=(chunk,), **options)

    return built(t, len(rows), build)


def pipeline(dataset):
    creation = dataset.id.get_create_plist()
    return [creation.get_filter(i) for i in range(creation.get_nfilters())]


def ids(dataset):
    return [step[0] for step in pipeline(dataset)]


@case
def all_are_read_and_become_deflate(t):
    paths = filtered(t, every_filter())
    with t.merge("--verify", "--threads", 3, *paths, ranks=2) as merged:
        is_concatenation(merged, paths)
        assert all(ids(group["i8"]) == [2, 1] for group in merged.values())
    t.says("Fletcher-32", "--codec keep")


@case
def keep_writes_each_datasets_own(t):
    paths = filtered(t, every_filter())
    with (
        t.merge("--verify", "--codec", "keep", *paths, ranks=2) as merged,
        h5py.File(paths[0]) as first,
    ):
        is_concatenation(merged, paths)
        for name, group in merged.items():
            assert ids(group["i8"]) == ids(first[name]["i8"])
            for own, theirs in zip(pipeline(group["i8"]), pipeline(first[name]["i8"])):
                assert own[0] != IDS["blosc"] or own[2][4:] == theirs[2][4:]
                assert own[0] != IDS["zstd"] or own[2] == theirs[2]
                assert own[0] != IDS["bitshuffle"] or own[2][2:] == theirs[2][2:]
    assert "notice" not in t.said, t.said


@case
def each_codec_is_read_by_its_plugin(t):
    plugins()

    def build(file, rank):
        for dtype in ("u1", "f2", "i4", "u8", "S300"):
            file[f"{dtype}/x"] = values(rank, 20011, dtype)
        file["smooth/x"] = np.arange(300000).reshape(-1, 3) // 5
        file["text/x"] = ["a", "bb"]
        file["total"] = np.arange(50000) // 100

    paths = built(t, 2, build)
    for codec in [*IDS, "deflate:9", "zstd:19", "blosc:1", "bitshuffle:3", "ZSTD"]:
        with t.merge("--verify", "--codec", codec, "--rule", "/total=sum", *paths) as merged:
            equal(merged["total"], np.arange(50000) // 100 * 2)
            for name in merged.keys() - {"total"}:
                equal(
                    merged[name]["x"][()], np.concatenate([h5py.File(p)[name]["x"] for p in paths])
                )
            for dataset in (merged["smooth/x"], merged["total"]):
                assert ids(dataset)[-1] == IDS[codec.partition(":")[0].lower()]
                assert dataset.id.get_storage_size() < dataset.nbytes / 5, codec
            assert ids(merged["text/x"]) == [1]
    with t.merge("--codec", "none", *paths) as merged:
        assert not ids(merged["smooth/x"])


@case
def chunks_that_need_hdf5_are_decoded_too(t):
    filters = every_filter()

    def build(file, rank):
        for number, options in enumerate(filters):
            dataset = file.create_dataset(
                f"{number}", (400000,), ("i4", "f8")[rank], chunks=(150000,), fillvalue=7, **options
            )
            dataset[:160000] = np.arange(160000) // 11

    paths = built(t, 2, build)
    with t.merge(*paths) as merged:
        for dataset in merged.values():
            equal(dataset[:], np.tile(np.r_[np.arange(160000) // 11, [7] * 240000], 2).astype("f8"))


@case
def large_chunks_that_line_up_are_copied_unless_another_codec_is_asked_for(t):
    filters = [{**plugins().Zstd(5), "fletcher32": True}]
    paths = filtered(t, filters, rows=(40000, 30000), chunk=10000, dtypes=["i8"])
    first = h5py.File(paths[0])["0/i8"].id.read_direct_chunk((0,))
    for codec in (None, "keep", "zstd", "zstd:5", "zstd:4", "deflate", "lz4"):
        with t.merge("--verify", *(["--codec", codec] if codec else []), *paths) as merged:
            is_concatenation(merged, paths)
            is_copied = merged["0/i8"].id.read_direct_chunk((0,)) == first
            assert is_copied == (codec in (None, "keep", "zstd", "zstd:5")), codec


@case
def appending_goes_on_under_the_same_codec(t):
    paths = filtered(t, [dict(plugins().LZ4())], rows=(300001, 70001, 5), dtypes=["i8"], chunk=5)
    t.merge("--codec", "bitshuffle", paths[0]).close()
    for path in paths[1:]:
        assert t.run("-a", "--verify", "-o", t.out, path) == 0, t.said
    with h5py.File(t.out) as merged:
        is_concatenation(merged, paths)
        assert ids(merged["0/i8"]) == [IDS["bitshuffle"]]


@case
def damage_is_found_by_the_checksum(t):
    paths = filtered(t, [{"fletcher32": True}], dtypes=["i8"])
    t.merge("--codec", "keep", *paths).close()
    shutil.move(t.out, paths[1])
    with h5py.File(paths[1]) as file:
        place = file["0/i8"].id.get_chunk_info(0).byte_offset + 99
    data = bytearray(paths[1].read_bytes())
    data[place] ^= 1
    paths[1].write_bytes(data)
    t.refuse(*paths, naming=["rank1.h5", "/0/i8", "damaged"])


@case
def netcdf_puts_the_checksum_first(t):
    for rank in range(2):
        with reader("netCDF4").Dataset(t.folder / f"r{rank}.nc", "w") as file:
            file.createDimension("t", None)
            file.createVariable("v", "f8", "t", zlib=True, fletcher32=True)[:] = (
                np.arange(999) + rank
            )
    t.merge("--verify", "--codec", "keep", "r{rank}.nc").close()
    with reader("netCDF4").Dataset(t.out) as file:
        equal(file["v"][:].data, np.r_[0:999, 1:1000].astype("f8"))
        assert file["v"].filters()["fletcher32"]


@case
def lossy_chunks_lose_nothing_more(t):
    plugin = plugins()
    environment = {"HDF5_PLUGIN_PATH": str(t.folder)}  # which has none
    for options in ({"scaleoffset": 2}, {"scaleoffset": 2, "compression": "gzip"}):
        for rows, is_copied in (((200, 300), True), ((250, 300), False)):

            def build(file, rank, rows=rows, options=options):
                data = np.random.default_rng(rank).random(rows[rank])
                file.create_dataset("x", data=data, chunks=(100,), **options)

            paths = built(t, 2, build)
            for codec in ([], ["--codec", "keep"]):
                with t.merge(*codec, *paths, env=environment) as merged:
                    is_concatenation(merged, paths)
                    assert (merged["x"].scaleoffset is not None) == is_copied
            assert is_copied or "takes the place" in t.said

    def build(file, rank):
        data = np.random.default_rng(rank).random((8, 40))
        file.create_dataset("x", data=data, chunks=(4, 40), **plugin.Zfp(accuracy=0.01))

    paths = built(t, 2, build)
    is_concatenation(t.merge("--verify", *paths, env=environment), paths)


@case
def mistakes_in_the_option(t):
    plugins()
    paths = t.files({"x": np.zeros(999)})
    t.refuse("--codec", "gzip", *paths, naming=["gzip", "deflate, zstd"], status=2)
    t.refuse("--codec", "zstd:23", *paths, naming=["1 to 22"], status=2)
    t.refuse("--codec", "lzf:1", *paths, naming=["no levels"], status=2)
    for words, expected in (
        (["-z", 3, "--codec", "lz4"], [2, 32004]),
        (["--codec", "lz4", "-z", 3], [1]),
    ):
        with t.merge(*words, *paths) as merged:
            assert ids(merged["x"]) == expected
        t.says("has no effect")
    t.merge("-c", "--codec", "lz4", *paths).close()
    t.says("--codec has no effect")


@case
def counts_without_repeats_are_read_back_at_every_length(t):
    rng = np.random.default_rng(0)
    content = {f"even{n}": rng.poisson(40, 30000 + n).astype("u2") for n in range(4)}
    content["skewed"] = rng.geometric(0.1, 3000000).astype("u1")
    with t.merge("--verify", *t.files(content)) as merged:
        for name, values in content.items():
            equal(merged[name], values)
            assert merged[name].id.get_storage_size() < 0.66 * len(values)


@case
def a_lossy_filter_costs_no_value_in_a_split(t):
    lossy = plugins().Zfp(rate=4)
    noise = np.random.default_rng(0).random((50, 6))
    paths = built(
        t, 2, lambda file, _: file.create_dataset("x", data=noise, chunks=(16, 6), **lossy)
    )
    env = {"HDF5_PLUGIN_PATH": plugins().PLUGIN_PATH}
    t.merge("--reversible", *paths, env=env).close()
    splits_into(t, paths, env=env, with_storage=False)


main()

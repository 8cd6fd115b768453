"""--stats against NumPy, and what h5concat info shows."""

import json
import os
import re

import h5py
import numpy as np

from harness import main
from tap import case


def manifest(t):
    def refuse(word):
        raise AssertionError(f"{word} is not JSON")

    return json.loads((t.folder / "out.h5.json").read_text(), parse_constant=refuse)


def statistics(t):
    return {entry["path"]: entry.get("statistics") for entry in manifest(t)["datasets"]}


def numeric_fields(values, fill, field=None):
    for name in values.dtype.names or ():
        yield from numeric_fields(values[name], fill[name], f"{field}.{name}" if field else name)
    if values.dtype.kind in "biuf":
        yield field, values.ravel(), np.ravel(fill)[0]


def agree_with_numpy(t, merged):
    for path, listed in statistics(t).items():
        dataset = merged[path]
        values = np.zeros(0, dataset.dtype) if dataset.shape is None else np.asarray(dataset[()])
        fill = np.zeros((), values.dtype)
        if dataset.id.get_create_plist().fill_value_defined() == h5py.h5d.FILL_VALUE_USER_DEFINED:
            fill = dataset.fillvalue
        if "_FillValue" in dataset.attrs:
            fill = np.array(dataset.attrs["_FillValue"], values.dtype)
        expected = list(numeric_fields(values, fill))
        assert len(listed or ()) == len(expected), (path, listed)
        for got, (field, values, fill) in zip(listed or (), expected):
            numbers = np.unique(values[values == values])
            read = float if values.dtype.kind == "f" else int
            extremes = [None if x is None else read(x) for x in (got["min"], got["max"])]
            assert extremes == ([*map(read, numbers[[0, -1]])] if len(numbers) else [None] * 2), got
            assert got.get("field") == field and got["nan"] == (values != values).sum(), got
            assert got["fill"] == ((values == fill).sum() if fill == fill else got["nan"]), got
            finite = values[np.isfinite(values)].astype("g")
            assert got["finite"] == len(finite) and (got["mean"] is None) == (not len(finite)), got
            if len(finite):
                error = abs(got["mean"] - finite.mean()) + abs(got["std"] - finite.std())
                assert error <= 1e-12 * abs(finite).max() + 1e-323, got
            slack = 0.02 * len(numbers) if len(numbers) > 4096 else 0
            assert abs(got["distinct"] - len(numbers)) <= slack, (path, got, len(numbers))


def shown(t, *options, **how):
    assert t.run("info", *options, t.out, **how) == 0, t.said
    return re.sub(" +", " ", t.said)


@case
def every_kind_of_number(t):
    rng = np.random.default_rng(1)
    row = np.dtype([("id", ">i2"), ("at", [("x", "f4"), ("v", "f8", 3)]), ("tag", "S3")])
    named = np.dtype([("name", h5py.string_dtype()), ("mass", "f4")])

    def content(rank):
        noise = {
            f"noise/{order}{code}": np.frombuffer(rng.bytes(24_000), order + code)
            for code in ("i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8")
            for order in "<>"
        }
        return noise | {
            "edges": np.array([np.inf, -np.inf, np.nan, -0.0, 0.0, 5e-324]),
            "tiny": np.array([5e-324, 0.1]),
            "long": np.array([-1.5, 3, np.nan], np.longdouble),
            "nans": np.full(3, np.nan, "f4"),
            "flags": np.array([True, False, True]),
            "colours": np.array([7, -2], h5py.enum_dtype({"red": -2, "blue": 7}, "i2")),
            "table": np.array([(rank, (0.5, [1, 2, -rank]), b"a")] * (rank + 1), row),
            "named": np.array([("a" * rank, rank), ("bc", 2.5)], named),
            "none": np.zeros((0, 2), "f4"),
            "null": h5py.Empty("i4"),
            "scalar": np.float32(1.5),
            "stacked": rank,
            "text": np.array([b"1"]),
        }

    with t.merge("--stats", *t.files(content(0), content(1), content(2)), ranks=2) as merged:
        agree_with_numpy(t, merged)
    assert manifest(t)["verified"] and t.run("verify", t.out) == 0, t.said
    assert statistics(t)["/edges"][0]["min"] == "-Infinity"
    assert isinstance(statistics(t)["/noise/<u8"][0]["max"], str)


@case
def fill_values(t):
    paths = t.files({}, {})
    for path in paths:
        with h5py.File(path, "r+") as file:
            file.create_dataset("unwritten", (50,), "i4", chunks=(10,), fillvalue=-9)[:7] = 0
            file.create_dataset("nan", data=[np.nan, 1], fillvalue=np.nan)
            file.create_dataset("both", data=np.int8([1, 2, 2]), fillvalue=1)
            file["both"].attrs["_FillValue"] = np.int8([2])
            file["wider"] = np.float32([0.1, 0, 0])
            file["wider"].attrs["_FillValue"] = 0.1
            file["unset"] = [0, 0, 0, 1]
    agree_with_numpy(t, t.merge("--stats", *paths))
    fills = {path: listed[0]["fill"] for path, listed in statistics(t).items()}
    assert fills == {"/unwritten": 86, "/nan": 2, "/both": 4, "/wider": 2, "/unset": 6}


@case
def same_whatever_the_ranks_threads_and_route(t):
    rng = np.random.default_rng(2)
    paths = t.files({}, {})
    for path in paths:
        with h5py.File(path, "r+") as file:
            for kinds in (3, 4096, 4097, 150_000, 10**9):
                values = rng.integers(0, kinds, (1, 200_000))
                file.create_dataset(str(kinds), data=values, chunks=True, compression=1)
            file["small"] = rng.random(9000)
    agree_with_numpy(t, t.merge("--stats", *paths))
    first = statistics(t)
    for ranks, *options in ([3, "--threads=2", "-b1"], [2, "-c"], [0, "--threads=5", "-z0"]):
        t.merge("--stats", *options, *paths, ranks=ranks).close()
        assert statistics(t) == first


@case
def more_shared_fields_than_one_reduction_takes(t):
    row = np.dtype([(f"f{number}", "u1") for number in range(130)])
    content = {}
    for number, name in enumerate("abc"):
        content[name] = np.zeros(2**18 + 1, row)
        content[name]["f129"][[0, 2**17, -1]] = [number + 1, 7, 9]
        content[name + "_small"] = [number]
    t.merge("--stats", *t.files(content), ranks=2).close()
    for number, name in enumerate("abc"):
        counts = {"min": 0, "max": 9, "nan": 0, "fill": 2**18 - 2, "distinct": 4}
        assert statistics(t)[f"/{name}"][-1].items() >= ({"field": "f129"} | counts).items()
        assert statistics(t)[f"/{name}_small"][0]["max"] == number


@case
def chunks_that_cannot_be_decoded_have_none(t):
    paths = t.files({"y": [1]}, {"y": [2]})
    for path in paths:
        with h5py.File(path, "r+") as file:
            options = {"compression": 40_000, "allow_unknown_filter": True}
            x = file.create_dataset("x", (4,), "i4", chunks=(4,), **options)
            x.id.write_direct_chunk((0,), b"secret")
    t.merge("--stats", *paths).close()
    t.says("/x has no statistics")
    assert statistics(t)["/x"] is None and statistics(t)["/y"][0]["max"] == 2
    assert t.run("verify", t.out) == 0, t.said
    assert " /y 1 2 0 0 2 1.5 0.5\n" in shown(t, "--stats")
    t.says("/x has no statistics")


@case
def verify_checks_them(t):
    t.merge("--stats", *t.files({"x": np.uint64([2**64 - 1, 0, 5])})).close()
    good = manifest(t)
    for change, word in (
        ({"max": str(2**64 - 2)}, "/x has not the statistics"),
        ({"min": 1}, "/x has not"),
        ({"nan": 1}, "/x has not"),
        ({"fill": 0}, "/x has not"),
        ({"distinct": 4}, "/x has not"),
        ({"field": "a"}, "/x[a] has not"),
        ({"min": "low"}, "incomplete"),
        ({"fill": None}, "incomplete"),
    ):
        entry = good["datasets"][0]
        entry = entry | {"statistics": [entry["statistics"][0] | change]}
        (t.folder / "out.h5.json").write_text(json.dumps(good | {"datasets": [entry]}))
        assert t.run("verify", t.out) == 1, change
        t.says(word)


@case
def changing_a_file_renews_them(t):
    paths = t.files(*({"spill/evt": [[number]]} for number in (1, 5, 9)))
    t.merge("--stats", paths[0]).close()
    assert t.run("-a", "-o", t.out, paths[1], ranks=2) == 0, t.said
    assert statistics(t)["/spill/evt"][0]["max"] == 5
    assert t.run("keys", "-k", "evt", t.out) == 0, t.said
    with h5py.File(t.out) as merged:
        agree_with_numpy(t, merged)
    assert t.run("-a", "--no-verify", "-k", "evt", "-o", t.out, paths[2]) == 0, t.said
    t.says("loses its statistics")
    assert statistics(t) == {"/spill/evt": None, "/spill/evt.seq": None}


@case
def info_shows_sizes_and_ratios(t):
    with h5py.File(t.out, "w") as file:
        packed = file.create_dataset("g/packed", data=np.ones((500, 2), "u2"), compression=9)
        stored = packed.id.get_storage_size()
        file["plain"] = [0.5, 2]
        file["names"] = ["a"]
        file.create_dataset("unwritten", (3,), "i1")
    said = shown(t)
    assert f" /g/packed uint16 (500, 2) 2.0 kB {stored} B {2000 / stored:.2f}\n" in said, said
    for line in ("/plain float64 (2) 16 B 16 B 1.00", "/names string (1) - - -", "3 B 0 B -"):
        assert f" {line}\n" in said, said
    assert "minimum" not in said and " /plain 0.5 2 0 0 2 1.25 0.75\n" in shown(
        t, "--stats", ranks=2
    )


@case
def info_shows_only_statistics_that_belong(t):
    t.merge("--stats", "-c", *t.files({"x": [-(2**63), 0, 7], "y": np.float32([0.1])})).close()
    said = shown(t, ranks=2)
    assert f" /x {-(2**63)} 7 0 1 3 " in said and " /y 0.1 0.1 0 0 1 0.1 0\n" in said, said
    with h5py.File(t.out, "r+") as file:
        file["x"][2] = 8
    assert os.path.getsize(t.out) == manifest(t)["bytes"] and "minimum" not in shown(t)
    t.says("was changed", "info --stats")
    assert f" /x {-(2**63)} 8 0 1 3 " in shown(t, "--stats")
    (t.folder / "out.h5.json").write_text("{")
    assert " /x int64 (3) " in shown(t)
    t.says("no manifest")


if __name__ == "__main__":
    main()

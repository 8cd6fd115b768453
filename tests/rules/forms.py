"""The rules indptr, apart, unique, fill and along, and stacks in netCDF files."""

import subprocess

import h5py
import numpy as np

from harness import equal, main
from merging import EVERY_WAY, built, contents, reader, rules
from netcdf import month, netcdf_files, variables
from tap import case


def merged_every_way(t, *arguments):
    for options, ranks in EVERY_WAY:
        with t.merge(*options, *arguments, ranks=ranks) as merged:
            yield merged


def appending_gives_the_same(t, options, paths):
    with t.merge(*options, *paths) as merged:
        whole = repr(contents(merged))
    for first in range(1, len(paths)):
        t.merge(*options, *paths[:first]).close()
        assert t.run("-a", "--verify", *options, "-o", t.out, *paths[first:]) == 0, t.said
        with h5py.File(t.out) as merged:
            assert repr(contents(merged)) == whole, (first, contents(merged), whole)


def jagged(lengths, dtype="i4", base=0):
    at = (np.r_[0, np.cumsum(lengths)] + base).astype(dtype)
    return {"at": at, "v": np.repeat(np.arange(len(lengths)), np.int64(lengths))}


@case
def indptr_has_one_more_entry_than_rows(t):
    lengths = ([2, 0, 1], [], [0, 0], [3])
    for base in (0, 1):
        paths = t.files(*(jagged(own, base=base) for own in lengths))
        for merged in merged_every_way(t, *rules("/at=indptr:v"), *paths):
            equal(merged["at"], np.array([0, 2, 2, 3, 3, 3, 6]) + base)
        appending_gives_the_same(t, rules("/at=indptr:v"), paths)


@case
def indptr_widens_and_spans_chunks(t):
    rng = np.random.default_rng(1)
    lengths = [rng.integers(3, size=100) for _ in range(5)]
    paths = t.files(*(jagged(own, "u1") for own in lengths))
    with t.merge("--verify", "--chunk-rows=7", *rules("/at=indptr:v"), *paths, ranks=2) as merged:
        equal(np.diff(merged["at"][:].astype("i8")), np.concatenate(lengths))


@case
def indptr_where_an_input_has_no_table(t):
    paths = t.files({"other": [1]}, jagged([1, 2]), {"at": np.int32([]), "v": []}, jagged([1]))
    equal(t.merge(*rules("/at=indptr:v"), *paths)["at"], [0, 1, 3, 4])


@case
def indptr_that_does_not_fit_its_array(t):
    for odd in ({"at": [0, 1]}, {"at": [1, 2]}, {"at": [1, 3]}, {"at": [0.0, 2.5]}):
        paths = t.files(jagged([1, 2]), {"v": [7, 8]} | odd)
        t.refuse(*rules("/at=indptr:v"), *paths, naming=["/at"])
    paths = t.files(jagged([1, 2]), {"v": [7, 8]}, jagged([1]))
    t.refuse(*rules("/at=indptr:v"), *paths, naming=["/at", "rank1.h5"])
    paths = t.files(jagged([1, 2]), jagged([2]))
    t.refuse("--shuffle", 1, *rules("/at=indptr:v"), *paths, naming=["/at", "--shuffle"])


def cells(file, rank):
    inner = file.create_dataset("refs/a", data=np.arange(2 + rank) + 10 * rank)
    inner.attrs["rank"] = rank
    file.create_dataset("refs/b", data=[inner.ref], dtype=h5py.ref_dtype)
    file.create_dataset("cells", data=[inner.ref, file["refs/b"].ref], dtype=h5py.ref_dtype)


def has_each_inputs_cells(merged, count):
    assert len(merged["cells"]) == 2 * count
    for rank in range(count):
        direct, nested = (merged[cell] for cell in merged["cells"][2 * rank : 2 * rank + 2])
        equal(direct, np.arange(2 + rank) + 10 * rank)
        assert direct.attrs["rank"] == rank and merged[nested[0]] == direct


@case
def apart_keeps_each_inputs_items(t):
    paths = built(t, 3, cells)
    for merged in merged_every_way(t, *rules("/refs=apart"), *paths):
        has_each_inputs_cells(merged, 3)
    t.merge(*rules("/refs=apart"), *paths[:2]).close()
    assert t.run("-a", "--verify", *rules("/refs=apart"), "-o", t.out, paths[2]) == 0, t.said
    has_each_inputs_cells(h5py.File(t.out), 3)


@case
def apart_with_inputs_of_one_name_and_merges_of_merges(t):
    for rank in range(4):
        (t.folder / f"d{rank}").mkdir()
    paths = built(t, 4, cells, name="d{}/out.h5")
    for name, half in (("a.h5", paths[:2]), ("b.h5", paths[2:])):
        assert t.run(*rules("/refs=apart"), "-o", name, *half) == 0, t.said
    has_each_inputs_cells(t.merge(*rules("/refs=apart"), "a.h5", "b.h5"), 4)


def log(run, times):
    times = np.array(times, "f8")
    return {
        "log/t": times,
        "log/run": np.full((len(times), 2), run),
        "log/note": np.array([f"{run}"] * len(times), h5py.string_dtype()),
        "other/x": [run] * 7,
    }


@case
def unique_keeps_the_later_run(t):
    paths = t.files(
        log(0, [0, 1, 2, 3]), log(1, [2, 3]), log(2, []), log(3, [2, 3, 4]), log(4, [9])
    )
    for merged in merged_every_way(t, *rules("/log/t=unique"), *paths):
        equal(merged["log/t"], [0, 1, 2, 3, 4, 9])
        equal(merged["log/run"][:, 1], [0, 0, 3, 3, 3, 4])
        assert b"".join(merged["log/note"]) == b"003334" and len(merged["other/x"]) == 35
        t.says("2 records of /log/t in", "rank0.h5", "rank1.h5")
    appending_gives_the_same(t, rules("/log/t=unique"), paths)


@case
def unique_cuts_chunks_that_would_be_copied(t):
    def build(file, rank):
        times = np.arange(40_000) + 25_000 * rank
        noise = np.random.default_rng(rank).random(len(times))
        for name, values in (("t", times), ("u", noise)):
            file.create_dataset(name, data=values, chunks=(20_000,), compression="gzip")

    paths = built(t, 2, build)
    first, second = (h5py.File(path)["u"][:] for path in paths)
    for options in ([], ["--verify"], ["--rows", "/=0:65000"]):
        with t.merge(*options, *rules("/t=unique"), *paths) as merged:
            equal(merged["u"], np.r_[first[:25_000], second])
    with t.merge("--shuffle", 1, *rules("/t=unique"), *paths) as merged:
        equal(merged["u"][:][np.argsort(merged["t"])], np.r_[first[:25_000], second])


@case
def unique_never_drops_what_does_not_come_again(t):
    for times, words in (
        (([0, 1, 9], [1, 2]), ["rank0.h5", "goes on to 9"]),
        (([5, 6], [0, 1]), ["rank1.h5", "--sort-by"]),
        (([0, 2, 1], [3]), ["rank0.h5", "does not ascend"]),
        (([0, np.nan], [3]), ["rank0.h5", "does not ascend"]),
    ):
        paths = t.files(*(log(run, own) for run, own in enumerate(times)))
        t.refuse(*rules("/log/t=unique"), *paths, naming=words)
    paths = t.files(log(0, [0, 1]), log(1, [1, 2]))
    t.refuse("--remove-inputs", *rules("/log/t=unique"), *paths, naming=["1 record", "--force"])
    t.refuse(*rules("/log/run=unique"), *paths, naming=["/log/run", "one number"])


@case
def fill_stands_in_for_an_absent_column(t):
    whole = {"f": [0.5, 1.5], "i": np.int16([1, 2]), "s": ["a", "b"], "m": np.ones((2, 3), "u1")}
    paths = t.files({"id": [0]}, {"id": [1, 2]} | whole, {"id": [3, 4, 5]}, {"id": [6, 7]} | whole)
    options = rules("/f=fill", "/i=fill:id,value=-1", "/s=fill", "/m=fill:value=9")
    for merged in merged_every_way(t, *options, *paths):
        equal(np.nan_to_num(merged["f"], nan=-1), [-1, 0.5, 1.5, -1, -1, -1, 0.5, 1.5])
        equal(merged["i"], [-1, 1, 2, -1, -1, -1, 1, 2])
        equal(merged["m"][:, 2], [9, 1, 1, 9, 9, 9, 1, 1])
        assert b",".join(merged["s"]) == b",a,b,,,,a,b"
        assert t.run("verify", t.out) == 0, t.said
    appending_gives_the_same(t, options, paths[1:])


@case
def fill_in_netcdf_reads_as_missing(t):
    def build(file, rank):
        month(file, rank)
        if rank != 1:
            for name, marker in (("ice", -5), ("snow", None)):
                file.createVariable(name, "i2", ("time", "lat"), fill_value=marker)[:] = [
                    [1] * 3
                ] * 2

    t.merge("--verify", *rules("/ice=fill", "/snow=fill"), *netcdf_files(t, 3, build)).close()
    for name in ("ice", "snow"):
        assert [row[0] for row in variables(t.out)[name][1]] == [1, 1, None, None, 1, 1]


@case
def fill_does_not_guess(t):
    paths = t.files({"a": [1], "b": [1], "c": [1]}, {"a": [1, 2], "b": [1, 2, 3]})
    t.refuse(*rules("/c=fill"), *paths, naming=["/c", "fill:DATASET"])
    t.refuse(*rules("/c=fill:none"), *paths, naming=["/c", "none"])
    t.refuse(*rules("/c=fill:a,value=0.5"), *paths, naming=["/c", "0.5"])
    t.refuse(*rules("/a=fill:b"), *paths, naming=["/a", "rank1.h5"])
    t.refuse("--shuffle", 1, *rules("/c=fill:a", "/b=drop"), *paths, naming=["/c", "fill"])


def strip(file, rank):
    for name, length in (("y", 2), ("x", 2 + rank)):
        file.createDimension(name, length)
    file.createVariable("y", "f4", "y")[:] = [5, 6]
    file.createVariable("x", "f4", "x")[:] = np.arange(2 + rank) + 2 * rank
    file.createVariable("u", "i4", ("y", "x"))[:] = rank
    file.createVariable("w", "i4", ("x", "y"))[:] = rank
    file.createVariable("depth", "i4", "y")[:] = [7, 8]


@case
def along_finds_the_axis_of_each_variable(t):
    paths = netcdf_files(t, 2, strip)
    for merged in merged_every_way(t, *rules("/**=along:/x"), *paths):
        found = variables(merged.filename)
        assert found["u"] == (("y", "x"), [[0, 0, 1, 1, 1]] * 2)
        assert found["w"] == (("x", "y"), [[0, 0]] * 2 + [[1, 1]] * 3)
        assert (found["x"][1], found["depth"][1]) == ([0, 1, 2, 3, 4], [7, 8])
    t.out.unlink()
    t.refuse(*rules("/**=along:/none"), *paths, naming=["/none"])


@case
def a_stack_in_netcdf_gets_a_dimension(t):
    def member(file, rank):
        file.createDimension("x", 2)
        file.createVariable("x", "f4", "x")[:] = [1, 2]
        file.createVariable("u", "i4", "x")[:] = [rank, 9]
        file.createVariable("seed", "i4")[...] = rank
        file.createGroup("g").createVariable("v", "i4", "x")[:] = [9, rank]

    paths = netcdf_files(t, 3, member)
    options = rules("/u=stack", "/seed=stack", "/g/v=stack")
    for merged in merged_every_way(t, *options, *paths):
        found = variables(merged.filename)
        assert found["u"] == (("input", "x"), [[0, 9], [1, 9], [2, 9]])
        assert found["seed"] == (("input",), [0, 1, 2])
        with reader("netCDF4").Dataset(t.out) as file:
            assert file["g/v"].dimensions == ("input", "x")
        subprocess.run(["ncks", t.out], check=True, capture_output=True)
    t.merge(*options, *paths[:2]).close()
    assert t.run("-a", *options, "-o", t.out, paths[2]) == 0, t.said
    assert variables(t.out) == found
    t.out.unlink()
    t.refuse(*rules("/*=stack"), *paths, naming=["/x", "cannot be stacked"])


main()

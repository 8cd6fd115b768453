"""netCDF-3 inputs, judged by netCDF's library, ncdump and NCO."""

import shutil
import subprocess

import numpy as np

import tap
from harness import equal, main, real_data
from merging import EVERY_WAY, reader, rules
from netcdf import field, stored, variables, write_netcdf
from tap import case

VERSIONS = ("NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA")


def tool(*words):
    if not shutil.which(words[0]):
        raise tap.Skip(f"{words[0]} is not installed")
    return subprocess.run(list(map(str, words)), check=True, capture_output=True, text=True).stdout


def records(t, counts, version=VERSIONS[1], width=5):
    def content(rank, count):
        rng = np.random.default_rng(rank)
        types = ["i1", "i2", "i4", "f4", "f8"] + ["u1", "u2", "u4", "i8", "u8"] * (
            "DATA" in version
        )
        return {
            "time": ("time", 100.0 * rank + np.arange(count), {"units": "days since 2000-01-01"}),
            "x": ("x", np.arange(width, dtype="i2")),
            "depth": ("", np.float32(2.5)),
            "label": ("time letters", rng.integers(97, 123, (count, 3), "u1").view("S1")),
            **{
                code: (
                    "time x",
                    rng.integers(100, size=(count, width)).astype(code),
                    {"own": np.ones(2, code)},
                )
                for code in types
            },
        }

    notes = {"title": "records", "nothing": "", "pi": np.pi}
    return [
        write_netcdf(t.folder / f"r{rank}.nc", content(rank, count), notes, version, "time")
        for rank, count in enumerate(counts)
    ]


@case
def every_type_of_every_version_gives_what_ncrcat_does(t):
    for version in VERSIONS:
        paths = records(t, (3, 1, 7), version)
        tool("ncrcat", "-h", "-O", "--no_cll_mth", *paths, t.folder / "peer.nc")
        for options, ranks in (EVERY_WAY[0], EVERY_WAY[2]):
            t.merge("--strict", *options, *paths, ranks=ranks).close()
            assert stored(t.out) == stored(t.folder / "peer.nc"), version
        assert "time = UNLIMITED ; // (11 currently)" in tool("ncdump", t.out)


@case
def one_file_comes_out_as_nccopy_makes_it(t):
    odd = {
        "station": ("station letters", np.array([list("ab"), list("cd")], "S1")),
        "letters": ("station", np.int32([1, 2])),  # a dimension's name, but not its coordinate
        "square": ("station station", field(2, 2), {"_FillValue": np.float32(3)}),
        "température 2 m": ("t station", np.zeros((0, 2))),
        "initial": ("", np.array("x", "S1")),
    }
    paths = [write_netcdf(t.folder / "odd.nc", odd, {}, VERSIONS[0], "t")]
    for path in paths + sorted(real_data("nemo/classic").glob("*.nc"))[:1]:
        tool("nccopy", "-k", "nc4", path, t.folder / "peer.nc")
        t.merge("--verify", "--rules", "netcdf", path).close()
        assert stored(t.out) == stored(t.folder / "peer.nc")
        assert tool("ncdump", "-n", "x", t.out) == tool("ncdump", "-n", "x", t.folder / "peer.nc")


@case
def both_kinds_of_netcdf_merge_together_without_a_remark(t):
    paths = records(t, (2, 3, 4))
    t.merge(*paths).close()
    expected = stored(t.out)
    for which in (0, 1):
        tool("nccopy", "-k", "nc4", paths[which], t.folder / "four.nc")
        t.merge("--verify", *paths[:which], "four.nc", *paths[which + 1 :]).close()
        assert stored(t.out) == expected
        assert t.said.count("notice") == 1, t.said


@case
def records_of_any_size_are_read_on_threads(t):
    for counts, width in (((30000, 20001), 1), ((3, 2), 70001), ((200, 100), 1001)):
        paths = records(t, counts, width=width)
        merged = t.merge("--verify", "--threads", 3, "-b", 2, "--rule", "/x=first", *paths, ranks=2)
        files = [reader("netCDF4").Dataset(path) for path in paths]
        for name in ("time", "i1", "i2", "f8"):
            equal(merged[name], np.concatenate([file[name][:].data for file in files]))
        for file in (merged, *files):
            file.close()


@case
def files_that_scipy_writes(t):
    scipy = reader("scipy.io")
    for rank, count in enumerate((2, 0, 3)):
        with scipy.netcdf_file(t.folder / f"s{rank}.nc", "w") as file:
            file.createDimension("t", None)
            file.createDimension("x", 3)
            for name, code in (("a", "i1"), ("b", "f8")):
                variable = file.createVariable(name, code, ("t", "x"))
                variable[:count] = np.full((count, 3), rank)
    t.merge("--verify", "s{rank}.nc").close()
    assert variables(t.out)["a"][1] == variables(t.out)["b"][1] == [[0] * 3] * 2 + [[2] * 3] * 3


@case
def rules_filters_keys_and_removal(t):
    def content(rank):
        ids = np.int32([10, 11, 12]) + 3 * rank
        return {
            "id": ("row", ids),
            "parent": ("row", np.int8([-1, 0, 1])),
            "energy": ("row", np.float32([1, 5, 3]) if rank else np.int16([1, 5, 3])),
            "counts": ("bin", np.int16([30000, rank])),
        }

    paths = [
        write_netcdf(t.folder / f"r{rank}.nc", content(rank), {}, VERSIONS[rank], "row")
        for rank in range(3)
    ]
    given = rules("/counts=sum", "/parent=offset:id")
    with t.merge("--verify", *given, "-k", "/id", *paths, ranks=2) as merged:
        equal(merged["counts"], [90000, 3])
        equal(merged["parent"], [-1, 0, 1, -1, 3, 4, -1, 6, 7])
        equal(merged["energy"], [1, 5, 3] * 3)
        equal(merged["id.seq"][:].ravel(), range(9))
    given = rules("/counts=sum", "/parent=drop")
    with t.merge("--verify", *given, "--where", "/energy>2", *paths) as merged:
        equal(merged["id"], [11, 12, 14, 15, 17, 18])
    t.merge("--remove-inputs", "--rule", "/counts=sum", *paths[:2]).close()
    assert [path.exists() for path in paths] == [False, False, True]
    assert t.run("-a", "--verify", "--rule", "/counts=sum", "-o", t.out, paths[2]) == 0, t.said
    assert variables(t.out)["id"] == (("row",), list(range(10, 19)))
    assert t.run("info", paths[2]) == 0
    t.says("energy")


@case
def a_file_that_is_cut_short_anywhere_is_refused(t):
    paths = records(t, (2, 3))
    whole = paths[1].read_bytes()
    for size in (4, 9, 100, len(whole) // 2, len(whole) - 60, len(whole) - 1):
        paths[1].write_bytes(whole[:size])
        for options in ([], ["--allow-unclosed"]):
            t.refuse(*options, *paths, naming=["r1.nc", "truncated"])
    equal(t.merge("--skip-damaged", *paths)["time"], [0, 1])


@case
def a_writer_that_did_not_finish(t):
    paths = records(t, (2, 3))
    whole = paths[1].read_bytes()
    for counted, taken in ((0, 0), (2, 2), (2**32 - 1, 3)):
        paths[1].write_bytes(whole[:4] + counted.to_bytes(4, "big") + whole[8:])
        t.out.unlink(missing_ok=True)
        t.refuse(*paths, naming=["r1.nc", "killed", f"first {taken} records", "--allow-unclosed"])
        with t.merge("--verify", "--allow-unclosed", *paths) as merged:
            equal(merged["time"], [0, 1, *range(100, 100 + taken)])
    paths[1].write_bytes(whole + bytes(4096))  # as a file that was made in memory ends
    assert len(t.merge(*paths)["time"]) == 5


@case
def no_damage_to_a_header_crashes(t):
    (path,) = records(t, (2,), VERSIONS[0])
    whole = path.read_bytes()
    rng = np.random.default_rng(0)
    refusals = 0
    for place in rng.integers(4, whole.index(b"f8") + 60, 60):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x81]) + whole[place + 1 :])
        status = t.run("--verify", "--force", "-o", t.out, path)
        assert status == 0 or "r0.nc" in t.said, t.said
        refusals += status
    assert refusals > 20


@case
def a_long_header_and_names_that_netcdf_4_reserves(t):
    notes = {"history": "x" * 300000, "NAME_": "a", "CLASS_": "b"}
    path = write_netcdf(t.folder / "a.nc", {"x": ("x", [1.0], notes)}, {}, VERSIONS[0])
    path.write_bytes(path.read_bytes().replace(b"NAME_", b"NAME\0").replace(b"CLASS_", b"CLASS\0"))
    t.merge("--verify", path).close()
    with reader("netCDF4").Dataset(t.out) as file:
        assert file["x"].history == notes["history"]
        assert (file["x"].netcdf3_NAME, file["x"].netcdf3_CLASS) == ("a", "b")


main()

"""The jobs of ph5concat's utilities, and work on files that it wrote."""

import json
import re

import h5py
import netCDF4
import numpy as np

from harness import (
    column,
    datasets,
    equal,
    expected_keys,
    is_concatenation,
    is_keyed_concatenation,
    main,
    real_data,
    subruns,
)
from tap import case


def nova():
    return sorted(real_data("nova").glob("*.h5"))


def events(spill, hits):
    return {"spill/evt": column(spill), "hits/evt": column(hits)}


def write_as_ph5concat(path, paths):
    """Long chunks under plain deflate 6, empty datasets compact, and no manifest."""
    inputs = [h5py.File(name) for name in paths]
    content = {name: np.concatenate([f[name] for f in inputs]) for name in datasets(inputs[0])}
    content |= {f"{group}/evt.seq": expected_keys(paths, group) for group in inputs[0]}
    with h5py.File(path, "w") as file:
        for name, values in content.items():
            if len(values):
                chunks = (min(len(values), 2048), 1)
                file.create_dataset(
                    name, data=values, chunks=chunks, maxshape=(None, 1), compression=6
                )
            else:
                compact = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
                compact.set_layout(h5py.h5d.COMPACT)
                file.create_dataset(name, data=values, dcpl=compact)


def whole_chunks(path, group):
    with h5py.File(path) as file:
        return {
            (name, start): dataset.id.read_direct_chunk((start, 0))
            for name, dataset in file[group].items()
            for start in range(0, len(dataset) - dataset.chunks[0], dataset.chunks[0])
        }


@case
def appending_to_ph5concats_output_copies_its_chunks(t):
    paths = subruns(t)
    write_as_ph5concat(t.out, paths[:2])
    before = whole_chunks(t.out, "rec.hits")
    assert t.run("-a", "-k", "evt", "-o", t.out, *paths[2:], ranks=2) == 0, t.said
    is_keyed_concatenation(h5py.File(t.out), paths)
    assert len(before) > 20 and before.items() <= whole_chunks(t.out, "rec.hits").items()


def add_keys(t, paths, *options):
    t.merge(*paths).close()
    assert t.run("keys", *options, t.out, ranks=2) == 0, t.said
    is_keyed_concatenation(h5py.File(t.out), paths)
    assert t.run("verify", t.out) == 0, t.said
    assert len(json.loads((t.folder / "out.h5.json").read_text())["inputs"]) == len(paths)


@case
def keys_for_a_file_already_merged(t):
    add_keys(t, subruns(t))


@case
def keys_for_nova_files_already_merged(t):
    add_keys(t, nova(), "-k", "/spill/run,/spill/subrun,/spill/evt")


@case
def keys_change_nothing_else(t):
    paths = t.files(*(events([r], [r, r]) | {"hits@n": r, "one": r, "x": [r]} for r in range(3)))
    t.merge("--rule", "/x=stack", *paths).close()
    assert t.run("keys", "-k", "evt", "--key-counts", "--key-skip=/hits", t.out) == 0, t.said
    with h5py.File(t.out) as merged:
        assert list(merged["hits"]) == ["evt"]
        equal(merged["hits"].attrs["n"], [0, 1, 2])
        equal(merged["one"], [0, 1, 2])
        equal(merged["x"], [[0], [1], [2]])
        equal(merged["spill/evt.seq_cnt"], [[0, 1], [1, 1], [2, 1]])

    more = t.files(events([3], [3]) | {"hits@n": 3, "one": 3, "x": [3]}, name="more.h5")
    t.refuse("-a", "-k", "evt", *more, naming=["/x=stack"])
    assert (
        t.run("-a", "-k", "evt", "--key-skip=/hits", "--rule", "/x=stack", "-o", t.out, *more) == 0
    ), t.said
    with h5py.File(t.out) as merged:
        equal(merged["x"], [[0], [1], [2], [3]])
        equal(merged["one"], [0, 1, 2, 3])


@case
def keys_for_a_file_that_a_preset_recognises(t):
    paths = [t.folder / f"rank{rank}.nc" for rank in range(2)]
    for rank, path in enumerate(paths):
        with netCDF4.Dataset(path, "w") as file:
            file.createDimension("row", None)
            for name, values in (("evt", [rank]), ("x", [0.5 * rank])):
                file.createVariable(name, type(values[0]), "row")[:] = values
    t.merge(*paths).close()
    assert t.run("keys", "-k", "/evt", t.out) == 0, t.said
    assert json.loads((t.folder / "out.h5.json").read_text())["preset"] == "netcdf"
    with netCDF4.Dataset(t.out) as merged:
        equal(merged["x"][:], [0, 0.5])
        assert merged["x"].dimensions == ("row",)
        equal(merged["evt.seq"][:], [[0], [1]])


@case
def keys_that_exist_stay_unless_forced(t):
    (path,) = t.files(events([7, 8], [8]) | {"hits/evt.seq": column([0], "i8")})
    for options, seq in (([], 0), (["--force"], 1)):
        assert t.run("keys", "-k", "evt", *options, path) == 0, t.said
        with h5py.File(path) as file:
            equal(file["hits/evt.seq"], [[seq]])


@case
def keys_that_are_refused_leave_the_file_alone(t):
    (path,) = t.files(events([7, 8], [9]))
    before = path.read_bytes()
    for arguments, status, word in (
        (["-k", "evt", path], 1, "9"),
        ([path], 1, "/spill/run"),
        (["none.h5"], 1, "none.h5"),
        ([], 2, "file"),
        (["-o", "new.h5", path], 2, "-o"),
    ):
        assert t.run("keys", *arguments) == status, t.said
        t.says(word)
        assert list(t.folder.iterdir()) == [path] and path.read_bytes() == before


@case
def nova_files_sorted_by_their_content(t):
    merged = t.merge("--sort-by", "/spill/run,/spill/subrun", *nova()[::-1], ranks=2)
    is_concatenation(merged, nova())


@case
def inputs_sorted_by_their_first_values(t):
    runs = [[2**63 + 1], [], [2**63, 0], [5], [5], [5]]
    paths = t.files(
        *(
            {"spill/run": np.array(run, "u8"), "time": -0.5 * (rank == 5), "id": [rank]}
            for rank, run in enumerate(runs)
        )
    )
    options = ["--sort-by", "run,/time"]
    with t.merge(*options, *paths, ranks=3) as merged:
        equal(merged["id"], [5, 3, 4, 2, 0, 1])
    t.merge(paths[0]).close()
    assert t.run("-a", "-o", t.out, *options, paths[2], paths[3]) == 0, t.said
    equal(h5py.File(t.out)["id"], [0, 3, 2])


@case
def inputs_sorted_by_any_kind_of_number(t):
    values = [np.nan, 2, np.inf, -np.inf, 1]
    paths = t.files(
        *(
            {"scalar": np.longdouble(x), "half": np.array([[x, 0]], ">f2"), "id": [rank]}
            for rank, x in enumerate(values)
        )
    )
    for path, x in zip(paths, values):
        with h5py.File(path, "r+") as file:
            file.create_dataset("packed", data=np.longdouble([x, 0]), compression=1)
    for name in ("/scalar", "/half", "/packed"):
        with t.merge("--sort-by", name, *paths) as merged:
            equal(merged["id"], [3, 4, 1, 0, 2])


@case
def inputs_are_not_sorted_by_values_that_are_lost(t):
    paths = t.files({"n": [2]}, {})
    layout = h5py.VirtualLayout((1,), "i8")
    layout[:] = h5py.VirtualSource("gone.h5", "n", (1,))
    with h5py.File(paths[1], "r+") as file:
        file.create_virtual_dataset("n", layout)
    t.refuse("--sort-by=/n", "--rule=/n=drop", *paths, naming=["rank1.h5", "/n", "gone.h5"])


@case
def inputs_that_cannot_be_sorted(t):
    paths = t.files({"n": [2], "s": [b"x"]}, {"n": [1]}, {"n": [0]})
    t.refuse("--sort-by=/s", *paths, naming=["rank0.h5", "/s", "not a number"])
    t.refuse("--sort-by=/n,/m", *paths, naming=["rank0.h5", "/m", "missing"], ranks=2)
    paths[1].write_bytes(paths[1].read_bytes()[:900])
    equal(t.merge("--sort-by=/n", "--skip-damaged", *paths)["n"], [0, 2])


@case
def verify_says_whether_keys_are_in_order(t):
    t.merge("-k", "evt", *subruns(t)).close()
    assert t.run("verify", t.out, ranks=2) == 0 and "notice" not in t.said, t.said
    t.says("in order in 4 of 4 groups")
    t.merge("-k", "evt", *t.files(events([1, 2], [1, 2, 1]))).close()
    assert t.run("verify", t.out, ranks=2) == 0
    t.says("/hits/evt.seq is out of order, first in row 2", "in order in 1 of 2 groups")
    t.merge("-k", "evt", *t.files(events([1, 2], []) | {"spill/evt.seq": [[0], [0]]})).close()
    assert t.run("verify", t.out) == 0
    t.says("/spill/evt.seq does not count")


@case
def info_sums_up_groups_and_events(t):
    t.merge(
        "-k", "evt", *t.files(events([1, 2, 3], [3, 3, 1]) | {"a/b/x": [1.5], "a/b/y": [1, 2]})
    ).close()
    (t.folder / "out.h5.json").unlink()
    assert t.run("info", t.out, ranks=2) == 0
    said = re.sub(" +", " ", t.said)
    for line in (
        "4 groups, 6 datasets, 96 B of values\n",
        " /hits 2 3 36 B\n",
        " /a/b 2 1 to 2 24 B\n",
        " evt.seq: 3 events of 12 B to 36 B, 1 with rows in no other group\n",
        "/hits/evt.seq is out of order",
    ):
        assert said.count(line) == 1, said
    (t.folder / "text").write_text("no HDF5")
    for name in ("text", "none.h5", "."):
        assert t.run("info", name) == 1
        t.says(name)


@case
def an_option_that_a_command_does_not_use_gets_a_notice(t):
    t.merge(*t.files(events([1, 2], [1, 2]))).close()
    for command in (["verify"], ["info"], ["keys", "-k", "evt"]):
        assert t.run(*command, "--threads=1", "--skip-damaged", t.out) == 0, t.said
        t.says(f"--skip-damaged has no effect on h5concat {command[0]}")
        assert "--threads" not in t.said


@case
def a_merge_of_one_file_rechunks_it(t):
    paths = subruns(t, 1)
    merged = t.merge("--chunk-rows=1000", "-z", "6", *paths)
    is_concatenation(merged, paths)
    assert merged["rec.hits/energy"].chunks == (1000, 1)


main()

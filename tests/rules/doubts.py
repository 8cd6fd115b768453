"""Each doubt: it is raised, its advice settles it, and it stays silent without evidence."""

import json

import h5py
import numpy as np

from harness import equal, main, real_data, subruns
from merging import built, rules
from netcdf import netcdf_files, variables
from tap import case


def doubted(t, paths, *words):
    """One notice on any number of ranks, which the manifest keeps and --strict refuses."""
    t.out.unlink(missing_ok=True)
    t.refuse("--strict", *paths, naming=words)
    assert t.run("--dry-run", *paths) == 0
    t.says(*words)
    for ranks in (2, 0):
        t.merge(*paths, ranks=ranks).close()
        t.says(*words)
        (doubt,) = json.loads((t.folder / "out.h5.json").read_text())["doubts"]
        assert t.said.count(doubt) == 1, t.said


def settled(t, paths, *words):
    doubted(t, paths, *words)
    return t.merge("--strict", "--verify", *t.advice(), *paths)


def undoubted(t, *arguments):
    t.merge("--strict", *arguments).close()


@case
def the_edges_of_a_histogram(t):
    edges = np.linspace(0, 1, 5)
    paths = t.files(*({"edges": edges, "hits": [rank, 1]} for rank in range(3)))
    with settled(t, paths, "/edges", "the same in every input") as merged:
        equal(merged["edges"], edges)
        equal(merged["hits"], [0, 1, 1, 1, 2, 1])
    undoubted(t, *rules("/edges=concat"), *paths)


@case
def equal_arrays_of_any_type_and_storage(t):
    def build(file, rank):
        file["names"] = ["a", "bc"]
        file["grid"] = np.arange(600_000).reshape(2, -1)
        file.create_dataset("packed", data=np.arange(9000), chunks=(10 + rank,), compression=4)
        file["own"] = [rank, 5, 5]

    with settled(t, built(t, 2, build), "(and 2 more)") as merged:
        assert [len(merged[name]) for name in ("names", "grid", "packed")] == [2, 2, 9000]


@case
def arrays_that_only_look_alike(t):
    def content(rank):
        late = np.arange(300_000)
        late[-1] = rank == 2
        return {"late": late, "constant": [7, 7, 7], "single": [4], "longer": range(3 + rank // 2)}

    undoubted(t, "--allow-ragged", *t.files(*map(content, range(3))))


@case
def one_rule_for_many_of_a_kind(t):
    def content(rank):
        return {f"step{n}/{k}": v for n in range(40) for k, v in (("z", [1, 2]), ("u", [n, rank]))}

    with settled(t, t.files(content(0), content(1)), "(and 39 more)") as merged:
        assert {(len(group["z"]), len(group["u"])) for group in merged.values()} == {(2, 4)}


@case
def a_count_on_which_the_inputs_agree(t):
    for name in ("/@n_events", "g@count", "g/x@length", "g/nrows"):
        paths = t.files(*({"g/x": np.arange(3) + rank, name: 3} for rank in range(2)))
        with settled(t, paths, "/g/x", "=sum'") as merged:
            owner, _, attribute = name.partition("@")
            assert (merged[owner].attrs[attribute] if attribute else merged[owner][()]) == 6


@case
def a_count_that_differs_and_a_shape(t):
    paths = t.files(*({"x": np.ones((n, 3)), "/@particles": n} for n in (2, 5)))
    assert settled(t, paths, "/@particles").attrs["particles"] == 7
    paths = t.files(*({"x": np.ones((n, 3)), "/@shape": [n, 3]} for n in (2, 5)), name="s{}.h5")
    equal(settled(t, paths, "/@shape").attrs["shape"], [7, 3])


@case
def numbers_that_equal_a_length_by_chance(t):
    content = {"/@ndim": 3, "/@version": 3, "/@order": 3, "/@n_ranks": 3, "/@n_other": 4}
    undoubted(t, *t.files(*({"x": np.arange(3) + rank} | content for rank in range(3))))
    undoubted(t, *t.files({"x": [1, 2], "/@n": 2}, {"x": [3], "/@n": 2}))


@case
def offsets_that_delimit_rows(t):
    for offsets, expected in (
        (([0, 2, 3], [0, 0, 1, 5]), [0, 2, 3, 3, 4, 8]),
        (([1, 3, 4], [1, 1, 2, 6]), [1, 3, 4, 4, 5, 9]),
        (([2, 3], [1, 1, 5]), [2, 3, 4, 4, 8]),
    ):
        paths = t.files(*({"j/at": at, "j/pt": np.ones(n)} for at, n in zip(offsets, (3, 5))))
        equal(settled(t, paths, "/j/at", "/j/pt")["j/at"], expected)


@case
def integers_that_delimit_nothing(t):
    undoubted(t, *t.files(*({"ok": [1] * (4 + rank), "run": [40 + rank]} for rank in range(2))))
    undoubted(t, *t.files(*({"ok": [0] + [1] * (4 + rank), "run": [rank]} for rank in range(2))))
    undoubted(t, *t.files({"id": [1, 2, 3], "e": [0.5] * 3}, {"id": [1, 2], "e": [0.5] * 2}))
    undoubted(t, *t.files({"at": [0, 2, 3], "v": [0.5] * 4}, {"at": [0, 1], "v": [0.5] * 7}))
    undoubted(t, *t.files({"at": [0, 9, 4], "v": [0.5] * 4}, {"at": [0, 7], "v": [0.5] * 7}))


def records(*times):
    def build(file, rank):
        file.createDimension("time", None)
        file.createVariable("time", "f8", "time")[:] = times[rank]
        file.createVariable("run", "i4", "time")[:] = [rank] * len(times[rank])

    return build


@case
def times_that_a_restart_repeats(t):
    settled(t, netcdf_files(t, 2, records([0, 1, 2], [1, 2, 3])), "/time", "restart").close()
    assert variables(t.out)["run"][1] == [0, 1, 1, 1]


@case
def times_that_go_back(t):
    paths = netcdf_files(t, 3, records([4, 5], [0, 1], [2, 3]))
    doubted(t, paths, "ends at 5", "starts at 0", "--sort-by '/time'")
    equal(t.merge("--strict", "--sort-by", "/time", *paths)["time"], range(6))


@case
def times_of_events_are_no_coordinate(t):
    undoubted(t, *t.files({"time": [3.0, 1, 2]}, {"time": [2.0, 0]}))
    undoubted(t, *t.files({"time": [0.1, 0.5, 0.9]}, {"time": [0.2, 0.4, 0.7]}))
    undoubted(t, *netcdf_files(t, 2, records([0, 1], [2, 3])))


@case
def a_group_that_one_input_lacks(t):
    paths = t.files(
        {"in/x": [1, 2], "out/y": [0.25, 0.5]},
        {"in/x": [3]},
        {"in/x": [4, 5, 6], "out/y": [1.0, 2, 3]},
    )
    with settled(t, paths, "/out/y", "/in/x", "--allow-ragged") as merged:
        equal(np.nan_to_num(merged["out/y"], nan=-1), [0.25, 0.5, -1, 1, 2, 3])
    undoubted(t, "--allow-ragged", *paths)


@case
def a_group_of_another_length_may_be_absent(t):
    undoubted(
        t, *t.files({"a/x": [1, 2], "b/y": [1, 2]}, {"a/x": [3]}, {"a/x": [4, 5], "b/y": [7]})
    )


@case
def objects_that_only_references_reach(t):
    def build(file, rank):
        items = [file.create_dataset(f"store/{n}", data=[rank, ord(n)]) for n in "ab"]
        file.create_dataset("cells", data=[item.ref for item in items], dtype=h5py.ref_dtype)

    with settled(t, built(t, 2, build), "/store", "/cells") as merged:
        equal([merged[cell][:] for cell in merged["cells"]], [[0, 97], [0, 98], [1, 97], [1, 98]])


@case
def references_to_a_table_are_no_items(t):
    def build(file, rank):
        file["hits/x"], file["hits/y"] = [rank, 1], [2, rank]
        file.create_dataset("source", data=[file["hits/x"].ref], dtype=h5py.ref_dtype)

    undoubted(t, *built(t, 2, build))


@case
def a_doubt_is_told_once_for_all_sets(t):
    for step in range(3):
        t.files(*({"z": [1, 2], "u": [step, r]} for r in range(2)), name=f"s{step}.{{}}.h5")
    assert t.run("-o", "all{step}.h5", "s{step}.{rank}.h5") == 0
    assert t.said.count("/z is the same") == 1, t.said
    assert all(json.loads(path.read_text())["doubts"] for path in t.folder.glob("all*.json"))


@case
def a_refused_doubt_keeps_the_inputs(t):
    paths = t.files(*({"z": [1, 2], "u": [0, rank]} for rank in range(2)))
    t.refuse("--strict", "--remove-inputs", *paths, naming=["/z"], ranks=2)


@case
def event_tables_raise_none(t):
    paths = subruns(t)
    undoubted(t, *paths)
    undoubted(t, "-k", "evt", "--key-counts", *paths)


@case
def real_event_tables_raise_none(t):
    paths = sorted(real_data("nova").glob("*.h5"))
    assert len(paths) > 1
    undoubted(t, *paths)
    undoubted(t, "-k", "evt", *paths)


main()

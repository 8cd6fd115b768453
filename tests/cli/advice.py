"""Each case does what a message says, and checks the result."""

import re
import shlex

import h5py
import numpy as np

from harness import equal, main
from merging import built, reader, rules
from netcdf import month, netcdf_files, variables
from tap import case


def offered(t, pattern):
    """The words of the last message that match, as arguments."""
    found = re.search(pattern, t.said)
    assert found, f"{pattern} is not offered: {t.said}"
    return shlex.split(found[0])


def follow(t, *arguments, option=None):
    """The merge must be refused, and succeed with the rules that it offers, or with `option`."""
    t.out.unlink(missing_ok=True)
    t.refuse(*arguments, naming=[])
    return t.merge("--verify", *arguments, *(offered(t, option) if option else t.advice()))


def follow_in_netcdf(t, paths):
    follow(t, *paths).close()
    reader("xarray").load_dataset(t.out)
    return variables(t.out)


def grid(x, values, **dimensions):
    def build(file, rank):
        for name, length in (dimensions | {"y": 2, "x": len(x(rank))}).items():
            file.createDimension(name, length)
        file.createVariable("x", "f8", "x")[:] = x(rank)
        file.createVariable("y", "f8", "y")[:] = [5, 6]
        file.createVariable("u", "i4", ("y", "x"))[:] = values(rank)

    return build


@case
def netcdf_pieces_along_the_last_dimension(t):
    paths = netcdf_files(t, 2, grid(lambda rank: [[0, 1], [2, 3, 4]][rank], lambda rank: rank))
    t.merge("--verify", *paths).close()
    merged = variables(t.out)
    assert merged["x"][1] == [0, 1, 2, 3, 4] and merged["y"][1] == [5, 6]
    assert merged["u"] == (("y", "x"), [[0, 0, 1, 1, 1]] * 2)


@case
def netcdf_fields_on_one_grid(t):
    merged = follow_in_netcdf(t, netcdf_files(t, 2, grid(lambda _: [0, 1], lambda rank: rank)))
    assert merged["u"] == (("input", "y", "x"), [[[0, 0]] * 2, [[1, 1]] * 2])


@case
def netcdf_coordinates_that_differ_by_rounding(t):
    paths = netcdf_files(t, 2, grid(lambda rank: [1, 2 + rank * 1e-9], lambda _: 7))
    assert follow_in_netcdf(t, paths)["x"][1] == [1, 2]


@case
def netcdf_grids_that_no_rule_joins(t):
    paths = netcdf_files(t, 2, grid(lambda rank: [0, 2 + rank], lambda rank: rank))
    t.refuse(*paths, naming=["/x", "regrid"])
    assert "--rule '/" not in t.said and "--allow-ragged" not in t.said, t.said


@case
def netcdf_variable_that_one_month_lacks(t):
    def build(file, rank):
        month(file, rank)
        if rank != 1:
            file.createVariable("ice", "f4", ("time", "lat"))[:] = np.full((2, 3), rank)

    paths = netcdf_files(t, 3, build)
    t.refuse(*paths, naming=["/ice"])
    assert "--allow-ragged" not in t.said, t.said
    assert [row[0] for row in follow_in_netcdf(t, paths)["ice"][1]] == [0, 0, None, None, 2, 2]


def months_with(t, variable, attribute, *values):
    def build(file, rank):
        month(file, rank)
        file[variable].setncattr(attribute, values[rank])

    return netcdf_files(t, len(values), build)


@case
def units_in_two_spellings(t):
    merged = follow_in_netcdf(t, months_with(t, "sst", "units", "K", "kelvin"))
    assert [row[0] for row in merged["sst"][1]] == [0, 0, 1, 1]


@case
def a_calendar_under_two_names(t):
    merged = follow_in_netcdf(t, months_with(t, "time", "calendar", "noleap", "365_day"))
    assert merged["time"][1] == [0, 1, 2, 3]


@case
def no_rule_is_offered_that_would_change_what_values_mean(t):
    for variable, attribute, values in (
        ("time", "units", ("days since 2000-01-01", "months since 2001-01-01")),
        ("time", "calendar", ("noleap", "360_day")),
        ("sst", "scale_factor", (0.5, 0.25)),
        ("sst", "add_offset", (0.0, 273.0)),
        ("sst", "missing_value", np.int16([1, 2])),
    ):
        t.refuse(*months_with(t, variable, attribute, *values), naming=[attribute])
        assert "=first" not in t.said, t.said


@case
def shapes_and_types_that_do_not_fit(t):
    paths = t.files({"x": np.ones((1, 2))}, {"x": np.ones((1, 3))})
    with follow(t, *paths) as merged:
        assert [merged[f"rank{rank}/x"].shape for rank in range(2)] == [(1, 2), (1, 3)]
    paths = t.files({"x": [1], "y": [1]}, {"x": [b"a"], "y": [2]})
    with follow(t, *paths) as merged:
        equal(merged["y"], [1, 2])
    with follow(t, *t.files({"x": [1], "y": [1]}, {"x/z": [1], "y": [2]})) as merged:
        assert list(merged) == ["y"]


@case
def values_that_are_not_the_same(t):
    paths = t.files({"x": [1, 2], "/@a": 1}, {"x": [1, 3], "/@a": 2})
    with follow(t, *rules("/x=same", "/@a=same"), *paths) as merged:
        equal(merged["x"], [1, 2])
        assert merged.attrs["a"] == 1


@case
def links(t):
    paths = t.files(*({"a": [0], "b": [1], "best": h5py.SoftLink(to)} for to in ("/a", "/b")))
    with follow(t, *paths) as merged:
        equal(merged["best"], [0, 0])


@case
def a_column_that_one_input_lacks(t):
    paths = t.files({"id": [1], "e": [0.5]}, {"id": [2, 3]}, {"id": [4], "e": [1.5]})
    with follow(t, *paths) as merged:
        equal(merged["e"], [0.5, np.nan, np.nan, 1.5])


@case
def names_that_need_quoting(t):
    name = "it's a@b[0]=* $HOME"
    paths = built(
        t, 2, lambda file, rank: file.update({name: np.ones((1, 1 + rank)), "it's": [rank]})
    )
    with follow(t, *paths) as merged:
        assert merged["rank1"][name].shape == (1, 2)
        equal(merged["it's"], [0, 1])


@case
def inputs_that_are_missing_damaged_or_doubled(t):
    paths = t.files(*({"x": [rank, rank]} for rank in range(4)))
    paths[1].unlink()
    with follow(t, "rank{rank}.h5", option="--allow-gaps") as merged:
        equal(merged["x"], [0, 0, 2, 2, 3, 3])
    paths[1].write_bytes(paths[0].read_bytes()[:900])
    with follow(t, "rank{rank}.h5", option="--skip-damaged") as merged:
        equal(merged["x"], [0, 0, 2, 2, 3, 3])
    assert t.run("-o", "earlier.h5", paths[0], paths[2]) == 0, t.said
    with follow(t, "earlier.h5", paths[2], option="--allow-repeats") as merged:
        equal(merged["x"], [0, 0, 2, 2, 2, 2])


@case
def a_set_that_says_how_large_it_is(t):
    (t.folder / "set.rules").write_text("expect=/@ranks\n")
    paths = t.files(*({"x": [rank], "/@ranks": 3} for rank in range(2)))
    with follow(t, "--rules", "set.rules", *paths, option=r"--expect \d+") as merged:
        equal(merged["x"], [0, 1])


@case
def a_missing_tile(t):
    paths = t.files(*({"x": [7, 7], "x@origin": [start]} for start in (0, 4)))
    t.refuse(*rules("/x=tile"), *paths, naming=["holes=allow"])
    equal(t.merge(*rules("/x=tile:holes=allow"), *paths)["x"], [7, 7, 0, 0, 7, 7])


@case
def rows_without_an_event(t):
    paths = t.files({"spill/evt": [1], "hits/evt": [1, 2]}, {"spill/evt": [2], "hits/evt": [2]})
    for option, keys in (("--key-missing=-1", [0, -1, 1]), ("--key-scope=global", [0, 1, 1])):
        with follow(t, "-k", "evt", *paths, option=option) as merged:
            equal(merged["hits/evt.seq"][:].ravel(), keys)


@case
def events_that_one_column_does_not_tell_apart(t):
    event = {"spill/run": [1, 1], "spill/subrun": [1, 2], "spill/evt": [5, 5]}
    paths = t.files(event | {"hits/run": [1], "hits/subrun": [2], "hits/evt": [5]})
    with follow(t, "-k", "evt", *paths, option=r"-k /\S+evt") as merged:
        equal(merged["hits/evt.seq"][:].ravel(), [1])


@case
def a_stack_beside_rows_that_move(t):
    paths = t.files(*({"x": [rank], "seed": 7 + rank} for rank in range(2)))
    with follow(t, "--where", "/x>0", *paths) as merged:
        equal(merged["x"], [1])
        equal(merged["seed"], [7, 8])


@case
def a_range_that_only_some_inputs_have(t):
    with follow(t, *t.files({"x": [1], "x@valid_max": "high"}, {"x": [9]})) as merged:
        assert not merged["x"].attrs


@case
def an_output_that_exists(t):
    paths = t.files({"x": [0]}, {"x": [1]})
    for option, rows in (("--force", [1]), ("-a", [0, 1])):
        t.merge(paths[0]).close()
        t.refuse(paths[1], naming=[f" {option}"])
        assert t.run(option, "-o", t.out, paths[1]) == 0, t.said
        with h5py.File(t.out) as merged:
            equal(merged["x"], rows)


@case
def dropping_the_only_copy(t):
    paths = t.files({"x": [0], "y": [0]}, {"x": [1], "y": [1]})
    with follow(t, "--remove-inputs", "--exclude", "/y", *paths, option="--force") as merged:
        assert list(merged) == ["x"] and not paths[0].exists()


@case
def netcdf_pieces_that_share_their_records(t):
    def build(file, rank):
        month(file, 0)
        file["lat"][:] += 90 * rank

    follow(t, *netcdf_files(t, 2, build), option=r"--along \S+").close()
    merged = variables(t.out)
    assert merged["time"][1] == [0, 1] and merged["lat"][1] == [-30, 0, 30, 60, 90, 120]
    assert np.shape(merged["sst"][1]) == (2, 6) and len(merged["time_bounds"][1]) == 2


@case
def netcdf_times_on_a_dimension_without_a_variable(t):
    def build(file, rank):
        file.createDimension("Time", None)
        file.createVariable("XTIME", "f4", "Time")[:] = np.arange(3) + 2 * rank
        file["XTIME"].units = "minutes since 2000-01-01"
        file.createVariable("run", "i4", "Time")[:] = [rank] * 3

    paths = netcdf_files(t, 2, build)
    merged = follow_in_netcdf(t, ["--strict", *paths])
    assert merged["XTIME"][1] == [0, 1, 2, 3, 4] and merged["run"][1] == [0, 0, 1, 1, 1]


@case
def a_netcdf_stack_with_a_gap(t):
    def build(file, rank):
        month(file, rank)
        if rank != 1:
            file.createVariable("m", "i4")[...] = rank

    assert "m" not in follow_in_netcdf(t, [*rules("/m=stack"), *netcdf_files(t, 3, build)])


@case
def a_meaning_that_only_one_input_states(t):
    def paths(name, value):
        def build(file, rank):
            month(file, rank)
            if rank:
                file["time"].setncattr(name, value)

        return netcdf_files(t, 2, build)

    for name, default, other in (("calendar", "standard", "360_day"), ("scale_factor", 1.0, 10.0)):
        assert follow_in_netcdf(t, paths(name, default))["time"][1] == [0, 1, 2, 3]
        t.refuse("--force", *paths(name, other), naming=[name])
        assert "=first" not in t.said, t.said


@case
def no_rule_is_offered_that_would_swap_the_columns_of_pandas(t):
    paths = [t.folder / f"rank{rank}.h5" for rank in range(2)]
    for path, names in zip(paths, ("ab", "ba")):
        reader("pandas").DataFrame({name: [1.0] for name in names}).to_hdf(
            path, key="df", format="table"
        )
    t.refuse(*paths, naming=["pytables"])
    assert "=first" not in t.said, t.said


@case
def several_columns_that_one_of_two_inputs_lacks(t):
    paths = t.files({"id": [1]}, {"id": [2, 3], "u": [0.5, 1], "v": [2.5, 3]})
    with follow(t, "--strict", *paths) as merged:
        equal(merged["u"], [np.nan, 0.5, 1])
        equal(merged["v"], [np.nan, 2.5, 3])


@case
def what_unique_cannot_know(t):
    paths = t.files(
        *(
            {"log/time": np.arange(3) + 2 * r, "other/x": np.arange(3) + 10 * r, "/@n": 3}
            for r in range(2)
        )
    )
    with follow(t, "--strict", *rules("/log/time=unique", "/@n=sum"), *paths) as merged:
        t.says("lose the same rows", "/other/x", "concat")
        assert not merged.attrs and len(merged["other/x"]) == 5
    equal(
        t.merge(*rules("/log/time=unique", "/other/x=concat"), *paths)["other/x"],
        [0, 1, 2, 10, 11, 12],
    )


main()

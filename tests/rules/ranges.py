"""Attributes that describe a dataset's values must describe those of the output."""

import numpy as np

from harness import equal, main
from merging import rules
from netcdf import netcdf_files, variables
from tap import case


def ranged(low, high):
    return {
        "x": np.float32([low, high]),
        "x@valid_min": np.float32(low),
        "x@valid_max": np.float32(high),
        "x@valid_range": np.float32([low, high]),
        "x@actual_range": np.float32([low, high]),
    }


def has_range(dataset, low, high):
    assert (dataset.attrs["valid_min"], dataset.attrs["valid_max"]) == (low, high)
    equal(dataset.attrs["valid_range"], [low, high])
    equal(dataset.attrs["actual_range"], [low, high])


@case
def ranges_widen(t):
    paths = t.files(ranged(2, 3), ranged(-1, 0), ranged(4, 8))
    for ranks in (0, 3):
        with t.merge("--verify", *paths, ranks=ranks) as merged:
            has_range(merged["x"], -1, 8)
            t.says("/x@valid_max", "widened")
    t.merge(*paths[:2]).close()
    assert t.run("-a", "-o", t.out, paths[2]) == 0, t.said
    has_range(t.merge(t.out.rename(t.folder / "grown.h5"))["x"], -1, 8)


@case
def netcdf_hides_no_record(t):
    def build(file, rank):
        file.createDimension("time", None)
        time = file.createVariable("time", "f8", "time")
        time[:] = [2 * rank, 2 * rank + 1]
        time.valid_min, time.valid_max = time[:]

    t.merge(*netcdf_files(t, 3, build)).close()
    assert variables(t.out)["time"][1] == list(range(6))


@case
def a_rule_for_the_attribute_or_one_inputs_values_win(t):
    paths = t.files(ranged(2, 3), ranged(-1, 9))
    with t.merge(*rules("/x@valid_max=first"), *paths) as merged:
        assert (merged["x"].attrs["valid_min"], merged["x"].attrs["valid_max"]) == (-1, 3)
    has_range(t.merge(*rules("/x=first"), *paths)["x"], 2, 3)


@case
def a_range_that_cannot_be_known_is_left_out(t):
    paths = t.files(ranged(2, 3), ranged(2, 4))
    with t.merge(*rules("/x=sum"), *paths) as merged:
        assert not merged["x"].attrs
        t.says("/x@valid_max is left out")
    with t.merge("--where", "x>2", *paths) as merged:
        assert set(merged["x"].attrs) == {"valid_min", "valid_max", "valid_range"}
    with t.merge(*t.files({"x": [1], "x@actual_range": [1, 1]}, {"x": [5]})) as merged:
        assert not merged["x"].attrs


@case
def the_range_of_a_falling_coordinate(t):
    def levels(*ends):
        return {"p": ends, "p@actual_range": ends}

    with t.merge(*t.files(levels(1000, 850), levels(500, 10))) as merged:
        equal(merged["p"].attrs["actual_range"], [1000, 10])
    assert not t.merge(*t.files(levels(1000, 850), levels(10, 500)))["p"].attrs


main()

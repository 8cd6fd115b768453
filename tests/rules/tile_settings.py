"""Tile settings for single axes, their arithmetic, and values worked out from the result."""

import itertools
import re

import h5py
import numpy as np

from harness import SOURCE, equal, main
from merging import EVERY_WAY, built, rules, windows
from tap import case

GRID = np.arange(6.0 * 8 * 5).reshape(6, 8, 5)
CUTS = ((0, 2, 6), (0, 3, 4, 8), (0, 1, 5))


def blocks(t, describe, cuts=CUTS, grid=GRID, more=0):
    """`describe` gets a block's start and its index. Each has `more` cells than its own."""
    places = list(itertools.product(*(range(len(own) - 1) for own in cuts)))

    def build(file, rank):
        window = windows(*cuts)[rank]
        file["x"] = grid[tuple(slice(axis.start, axis.stop + more) for axis in window)]
        for name, value in describe(
            np.array([axis.start for axis in window]), np.array(places[rank])
        ).items():
            (file if name[0] == "/" else file["x"].attrs)[name] = value

    return built(t, len(places), build)


def gives(t, settings, paths, expected=GRID):
    for options, ranks in EVERY_WAY[::2]:
        with t.merge(*options, *rules(f"/x=tile:{settings}"), *paths[::-1], ranks=ranks) as merged:
            equal(merged["x"], expected)


@case
def three_separate_attributes_or_scalars(t):
    paths = blocks(
        t, lambda start, _: {"i-start": start[0] + 1, "j (first)": start[1], "/k": start[2]}
    )
    gives(t, "origin[0]=@i-start - 1, origin[1]=@j (first), origin[-1]=/k", paths)
    gives(
        t,
        "origin[0]=@i-start, base[0]=1, origin[1]=@absent | (@j (first)), origin[2]=./k, size[2]=5",
        paths,
    )


@case
def cartesian_rank_coordinates(t):
    paths = blocks(
        t, lambda _, place: {"coords": place, "dims": [2, 3, 2], "turned": place[::-1] + 1}
    )
    gives(t, "index=@coords, tiles=@dims", paths)
    gives(t, "index=@turned, order=fortran, base=1", paths)
    t.out.unlink()
    given = rules("/x=tile:index=@coords, tiles=@dims")
    t.refuse(*given, *paths[:6], naming=["no input has tile 1", "axis 0"])
    t.refuse(*given, *paths[:2], *paths[4:8], *paths[10:], naming=["no input has tile 1", "axis 1"])
    t.refuse(*given, *paths[:-1], naming=["missing tile"])
    t.refuse(*rules("/x=tile:index=@turned, base=1"), *paths, naming=["another length"])
    t.refuse(*rules("/x=tile:index=@coords, size=8"), *paths, naming=["mixes cells and tiles"])
    even = blocks(t, lambda _, place: {"coords": place}, ((0, 3, 6), (0, 4, 8), (0, 5)))
    gives(t, "origin=@coords * length", even)


@case
def a_corner_and_a_spacing(t):
    def describe(start, _):
        return {
            "xmin": np.float32(start * 0.1 - 7.3),
            "dx": np.float32(0.1),
            "left": np.float32(-7.3),
        }

    paths = blocks(t, describe)
    gives(t, "origin=(@xmin - @left) / @dx", paths)
    t.out.unlink()
    t.refuse(
        *rules("/x=tile:origin=(@xmin - @left) / @dx + 0.5"), *paths, naming=["not a whole number"]
    )
    t.refuse(*rules("/x=tile:origin=@xmin / (@dx - @dx)"), *paths, naming=["not a whole number"])
    t.refuse(*rules("/x=tile:origin[0]=@xmin"), *paths, naming=["3 numbers", "@xmin[0]"])
    t.refuse(*rules("/x=tile:origin[0]=/x"), *paths, naming=["scalar datasets"])
    t.refuse(*rules("/x=tile:origin[0]=/absent + 1"), *paths, naming=["no dataset /absent"])


@case
def halos_stay_at_the_edge_of_the_grid(t):
    wide = np.arange(9.0 * 11 * 8).reshape(9, 11, 8)
    paths = blocks(
        t,
        lambda start, place: {"origin": start, "coords": place, "n": GRID.shape, "dims": [2, 3, 2]},
        grid=wide,
        more=3,
    )
    gives(t, "halo=1, halo-end=2, outer-halo=keep, size=@n", paths, wide)
    gives(t, "halo=2, halo-end=1, outer-halo=keep, index=@coords, tiles=@dims", paths, wide)
    gives(t, "halo=1, halo-end=2", paths, wide[1:-2, 1:-2, 1:-2])
    t.out.unlink()
    t.refuse(
        *rules("/x=tile:halo=1, halo-end=2, outer-halo=keep"),
        *paths,
        naming=["which tile is the last", "size="],
    )


@case
def values_from_the_result(t):
    paths = blocks(
        t,
        lambda start, _: {
            "origin": start,
            "shape": np.int8([1, 1, 1]),
            "/cells": np.int8(2),
            "dx": 0.5,
            "width": 0.0,
        },
    )
    given = rules(
        "/x=tile",
        "/x@shape=compute:length(x), length(x[1]), max(length(/x[2]), 1)",
        "/x@width=compute:@dx * length(x[1])",
        "/cells=compute:length(x) * length(x[1]) * length(x[2])",
    )
    with t.merge("--verify", *given, *paths, ranks=2) as merged:
        equal(merged["x"].attrs["shape"], GRID.shape)
        assert (merged["x"].attrs["width"], merged["cells"][()]) == (4, 240)
    t.out.unlink()
    t.refuse(
        *rules("/x=tile", "/cells=compute:length(y)"),
        *paths,
        naming=["/cells", "y gives no number"],
    )
    paths = t.files(*[{"g/x": [1, 2, 3], "g@n": 3}] * 2)
    counted = rules("/g@n=compute:length(x)")
    t.refuse(*counted, "--allow-repeats", "--where", "/g/x>1", *paths, naming=["/g@n", "not known"])
    assert t.merge(*counted, "--allow-repeats", *paths)["g"].attrs["n"] == 6


@case
def arithmetic_binds_as_usual(t):
    paths = t.files({"/@a": 7, "/@b": -2, "/@out": 0.0})
    for text, value in {
        "1 + @a * 2 - 3": 12,
        "@a - @b - 1": 8,
        "@a // @b": -4,
        "@a % @b": -1,
        "@a / 2 / 7": 0.5,
        "min(@a, (@b + 1) * 3)": -3,
        "@c + 1 | @d | @a == 7": 1,
    }.items():
        with t.merge(*rules(f"/@out=compute:{text}"), *paths) as merged:
            assert merged.attrs["out"] == value, text
    (t.folder / "own.rules").write_text(
        "/@out=set:1 if @a > @b * -3\n/@a=drop if @a < @b\n/@b=drop if @c != 1"
    )
    with t.merge("--rules", "own.rules", *paths) as merged:
        assert dict(merged.attrs) == {"a": 7, "b": -2, "out": 1}


@case
def mistakes_in_the_settings(t):
    paths = t.files({"x": [1]})
    for settings, words in {
        "origin=(@a + 1": "')' is missing",
        "origin=a": "'a' is neither",
        "origin=@a + ": "neither",
        "origin=min(@a)": "',' is missing",
        "origin=(@a) 2": "operator",
        "origin[x=@a": "[DIMENSION]",
        "holes[x]=allow": "for all axes",
    }.items():
        t.refuse(*rules(f"/x=tile:{settings}"), *paths, naming=[words], status=2)


@case
def settings_go_on_after_a_comma_that_ends_a_line(t):
    paths = blocks(t, lambda start, _: dict(zip("ijk", start)))
    (t.folder / "own.rules").write_text(
        "/x=tile:origin[0]=@i,  # rows\r\n\r\n  origin[1]=@j,\n\torigin[2]=@k\n/x@*=drop\n"
    )
    with t.merge("--rules", "own.rules", *paths) as merged:
        equal(merged["x"], GRID)
        assert not merged["x"].attrs


@case
def the_examples_in_the_manual(t):
    def describe(start, place):
        own = {"i0": start[0], "j0": start[1], "/k0": start[2], "xmin": start / 4 - 1, "dx": 0.25}
        return own | {"coords": place, "shape": [0, 0]}

    paths = blocks(t, describe, ((0, 3, 6), (0, 4, 8), (0, 5)))
    for path in paths:
        with h5py.File(path, "a") as file:
            file.attrs.update(
                coords=file["x"].attrs["coords"], dims=[2, 2, 1], domain_xmin=-1, width=3, dx=0.0
            )
    examples = re.findall(
        r"(?m)^/(?:x|@)\S*=(?:tile|compute):.*", (SOURCE / "docs/rules.md").read_text()
    )
    tiles, computed = (
        [text for text in examples if word in text] for word in ("=tile", "=compute")
    )
    assert (len(tiles), len(computed)) == (4, 2)
    for text in tiles:
        with t.merge(*rules(text, *computed), *paths) as merged:
            equal(merged["x"], GRID)
            assert (*merged["x"].attrs["shape"], merged.attrs["dx"]) == (6, 8, 0.5)


@case
def a_setting_that_says_nothing_is_told(t):
    paths = t.files(*({"x": [9, rank, 9], "/@place": rank} for rank in range(2)))
    for setting in ("halo=/@misspelt", "halo[x]=1", "halo[5]=1", "tiles[0]=/@misspelt"):
        t.refuse(*rules(f"/x=tile:index=/@place, {setting}"), *paths, naming=["gives no number"])
    t.refuse(*rules("/x=tile:index=/@place, edges=shared"), *paths, naming=["count="])
    given = rules("/x=tile:origin=/@place, halo=1, size=/@misspelt")
    t.refuse("--strict", *given, *paths, naming=["size= gives no number"])
    equal(t.merge(*given, *paths)["x"], [0, 1])


main()

"""Blocks of a grid, placed by their origins."""

import itertools

import h5py
import numpy as np

from harness import equal, main
from merging import EVERY_WAY, built, rules, windows
from tap import case

GRID = np.arange(1.0, 6 * 8 + 1).reshape(6, 8)
QUARTERS = windows((0, 2, 6), (0, 5, 8))


def tiled(t, grid, parts, describe=lambda start: {"origin": start}, **storage):
    def build(file, rank):
        file.create_dataset("x", data=grid[(..., *parts[rank])], **storage)
        file["x"].attrs.update(describe(np.array([axis.start for axis in parts[rank]])))

    return built(t, len(parts), build)


def tile(settings=""):
    return ["--verify", *rules("/x=tile" + (settings and ":" + settings))]


@case
def uneven_tiles_in_any_order_and_any_memory(t):
    grid = np.random.default_rng(1).integers(0, 999, (40, 90, 110))
    paths = tiled(t, grid, windows((0, 7, 40), (0, 64, 90), (0, 1, 50, 110)))
    for options, ranks in EVERY_WAY:
        with t.merge(*options, *tile(), *paths[::-1], ranks=ranks) as merged:
            equal(merged["x"], grid)


@case
def axis_order_and_index_base(t):
    paths = tiled(t, GRID, QUARTERS, lambda start: {"at": start[::-1] + 1, "all": [8, 6]})
    with t.merge(*tile("origin=@at, order=fortran, base=1, size=@all"), *paths) as merged:
        equal(merged["x"], GRID)
    for wrong in ("base=1", "order=fortran, base=2", "order=fortran, size=@all"):
        t.refuse("--force", *tile(f"origin=@at, {wrong}"), *paths, naming=["/x", "tile"])


@case
def leading_axes_are_whole(t):
    grid = np.array([GRID, -GRID])
    equal(t.merge(*tile(), *tiled(t, grid, QUARTERS))["x"], grid)


@case
def the_components_of_a_vector_field_are_whole(t):
    def build(file, rank):
        file["x"] = field[parts[rank]]
        file["x"].attrs["origin"] = [axis.start for axis in parts[rank]]

    field = np.stack([GRID, -GRID, GRID / 2], -1)
    for parts in (windows((0, 3, 6), (0, 8)), windows((0, 3, 6), (0, 4, 8)), QUARTERS):
        paths = built(t, len(parts), build)
        t.out.unlink(missing_ok=True)
        t.refuse("--strict", *tile(), *paths, naming=["/x", "axes=0 1"])
        with t.merge("--strict", *t.advice(), *paths, ranks=2) as merged:
            equal(merged["x"], field)
    for wrong in ("axes=0", "axes=0 3", "axes=1 1"):
        assert t.run("--force", *tile(wrong), *paths) != 0 and "axes" in t.said, t.said


@case
def spare_numbers_must_be_allowed(t):
    paths = tiled(t, GRID, QUARTERS, lambda start: {"origin": [*start, 0]})
    t.refuse(*tile(), *paths, naming=["/x", "3 numbers"])
    equal(t.merge(*tile("spare=ignore"), *paths)["x"], GRID)


@case
def halos_are_cut_off(t):
    def build(file, rank):
        start = np.array([axis.start for axis in QUARTERS[rank]])
        file["x"] = np.pad(GRID[QUARTERS[rank]], 2, constant_values=-1)
        file["y"] = np.pad(GRID[QUARTERS[rank]], ((1, 0), (2, 3)), constant_values=-1)
        file.attrs.update({"origin": start, "outer": start - [1, 2], "lo": [1, 2], "hi": [0, 3]})

    given = rules("/y=tile:origin=@outer, origin-at=halo, halo=@lo, halo-end=@hi")
    paths = built(t, 4, build)
    for options, ranks in EVERY_WAY:
        with t.merge(*options, *tile("halo=2"), *given, *paths, ranks=ranks) as merged:
            equal(merged["x"], GRID)
            equal(merged["y"], GRID)
    t.refuse("--force", *tile(), *given, *paths, naming=["overlaps", "halo"])


@case
def overlap_is_refused(t):
    for extra in (QUARTERS[1], (slice(5, 6), slice(7, 8))):
        t.refuse(
            *tile(), *tiled(t, GRID, [*QUARTERS, extra]), naming=["rank4.h5", "/x", "overlaps"]
        )


@case
def holes_are_refused_or_filled(t):
    def describe(start):
        return {"origin": start, "all": GRID.shape, "missing": np.int8(-7)}

    paths = tiled(t, GRID, QUARTERS, describe, fillvalue=-1)
    t.refuse(*tile(), *paths[1:], naming=["/x", "38 of the 48", "holes=allow"])
    t.refuse(*tile("size=@all"), *paths[:2], naming=["/x", "16 of the 48"])
    for (options, ranks), fill in zip(EVERY_WAY, (-1, -7, -7)):
        settings = "holes=allow" + (", fill=@missing" if fill == -7 else "")
        expected = GRID.copy()
        expected[QUARTERS[0]] = fill
        with t.merge(*options, *tile(settings), *paths[1:], ranks=ranks) as merged:
            equal(merged["x"], expected)
        t.says("10 of its 48")


@case
def shared_edges_survive_any_missing_neighbour(t):
    parts = [np.s_[y : y + 3, x : x + 4] for y in (0, 2) for x in (0, 3)]
    grid = GRID[:5, :7]
    paths = tiled(t, grid, parts, lambda start: {"origin": start, "all": grid.shape})
    t.refuse(*tile(), *paths, naming=["overlaps"])
    for count in (2, 3, 4):
        for present in itertools.combinations(range(4), count):
            expected = np.zeros_like(grid)
            for rank in present:
                expected[parts[rank]] = grid[parts[rank]]
            settings = "size=@all, edges=shared" + ", holes=allow" * (count < 4)
            with t.merge(*tile(settings), *(paths[rank] for rank in present)) as merged:
                equal(merged["x"], expected)
            assert count == 4 or f"covers {np.sum(expected == 0)} of" in t.said, t.said


@case
def chunks_that_line_up_are_copied(t):
    grid = np.random.default_rng(2).integers(0, 9, (256, 300))
    parts = windows((0, 128, 256), (0, 256, 300))
    for compression in ("gzip", "lzf"):
        storage = {"chunks": (64, 128), "maxshape": (None, None), "compression": compression}
        paths = tiled(t, grid, parts, shuffle=True, **storage)
        stored = h5py.File(paths[3])["x"].id.read_direct_chunk((64, 0))
        with t.merge(*tile(), "-m", "0", *paths, ranks=3) as merged:
            equal(merged["x"], grid)
            assert merged["x"].id.read_direct_chunk((192, 256)) == stored
        with t.merge(*tile("holes=allow"), "-m", "0", *paths[1:]) as merged:
            assert not merged["x"][:128, :256].any()
            equal(merged["x"][128:], grid[128:])


@case
def tiles_of_strings(t):
    grid = GRID.astype(str).astype(h5py.string_dtype())
    paths = tiled(t, grid, QUARTERS)
    with t.merge(*tile(), *paths, ranks=2) as merged:
        equal(merged["x"].asstr()[()], grid)
    grid[QUARTERS[0]] = ""
    equal(t.merge(*tile("holes=allow"), *paths[1:])["x"].asstr()[()], grid)


@case
def tiles_that_make_no_sense(t):
    for describe, words in (
        (lambda start: {}, ["no attribute origin"]),
        (lambda start: {"origin": start + 0.5}, ["whole number"]),
        (lambda start: {"origin": "north"}, ["whole number"]),
        (lambda start: {"origin": start - 1}, ["outside"]),
        (lambda start: {"origin": start + 2**45}, ["/x"]),
        (lambda start: {"origin": start, "all": 8 + start}, ["another size"]),
    ):
        t.refuse(*tile("size=@all"), *tiled(t, GRID, QUARTERS, describe), naming=words)


@case
def tiles_cannot_be_appended(t):
    paths = tiled(t, GRID, QUARTERS)
    t.merge(*tile(), *paths[:2]).close()
    t.refuse("-a", *tile(), *paths[2:], naming=["out.h5", "/x", "without -a"])


main()

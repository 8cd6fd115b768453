"""Points joined to boxes, against comparing every point with every box in exact arithmetic."""

import itertools
import json
import math
import os
from fractions import Fraction

import h5py
import numpy as np

from harness import BUILD, equal, main
from measure import SPARE_MB, cost_of
from tap import case
from undoing import comes_back

JOIN = ("--points=/gas/pos", "--boxes=/halos/low,/halos/high")
MOCK_GPU = {"H5CONCAT_GPU_MODULE": str(BUILD / "tests/.libs/mock-gpu.so")}


def members(points, low, high):
    return [np.flatnonzero(((a <= points) & (points < b)).all(1)) for a, b in zip(low, high)]


def holds(merged, expected, name="halos/gas"):
    assert merged[f"{name}.start"].dtype == merged[f"{name}.rows"].dtype == "i8"
    equal(merged[f"{name}.start"], np.cumsum([0, *map(len, expected)]))
    equal(merged[f"{name}.rows"], np.concatenate([np.int64([]), *map(np.int64, expected)]))


def agrees_with_itself(file):
    holds(file, members(*(file[name][()] for name in ("gas/pos", "halos/low", "halos/high"))))


def scene(t, axes=3, points=6000, boxes=300, **more):
    """Boxes whose sizes differ a thousandfold, on each axis by itself. One input is empty."""
    rng = np.random.default_rng(axes)
    position = rng.integers(0, 1024, (points, axes)).astype("f4")
    low = rng.integers(0, 1024, (boxes, axes)).astype("f8")
    high = low + np.floor(10 ** rng.uniform(0, 3, (boxes, axes)))
    rows = np.split(np.arange(points), [points // 6, points // 6])
    halos = np.split(np.arange(boxes), [boxes // 2, boxes // 2])
    contents = (
        {"gas/pos": position[own], "gas/id": own, "halos/low": low[h], "halos/high": high[h]}
        | {"halos/id": h}
        | more
        for own, h in zip(rows, halos)
    )
    return t.files(*contents), position, low, high


@case
def any_axes_ranks_storage_and_back_end(t):
    for axes, ranks, words in (
        (1, 0, ["-b1"]),
        (2, 2, ["-c"]),
        (3, 3, ["--chunk-rows=100", "--threads=2"]),
        (3, 2, ["--device=gpu"]),
    ):
        paths, *geometry = scene(t, axes)
        with t.merge("--verify", *JOIN, *words, *paths, ranks=ranks, env=MOCK_GPU) as merged:
            holds(merged, members(*geometry))
    t.says("boxes on GPUs")


@case
def the_cpu_takes_over_at_any_call(t):
    paths, *geometry = scene(t, points=600, boxes=30)
    for call in itertools.count(1, 3):
        env = MOCK_GPU | {"MOCK_GPU_FAIL_AT": str(call)}
        with t.merge("--device=gpu", "--inside", *JOIN, *paths, env=env) as merged:
            agrees_with_itself(merged)
            equal(merged["gas/id"], np.unique(np.concatenate(members(*geometry))))
        if "boxes were joined on the CPU" not in t.said:
            break
    assert call > 20


def exactly(number):
    if isinstance(number, np.integer):
        return int(number)
    return Fraction(*number.as_integer_ratio()) if np.isfinite(number) else float(number)


def is_within(point, low, high, period):
    if not period or isinstance(point, float) or not low < high:
        return low <= point < high and not (period and isinstance(point, float))
    return math.inf in (-low, high) or (point - low) % period < high - low


def edge_values(dtype):
    """Each type's own limits, and its numbers around those of the others."""
    marks = [0, 1, 3, 255, 2**24, 2**53, 2**63, 2**64, 10**18]
    whole = sorted(
        {sign * mark + step for mark in marks for sign in (1, -1) for step in (-1, 0, 1)}
    )
    if np.dtype(dtype).kind != "f":
        info = np.iinfo(dtype)
        return np.array(
            [n for n in [*whole, info.min, info.max] if info.min <= n <= info.max], dtype
        )
    info = np.finfo(dtype)
    odd = [-0.0, 0.1, -0.1, 2.5, -1e-30, np.nan, np.inf, -np.inf, info.max, info.smallest_subnormal]
    with np.errstate(over="ignore"):
        return np.array([*map(np.longdouble, map(str, whole)), *odd]).astype(dtype)


@case
def every_mix_of_types_is_exact_with_and_without_a_period(t):
    rng = np.random.default_rng(0)
    kinds = ["i1", ">u4", "i8", "u8", "f2", ">f4", "f8"]
    for corner, period in itertools.product([*kinds, "g"], (0, 7, 0.3, 2.0**62)):
        values = edge_values(corner)
        low, high = np.sort(rng.choice(values, (2, 150)), axis=0).astype(corner)
        points = {f"p{i}": edge_values(kind) for i, kind in enumerate(kinds)}
        content = {f"{name}/x": own for name, own in points.items()}
        (path,) = t.files(content | {"halos/low": low, "halos/high": high})
        words = [f"--points={name}/x" for name in points]
        with t.merge(*words, JOIN[1], f"--period={period!r}", path) as merged:
            for name, own in points.items():
                numbers = [exactly(number) for number in own]
                expected = [
                    [i for i, p in enumerate(numbers) if is_within(p, a, b, Fraction(period))]
                    for a, b in zip(map(exactly, low), map(exactly, high))
                ]
                holds(merged, expected, f"halos/{name}")


@case
def columns_of_several_types_and_a_period_for_some_axes(t):
    rng = np.random.default_rng(1)
    points = rng.integers(-300, 300, (3000, 3))
    low = rng.integers(-300, 300, (200, 3))
    high = low + rng.integers(0, 130, (200, 3))
    columns = {"x": points[:, 0].astype("i2"), "y": points[:, 1:2] / 1, "z": points[:, 2]}
    paths = t.files(columns | {"low": low, "high": high.astype("f4")})
    merged = t.merge("--points=x, y,z", "--boxes=low,high", "--period=100,0,99", *paths, ranks=2)
    expected = [
        np.flatnonzero(
            ((points - a)[:, ::2] % (100, 99) < (b - a)[::2]).all(1)
            & (a[1] <= points[:, 1])
            & (points[:, 1] < b[1])
        )
        for a, b in zip(low, high)
    ]
    holds(merged, expected, "points")


@case
def filters_shuffles_and_splits_keep_the_boxes_whole(t):
    paths, position, low, high = scene(t)
    inside = np.unique(np.concatenate(members(position, low, high)))
    for words, kept in (
        (["--shuffle=3"], np.arange(6000)),
        (["--where=/gas/id>=700", "--rows=/gas=:5000"], np.arange(700, 5000)),
        (["--inside", "--shuffle=1", "-b1"], inside),
    ):
        split = ["--split=a=0.7,b=0.3", "--parts=2", "-o", "{split}{part}.h5", "--force"]
        assert t.run(*JOIN, *words, *split, "--verify", *paths, ranks=2) == 0, t.said
        files = [h5py.File(t.folder / f"{name}.h5") for name in ("a0", "a1", "b0", "b1")]
        equal(np.sort(np.concatenate([file["gas/id"] for file in files])), kept)
        for file in files:
            equal(file["halos/id"], range(300))
            agrees_with_itself(file)
            file.close()
    merged = t.merge(*JOIN, "--where=/halos/id>=100", "--rows=/halos=^200:250", "--inside", *paths)
    chosen = [*range(100, 200), *range(250, 300)]
    equal(merged["halos/id"], chosen)
    equal(merged["gas/id"], np.unique(np.concatenate(members(position, low[chosen], high[chosen]))))
    agrees_with_itself(merged)


@case
def hits_that_follow_their_events_in_modules_that_all_inputs_share(t):
    rng = np.random.default_rng(2)
    modules = {"halos/low": np.arange(10.0)[:, None], "halos/high": np.arange(10)[:, None] + 1.5}
    hits = (
        {"gas/evt": rng.integers(40, size=500), "gas/pos": 14 * rng.random((500, 1))} for _ in "ab"
    )
    paths = t.files(*(own | modules | {"spill/evt": range(40)} for own in hits))
    words = ["-kevt", "--shuffle=5", "--inside", "--rule=/halos/*=same", "--parts=2"]
    assert t.run(*JOIN, *words, "-o", "p{part}.h5", *paths, ranks=2) == 0, t.said
    for part in range(2):
        with h5py.File(t.folder / f"p{part}.h5") as file:
            agrees_with_itself(file)
            equal(np.unique(file["halos/gas.rows"]), range(len(file["gas/pos"])))
            equal(file["spill/evt"][()][file["gas/evt.seq"][:, 0]], file["gas/evt"])


@case
def a_catalogue_is_copied_and_stays_where_it_is(t):
    low, high = np.float32([[0, 0], [2, 2]]), np.int8([[3, 3], [9, 9]])
    (catalogue,) = t.files({"a/b/low": low, "a/b/high": high}, name="catalogue.h5")
    paths = t.files({"gas/pos": [[1, 1], [2, 2]]}, {"gas/pos": [[20, 2], [5, 5]]})
    words = [JOIN[0], "--boxes=a/b/low,a/b/high", "--boxes-from", catalogue]
    t.refuse(*words, "--where=a/b/low[0]>1", *paths, naming=["/a/b/low", "cannot be left out"])
    t.refuse(*words, "--rows=a/b=:1", *paths, naming=["/a/b/low", "filtered"])
    t.refuse(*words, *paths, catalogue, naming=["catalogue.h5", "/a/b/low already"])
    t.refuse(*JOIN, *words[2:], *paths, naming=["catalogue.h5", "no dataset /halos/low"], ranks=2)
    t.refuse(*words[:3], "gone.h5", *paths, naming=["--boxes-from", "gone.h5"], ranks=2)
    t.refuse(*words, "--force", "-o", catalogue, *paths, naming=["would be replaced"])
    comes_back(t, paths, *words)
    with t.merge(*words, "--remove-inputs", *paths, ranks=2) as merged:
        holds(merged, [[0, 1], [1, 3]], "a/b/gas")
        assert merged["a/b/low"].dtype == "f4" and merged["a/b/high"].dtype == "i1"
        equal(merged["a/b/high"], high)
    assert catalogue.exists() and not paths[0].exists()
    assert t.run("which", t.out, "a/b/gas.rows", 0) == 1
    t.says("--points computed it")


@case
def points_that_share_a_group_with_the_boxes(t):
    corners = {"low": [20, 0, 4], "high": [21, 6, 6]}
    paths = t.files(corners | {"centre": [9, 1, 5], "other/x": [1, 2]})
    words = ["--points=centre", "--boxes=low,high"]
    for option in ("--inside", "--shuffle=1"):
        t.refuse(*words, option, *paths, naming=["/centre is in the boxes' own group"])
    with t.merge(*words, "--where=centre<9", *paths) as merged:
        holds(merged, [[0, 1], [1]], "points")
    words += ["--boxes-from", *t.files(corners, name="catalogue.h5"), "--split=a=0.5,b=0.5"]
    assert t.run(*words, "-o", "{split}.h5", *t.files({"centre": [9, 1, 5, 20]})) == 0, t.said
    holds(h5py.File(t.folder / "a.h5"), [[], [1], []], "points")
    holds(h5py.File(t.folder / "b.h5"), [[1], [0], [0]], "points")


@case
def an_earlier_join_is_made_again_or_doubted(t):
    paths, *geometry = scene(t, points=600)
    t.merge(*JOIN, "--reversible", paths[0]).close()
    t.refuse("-a", paths[2], naming=["/halos/gas.", "--points"])
    assert t.run("keys", *JOIN, t.out) == 2
    t.says("keys joins no boxes")
    t.out.with_name("first.h5").write_bytes(t.out.read_bytes())
    assert t.run("--strict", "-o", "two.h5", "first.h5", paths[2]) == 1
    t.says("/halos/gas.rows lists rows of that file")
    assert t.run("-a", "--verify", *JOIN, "-o", t.out, paths[2], ranks=2) == 0, t.said
    holds(h5py.File(t.out), members(*geometry))
    assert t.run("split", t.out, "-o", "back") == 0, t.said


@case
def crowds_and_endless_boxes_go_through_scratch_in_bounded_memory(t):
    points, boxes = 300_000, 60
    low, high = np.zeros((boxes, 2)), np.ones((boxes, 2))
    low[::2], high[::3] = -np.inf, np.inf
    paths = t.files({"gas/pos": np.full((points, 2), 0.5), "halos/low": low, "halos/high": high})
    t.refuse(*JOIN, f"--max-pairs={points * boxes - 1}", *paths, naming=["17999999", "--max-pairs"])
    t.refuse(*JOIN, "--scratch=gone", *paths, naming=["gone", "--scratch"])
    assert t.run("--dry-run", *JOIN, *paths, ranks=2) == 0
    t.says(f"({points * boxes}) int64")
    words = ["-b8", f"--max-pairs={points * boxes}", "--verify", "-o", t.out, *JOIN, *paths]
    cost = cost_of(t.command(*words, ranks=2))
    if b"libasan" not in (BUILD / "h5concat").read_bytes():
        assert cost.peak_mb < SPARE_MB, cost
    holds(h5py.File(t.out), [np.arange(points)] * boxes)
    assert sorted(os.listdir(t.folder)) == ["out.h5", "out.h5.json", "rank0.h5"]


@case
def nothing_to_join(t):
    some, none = np.ones((2, 1)), np.ones((0, 1))
    for points, corners in ((some, none), (none, some), (some, some)):
        paths = t.files({"gas/pos": points, "halos/low": corners, "halos/high": corners})
        for words in ([], ["--inside", "-c"]):
            with t.merge(*JOIN, "--verify", *words, *paths, ranks=2) as merged:
                holds(merged, [[]] * len(corners))
                assert len(merged["gas/pos"]) == (0 if words else len(points))
    t.merge(*JOIN, *paths).close()
    t.says("no point of /gas/pos lies in a box")


@case
def verify_sees_a_changed_pair(t):
    t.merge(*JOIN, *scene(t)[0]).close()
    listed = json.loads(t.out.with_suffix(".h5.json").read_text())["datasets"]
    assert [own["path"] for own in listed if own["rule"] == "boxes"] == [
        "/halos/gas.rows",
        "/halos/gas.start",
    ]
    with h5py.File(t.out, "r+") as file:
        file["halos/gas.rows"][5] += 1
    assert t.run("verify", t.out) == 1
    t.says("/halos/gas.rows")


@case
def mistakes_are_refused_by_name(t):
    odd = {"t/name": [b"a"], "t/wide": np.ones((1, 4)), "t/x": [1.0], "t/g": np.ones(1, "g")}
    paths, *_ = scene(t, 2, points=60, boxes=10, **odd, **{"halos/t.rows": 1})
    for words, naming in (
        ([JOIN[0]], "both --points and --boxes"),
        (["--inside"], "both --points and --boxes"),
        ([JOIN[0], "--boxes=/halos/low"], "LOW,HIGH"),
        ([JOIN[0], "--boxes=/halos/low,/gas/pos"], "one group"),
        (["--points=/gas/x,/gas/x", JOIN[1]], "different"),
        ([*JOIN, "--points=/a/gas/pos"], "both be listed"),
        *(([*JOIN, f"--period={text}"], "--period") for text in ("-1", "1,", "nan", "1,1,1,1")),
    ):
        t.refuse(*words, *paths, naming=[naming], status=2)
    for words, naming in (
        (["--points=/gas/typo", JOIN[1]], "/gas/typo"),
        (["--points=/t/x", JOIN[1]], "would replace /halos/t.rows"),
        (["--points=/t/name", "--boxes=/gas/id,/gas/pos"], "differ in shape"),
        ([JOIN[0], "--boxes=/halos/high,/halos/low"], "box 0 ends before it starts"),
        (["--points=/gas/id", JOIN[1]], "have 1 axes"),
        (["--points=/gas/id,/gas/pos", JOIN[1]], "name it alone"),
        ([JOIN[0], "--boxes=/t/name,/t/x"], "holds string"),
        ([JOIN[0], "--boxes=/t/wide,/t/x"], "1 to 3 numbers"),
        (["--points=/t/g", "--boxes=/t/x,/t/g"], "more than 64 bits"),
        ([*JOIN, "--period=1,2,3"], "one length"),
        ([*JOIN, "--exclude=/gas/pos"], "left out"),
        ([*JOIN, "--exclude=/halos/gas.start"], "cannot be left out"),
        ([*JOIN, "--where=/halos/id>1", "--shuffle=1"], "--boxes-from"),
    ):
        t.refuse(*words, *paths, naming=[naming], ranks=2 if "ends" in naming else 0)


main()

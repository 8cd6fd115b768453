"""Drawn files, merged under drawn rules, come back. H5CONCAT_TEST_SEEDS=FIRST:END draws others."""

import numpy as np

from drawing import SEEDS, draw_run, pick, write_inputs
from harness import main
from merging import TYPES, random_values, rules, windows
from tap import case
from undoing import comes_back, passes_h5diff

NUMBERS = [np.dtype(code) for code in ("i1", "u2", ">i4", "f4", ">f8")]


def draw_rows(rng, count):
    family = pick(
        rng, ([pick(rng, list(TYPES.values()))], NUMBERS, [np.dtype("S2"), np.dtype("S7")])
    )
    row = tuple(rng.integers(1, 4, rng.integers(3)))
    shapes = [(pick(rng, (0, 1, rng.integers(900))), *row) for _ in range(count)]
    return shapes, [pick(rng, family) for _ in shapes], pick(rng, ("concat", "first", "drop"))


def draw_alike(rng, count):
    shape = tuple(rng.integers(1, 9, rng.integers(1, 3)))
    rule = pick(rng, ("stack", "sum", "min", "set:3", "per-rank", f"concat:{len(shape) - 1}"))
    return [shape] * count, [pick(rng, NUMBERS) for _ in range(count)], rule


def check(t, seed, rng, inputs, attributes, given):
    paths = write_inputs(t, rng, inputs, attributes)
    options, ranks = draw_run(rng)
    options = [*options[rng.integers(2) :], "--allow-ragged", "--allow-repeats", *rules(*given)]
    try:
        back = comes_back(t, paths, *options, ranks=ranks)
        for path in paths:
            passes_h5diff(path, back / path.name)
    except AssertionError as error:
        raise AssertionError(f"seed {seed}, {options}, {ranks} ranks") from error


@case
def tables_under_any_rules(t):
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        inputs = [{} for _ in range(rng.integers(1, 5))]
        given = ["/first=offset:/rows", f"/@n={pick(rng, ('sum', 'first', 'stack', 'drop'))}"]
        for content in inputs:
            content["rows"] = np.arange(rng.integers(1, 200)), np.dtype("i8")
            content["first"] = rng.integers(-1, 100, 5).astype("i1"), np.dtype("i1")
        for number in range(rng.integers(1, 6)):
            path = "deep/" * rng.integers(3) + f"d{number}"
            shapes, dtypes, rule = pick(rng, (draw_rows, draw_alike))(rng, len(inputs))
            given.append(f"/{path}={rule}")
            for content, shape, dtype in zip(inputs, shapes, dtypes):
                if content is inputs[0] or rng.random() < 0.85:
                    content[path] = random_values(rng, dtype, shape), dtype
        attributes = [{"n": rng.integers(9), "host": "n" * rng.integers(1, 4)} for _ in inputs]
        check(t, seed, rng, inputs, attributes, given)


@case
def tiles_whose_halos_disagree(t):
    for seed in SEEDS[::2]:
        rng = np.random.default_rng(seed)
        rank, halo, dtype = rng.integers(1, 4), rng.integers(3), pick(rng, list(TYPES.values()))
        parts = windows(
            *(np.cumsum([0, *rng.integers(1, 9, rng.integers(1, 3))]) for _ in range(rank))
        )
        rng.shuffle(parts)
        shapes = [tuple(axis.stop - axis.start + 2 * halo for axis in part) for part in parts]
        inputs = [{"x": (random_values(rng, dtype, shape), dtype)} for shape in shapes]
        origins = [{"origin": [axis.start for axis in part]} for part in parts]
        check(t, seed, rng, inputs, origins, [f"/x=tile:halo={halo}"])


main()

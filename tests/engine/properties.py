"""Random sets of files merge as h5py would. H5CONCAT_TEST_SEEDS=FIRST:END draws others."""

import os

import numpy as np

from harness import main
from merging import TYPES, built, create, plain, random_values, rules, windows
from tap import case

SEEDS = range(*map(int, os.environ.get("H5CONCAT_TEST_SEEDS", "0:20").split(":")))

# The inputs of one dataset take their types from one family.
FAMILIES = [
    *([dtype] for dtype in TYPES.values()),
    *(
        list(map(np.dtype, family))
        for family in (("i1", "u2", ">i4", "i8"), ("f2", ">f4", "f8", "i2"), ("S1", "S9", "S4"))
    ),
]


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def draw_storage(rng, shape, dtype):
    if rng.random() < 0.3:
        return {}
    is_plain = not dtype.hasobject
    return {
        "chunks": tuple(int(rng.integers(length // 9 + 1, length + 3)) for length in shape),
        "maxshape": (None,) * len(shape),
        "compression": pick(rng, (None, "gzip")),
        "shuffle": is_plain and rng.random() < 0.5,
        "fletcher32": is_plain and rng.random() < 0.2,
    }


def draw_run(rng):
    choices = (["-c"], ["-b", 1], ["-m", 0], ["-z", rng.integers(4)], ["--threads", 3])
    options = [word for choice in choices if rng.random() < 0.35 for word in choice]
    if "-c" in options:
        options = options[: 3 if "-b" in options else 1]
    elif rng.random() < 0.3:
        options += ["--chunk-rows", rng.integers(20, 200)]
    return ["--verify", *options], pick(rng, (0, 0, 2, 3))


def check(t, seed, rng, inputs, expected, attributes, given):
    """`inputs` has a dict of (values, type) by path for each file."""

    def build(file, rank):
        for path, (values, dtype) in inputs[rank].items():
            shape = values.shape[: values.ndim - dtype.ndim]
            create(file, path, values, dtype, **draw_storage(rng, shape, dtype))
        file.attrs.update(attributes[rank])

    paths = built(t, len(inputs), build, libver=pick(rng, ("earliest", "latest")))
    options, ranks = draw_run(rng)
    try:
        with t.merge(*options, *given, *paths, ranks=ranks) as merged:
            for path, rows in expected.items():
                assert plain(merged[path][()]) == rows, path
    except AssertionError as error:
        raise AssertionError(f"seed {seed}, {options}, {ranks} ranks") from error


@case
def random_tables(t):
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        inputs, expected = [{} for _ in range(rng.integers(1, 6))], {}
        for table in range(rng.integers(1, 4)):
            group = "deep/" * rng.integers(3) + f"table{table}"
            counts = [pick(rng, (None, 0, 1, rng.integers(50), rng.integers(3000))) for _ in inputs]
            for column in range(rng.integers(1, 5)):
                path, family = f"{group}/column{column}", pick(rng, FAMILIES)
                row_shape = tuple(rng.integers(1, 4, rng.integers(3)))
                for content, rows in zip(inputs, counts):
                    if rows is not None:
                        dtype = pick(rng, family)
                        content[path] = random_values(rng, dtype, (rows, *row_shape)), dtype
                        expected.setdefault(path, []).extend(plain(content[path][0]))
        check(t, seed, rng, inputs, expected, [{}] * len(inputs), [])


@case
def random_tiles(t):
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        rank, halo, dtype = rng.integers(1, 4), rng.integers(3), pick(rng, list(TYPES.values()))
        cuts = [np.cumsum([0, *rng.integers(1, 15, rng.integers(1, 4))]) for _ in range(rank)]
        padded = random_values(rng, dtype, tuple(axis[-1] + 2 * halo for axis in cuts))
        parts = windows(*cuts)
        rng.shuffle(parts)
        inputs = [
            {"x": (padded[tuple(slice(a.start, a.stop + 2 * halo) for a in part)].copy(), dtype)}
            for part in parts
        ]
        origins = [{"origin": [axis.start for axis in part]} for part in parts]
        expected = {"x": plain(padded[tuple(slice(halo, halo + axis[-1]) for axis in cuts)])}
        check(t, seed, rng, inputs, expected, origins, rules(f"/x=tile:halo={halo}"))


main()

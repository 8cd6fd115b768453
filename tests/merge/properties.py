"""Random sets of files merge as h5py would. H5CONCAT_TEST_SEEDS=FIRST:END draws others."""

import numpy as np

from drawing import SEEDS, draw_run, pick, write_inputs
from harness import main
from merging import TYPES, plain, random_values, rules, windows
from tap import case

# The inputs of one dataset take their types from one family.
FAMILIES = [
    *([dtype] for dtype in TYPES.values()),
    *(
        list(map(np.dtype, family))
        for family in (("i1", "u2", ">i4", "i8"), ("f2", ">f4", "f8", "i2"), ("S1", "S9", "S4"))
    ),
]


def check(t, seed, rng, inputs, expected, attributes, given):
    paths = write_inputs(t, rng, inputs, attributes)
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
        check(t, seed, rng, inputs, expected, None, [])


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

"""usage: boxes.py STORE

Times the join of particles to halos beside SciPy's k-d tree, and with ten times the particles, and
prints that table of docs/performance.md.
"""

import os
import pathlib
import statistics
import sys
import time

import h5py
import numpy as np
from bench import print_table
from scipy.spatial import cKDTree

from harness import MPIEXEC, PROGRAM, equal
from measure import cost_of

FILES, HALOS, POINTS, SIDE, RUNS = 16, 12_500, 1_000_000, 2**20, 3
NAMES = ("gas/pos", "halos/low", "halos/high")


def write_input(path, rank, points):
    """Three particles in four belong to a halo, and lie together. None is on a face."""
    rng = np.random.default_rng(rank)
    centres = rng.integers(SIDE, size=(HALOS, 3))
    radii = np.minimum(200 // np.sqrt(rng.random((HALOS, 1))), 20_000) + 0.5
    hosts = np.repeat(
        range(HALOS), rng.multinomial(points * 3 // 4, radii[:, 0] ** 2 / (radii**2).sum())
    )
    position = rng.integers(SIDE, size=(points, 3))
    position[: len(hosts)] = rng.normal(centres[hosts], radii[hosts] / 2)
    with h5py.File(path, "w") as file:
        for name, values in zip(NAMES, (position.astype("f4"), centres - radii, centres + radii)):
            file[name] = values


def with_scipy(paths, out):
    position, low, high = (np.vstack([h5py.File(p)[name] for p in paths]) for name in NAMES)
    tree = cKDTree(position, balanced_tree=False, compact_nodes=False)
    lists = tree.query_ball_point(
        (low + high) / 2, (high - low)[:, 0] / 2, np.inf, workers=-1, return_sorted=True
    )
    with h5py.File(out, "w") as file:
        file["gas/pos"] = position
        file["halos/gas.rows"] = np.concatenate([np.array(rows, "i8") for rows in lists])


def measure(store, scale):
    folder = store / f"boxes-{scale}"
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"rank{rank}.h5" for rank in range(FILES)]
    for rank, path in enumerate(paths):
        if not path.exists():
            write_input(path, rank, scale * POINTS)
    out, peer = folder / "out.h5", folder / "scipy.h5"
    words = ["-q", "-o", out, f"--points={NAMES[0]}", f"--boxes={NAMES[1]},{NAMES[2]}", *paths]
    costs = []
    for _ in range(RUNS):
        out.unlink(missing_ok=True)
        os.sync()
        costs.append(cost_of([*MPIEXEC, "-n", len(os.sched_getaffinity(0)), PROGRAM, *words]))
    seconds, _, peak_mb = map(statistics.median, zip(*costs))
    rows = h5py.File(out)["halos/gas.rows"]
    cells = {
        "Pairs": f"{len(rows):,}",
        "h5concat": f"{seconds:.2f} s",
        "Peak memory": f"{peak_mb:.0f} MB",
    }
    multiple = ""
    if scale == 1:
        start = time.perf_counter()
        with_scipy(paths, peer)
        multiple = f"{(time.perf_counter() - start) / seconds:.1f}"
        equal(rows, h5py.File(peer)["halos/gas.rows"])
        peer.unlink()
    out.unlink()
    return cells | {"Multiple of SciPy": multiple}


store = pathlib.Path(sys.argv[1])
results = {f"{scale * FILES} million points": measure(store, scale) for scale in (1, 10)}
print_table("Points in boxes", results, dict)

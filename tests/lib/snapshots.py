"""What simulation.py writes, and what must become of it."""

import h5py
import numpy as np

from harness import SOURCE, equal

SIMULATION = SOURCE / "tests/lib/simulation.py"
SNAPSHOTS = "snap_{step}.{rank}.h5"


def holds_snapshots(folder, whole, ranks, partial=(), rows=4):
    """The folder has the merges of these steps, and nothing else."""
    expected = {f"snap_{step}.h5": (step, rows) for step in whole}
    expected |= {f"snap_{step}.partial.h5": (step, rows // 2) for step in partial}
    names = sorted(path.name for path in folder.iterdir())
    assert names == sorted([*expected, *(f"{name}.json" for name in expected)]), names
    for name, (step, length) in expected.items():
        holds_step(folder / name, step, ranks, length)


def holds_step(path, step, ranks, rows=4):
    with h5py.File(path) as merged:
        equal(merged["x"], np.repeat(1000 * step + np.arange(ranks), rows))

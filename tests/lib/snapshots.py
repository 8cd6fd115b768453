"""What simulation.py writes, and what must become of it."""

import subprocess
import sys
import tempfile

import h5py
import numpy as np

from harness import SOURCE, equal

SIMULATION = SOURCE / "tests/lib/simulation.py"
RESTARTABLE = SOURCE / "tests/lib/restartable.py"
SNAPSHOTS = "snap_{step}.{rank}.h5"
CHECKPOINTS = "ckpt/ckpt_{step}.{rank}.h5"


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


def equals_unbroken_run(folder, ranks, steps):
    """Every step has its merged snapshot, and it and any repeat of it are as they should be."""
    with tempfile.TemporaryDirectory() as raw:
        words = [sys.executable, RESTARTABLE, raw, f"--ranks={ranks}", f"--steps={steps}"]
        subprocess.run(words, cwd=raw, check=True)
        for step in range(1, steps + 1):
            rows = [h5py.File(f"{raw}/snap_{step}.{rank}.h5")["x"][()] for rank in range(ranks)]
            for path in (folder / f"snap_{step}.h5", *folder.glob(f"snap_{step}.restart-*.h5")):
                with h5py.File(path) as merged:
                    equal(merged["x"], np.concatenate(rows))


def stored_checkpoints(folder):
    """Each must have its manifest and its undo file, and nothing else may be there."""
    names = sorted(path.name for path in folder.glob("*.h5"))
    expected = [name + end for name in names for end in ("", ".json", ".undo")]
    assert sorted(path.name for path in folder.iterdir()) == sorted(expected), [*folder.iterdir()]
    return [name.removeprefix("ckpt_").removesuffix(".h5") for name in names]


def found_by(folder, rank):
    return (folder / f"found{rank}").read_text().split()

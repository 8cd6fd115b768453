"""One task of a stand-in simulation, which knows nothing of h5concat.

Each step writes FOLDER/snap_STEP.RANK.h5, whose /x is all 1000 * STEP + RANK, in two halves with
the file closed between them.
"""

import argparse
import os
import pathlib
import sys
import time

import h5py
import numpy as np

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=pathlib.Path)
parser.add_argument("--first", type=int, default=1)
parser.add_argument("--steps", type=int, default=3, help="the last step")
parser.add_argument("--rows", type=int, default=4)
parser.add_argument("--ranks", type=int, help="to write for, in one process")
parser.add_argument("--hold", type=int, help="in this step, make ./heldRANK and wait for ./go")
parser.add_argument("--fail", type=int, help="exit with 3 in this step")
arguments = parser.parse_args()
ranks = range(arguments.ranks) if arguments.ranks else [int(os.environ.get("SLURM_PROCID", "0"))]


def write_half(step, rank):
    with h5py.File(arguments.folder / f"snap_{step}.{rank}.h5", "a") as file:
        x = file["x"] if "x" in file else file.create_dataset("x", (0,), "i8", maxshape=(None,))
        half = arguments.rows // 2
        x.resize((len(x) + half,))
        x[-half:] = np.full(half, 1000 * step + rank)


for step in range(arguments.first, arguments.steps + 1):
    for rank in ranks:
        write_half(step, rank)
    if step == arguments.hold:
        for rank in ranks:
            pathlib.Path(f"held{rank}").touch()
        while not os.path.exists("go"):
            time.sleep(0.02)
    if step == arguments.fail:
        sys.exit(3)
    for rank in ranks:
        write_half(step, rank)

"""One task of a stand-in simulation that restarts, and knows nothing of h5concat.

Each step makes a new state from the last, and writes it to FOLDER/snap_STEP.RANK.h5. Every second
one also writes ckpt_STEP.RANK.h5, in two halves with the file closed between them. A task goes on
from its newest checkpoint, and says in ./foundRANK which files its folder had at the start.
"""

import argparse
import os
import pathlib
import re
import sys
import time

import h5py
import numpy as np

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=pathlib.Path)
parser.add_argument("--steps", type=int, default=6, help="the last step")
parser.add_argument("--ranks", type=int, help="to write for, in one process")
parser.add_argument("--hold", type=int, help="in this checkpoint, make ./heldRANK; wait for ./go")
parser.add_argument("--fail", type=int, help="exit with 2 in this checkpoint")
arguments = parser.parse_args()
folder = arguments.folder
own = next((os.environ[n] for n in ("PMIX_RANK", "PMI_RANK", "SLURM_PROCID") if n in os.environ), 0)
ranks = range(arguments.ranks) if arguments.ranks else [int(own)]


def start(rank):
    names = sorted(path.name for path in folder.iterdir())
    pathlib.Path(f"found{rank}").write_text(" ".join(names))
    steps = [int(m[1]) for name in names if (m := re.fullmatch(rf"ckpt_(\d+)\.{rank}\.h5", name))]
    if not steps:
        return 0, np.arange(5 + rank) + 100 * rank, 1
    with h5py.File(folder / f"ckpt_{max(steps)}.{rank}.h5") as file:
        assert file.attrs["rank"] == rank
        return max(steps), file["state"][()], int(file["random/seed"][()])


done, states, seeds = zip(*map(start, ranks))
states, seeds = dict(zip(ranks, states)), dict(zip(ranks, seeds))
for step in range(done[0] + 1, arguments.steps + 1):
    for rank in ranks:
        seeds[rank] = (seeds[rank] * 48271 + rank) % 2147483647
        states[rank] = (states[rank] * 31 + seeds[rank]) % 1000003
        with h5py.File(folder / f"snap_{step}.{rank}.h5", "w") as file:
            file["x"] = states[rank]
    if step % 2:
        continue
    for rank in ranks:
        with h5py.File(folder / f"ckpt_{step}.{rank}.h5", "w") as file:
            file["state"] = states[rank]
            file.attrs["rank"] = rank
    if step == arguments.hold:
        for rank in ranks:
            pathlib.Path(f"held{rank}").touch()
        while not os.path.exists("go"):
            time.sleep(0.02)
    if step == arguments.fail:
        sys.exit(2)
    for rank in ranks:
        with h5py.File(folder / f"ckpt_{step}.{rank}.h5", "a") as file:
            file["random/seed"] = seeds[rank]
